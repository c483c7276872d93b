package guard

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/store"
)

// Shared is what replicas have in common, so that their Guards act as one. A *redis.Client is one.
type Shared interface {
	Store() store.Index
	Ledger() store.Ledger
	Limiter() store.Limiter

	// Key returns the key that seals state, of at least 32 random bytes.
	Key(context.Context) ([]byte, error)
}

const forever = 100 * 365 * 24 * time.Hour

// What the guard keeps in its store, by the start of the key. The number is the version of the value's layout.
const (
	flowKeys        = "guard-flow1/"        // SCOPE, or session/SESSION/SCOPE: a flowRecord
	destinationKeys = "guard-destination1/" // CALLER AND DESTINATION: an AllowedDestination
	taskKeys        = "guard-task1/"        // TASK: an origin
	ticketKeys      = "guard-ticket1/"      // CALLER/RANDOM: nothing
	waitingKeys     = "guard-waiting1/"     // CALLER/CALL: a waiter
	grantKeys       = "guard-grant1/"       // CALLER/CALL: an Approval to show; only the key counts
	sealingKey      = "guard-key1/state"    // a secret, as text
)

const keyPartSize = 2 * sha256.Size

// keyPart makes one segment of a key from any texts.
func keyPart(texts ...string) string {
	return string(appendKeyPart(make([]byte, 0, keyPartSize), texts...))
}

// appendKeyPart appends the digest of the texts as a JSON array. Stored keys depend on this form.
func appendKeyPart(dst []byte, texts ...string) []byte {
	array := append(make([]byte, 0, 256), '[')
	for i, text := range texts {
		if i > 0 {
			array = append(array, ',')
		}
		if !utf8.ValidString(text) {
			text = string([]rune(text)) // One U+FFFD for each bad byte, where AppendQuote writes one for a run of them.
		}
		array = rawjson.AppendQuote(array, text)
	}
	digest := sha256.Sum256(append(array, ']'))
	return hex.AppendEncode(dst, digest[:])
}

func (g *Guard) load(ctx context.Context, key string, v any) (found bool, err error) {
	value, err := g.config.State.Get(ctx, key)
	if err != nil {
		return false, unlessMissing(err)
	}
	if err := rawjson.Unmarshal(value, v); err != nil {
		return false, fmt.Errorf("reading %s: %w", key, err)
	}
	return true, nil
}

func (g *Guard) save(ctx context.Context, key string, v any, ttl time.Duration) error {
	value, err := rawjson.Marshal(v)
	if err != nil {
		return err
	}
	return g.config.State.Put(ctx, key, value, ttl)
}

// spend removes a key, and reports whether it was there. Of many callers, one finds it.
func (g *Guard) spend(ctx context.Context, key string) (found bool, err error) {
	_, err = g.config.State.Take(ctx, key)
	return err == nil, unlessMissing(err)
}

func unlessMissing(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}
