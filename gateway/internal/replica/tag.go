package replica

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/seal"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// ErrForeign means that no replica made a tag for this caller and subject.
var ErrForeign = errors.New("not issued by this gateway for this caller")

// Tag returns a word without dots which says, for the caller in ctx alone, that subject lives in
// a replica: this one, or [Everyone]. While the shared key cannot be had, only this replica can read it.
func (n *Node) Tag(ctx context.Context, holder string, subject ...string) string {
	key, err := n.key(ctx)
	if err != nil {
		key, holder = n.private, n.Name
	}
	return sign(ctx, key, holder, subject)
}

// Holder returns the replica that a tag names, which is this one for [Everyone].
// Its error is [ErrForeign], or the one of a request that cannot be carried.
func (n *Node) Holder(ctx context.Context, tag string, subject ...string) (string, error) {
	holder, _, _ := strings.Cut(tag, "-")
	signed := func(key []byte) bool { return hmac.Equal([]byte(tag), []byte(sign(ctx, key, holder, subject))) }
	if holder == n.Name && signed(n.private) {
		return holder, nil
	}
	switch key, err := n.key(ctx); {
	case err != nil:
		return "", n.unreachable(err)
	case !signed(key):
		return "", ErrForeign
	case holder == Everyone:
		return n.Name, nil
	}
	return holder, nil
}

func sign(ctx context.Context, key []byte, holder string, subject []string) string {
	mac := hmac.New(sha256.New, key)
	for _, part := range append([]string{"replica tag v1", holder, mcp.CallerFrom(ctx).ID()}, subject...) {
		fmt.Fprintf(mac, "%d:%s", len(part), part)
	}
	return holder + "-" + hex.EncodeToString(mac.Sum(nil)[:16])
}

func (n *Node) key(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendTime)
	defer cancel()
	key, err := n.config.Key(ctx)
	if err == nil && len(key) < seal.KeyBytes {
		err = fmt.Errorf("the replicas' key has %d bytes and needs at least %d random ones", len(key), seal.KeyBytes)
	}
	return key, err
}
