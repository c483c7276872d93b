package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/seal"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/store"
)

const (
	loginLife = 90 * 24 * time.Hour             // in a shared store, since its last refresh
	lockLife  = 2*exchangeTime + 15*time.Second // outlasts a refresh that is repeated with a nonce
)

// A vault encrypts what a Broker shares or hands out. It is also a TokenStore.
type vault struct {
	shared store.Index
	key    func(context.Context) ([]byte, error)
}

func newVault(shared store.Index, key func(context.Context) ([]byte, error)) *vault {
	if shared == nil {
		shared = new(store.Memory)
	}
	if key == nil {
		own := []byte(rand.Text() + rand.Text())
		key = func(context.Context) ([]byte, error) { return own, nil }
	}
	return &vault{shared, key}
}

func (v *vault) sealer(ctx context.Context) (*seal.Sealer, error) {
	key, err := v.key(ctx)
	if err != nil {
		return nil, err
	}
	return seal.New(key, "broker")
}

// seal returns text that opens only under the same name.
func (v *vault) seal(ctx context.Context, name string, plain []byte, ttl time.Duration) (string, error) {
	s, err := v.sealer(ctx)
	if err != nil {
		return "", err
	}
	return s.Seal(context.Background(), &mcp.Request{Method: name}, plain, ttl)
}

// open returns nil for text that is too old, or was not sealed with this key and name.
func (v *vault) open(ctx context.Context, name, text string) ([]byte, error) {
	s, err := v.sealer(ctx)
	if err != nil {
		return nil, err
	}
	plain, _ := s.Open(context.Background(), &mcp.Request{Method: name, State: text})
	return plain, nil
}

func (v *vault) put(ctx context.Context, name string, plain []byte, ttl time.Duration) error {
	text, err := v.seal(ctx, name, plain, ttl)
	if err != nil {
		return err
	}
	return v.shared.Put(ctx, name, []byte(text), ttl)
}

// read opens what fetch, the store's Get or Take, finds. That may be nothing.
func (v *vault) read(ctx context.Context, name string, fetch func(context.Context, string) ([]byte, error)) ([]byte, error) {
	text, err := fetch(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return v.open(ctx, name, string(text))
}

func digestOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (v *vault) Load(ctx context.Context, key string) ([]byte, error) {
	return v.read(ctx, "login/record/"+digestOf(key), v.shared.Get)
}

func (v *vault) Update(ctx context.Context, key string, change func([]byte) ([]byte, error)) error {
	unlock, err := v.lock(ctx, "login/lock/"+digestOf(key)+"/")
	if err != nil {
		return err
	}
	defer unlock()
	record, err := v.Load(ctx, key)
	if err == nil {
		record, err = change(record)
	}
	if err != nil {
		return err
	}
	ctx, name := context.WithoutCancel(ctx), "login/record/"+digestOf(key)
	if record == nil {
		_, err = v.read(ctx, name, v.shared.Take)
		return err
	}
	return v.put(ctx, name, record, loginLife)
}

// lock puts a claim under a prefix, and holds the lock if it then sees no other. Of two
// that claim at once at least one sees the other, and steps back. A dead replica's claim expires.
func (v *vault) lock(ctx context.Context, prefix string) (unlock func(), err error) {
	claim := prefix + rand.Text()
	withdraw := func() { v.shared.Take(context.WithoutCancel(ctx), claim) }
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		if err := v.shared.Put(ctx, claim, []byte{1}, lockLife); err != nil {
			return nil, err
		}
		claims, err := v.shared.Keys(ctx, prefix)
		if err == nil && len(claims) == 1 && claims[0] == claim {
			return withdraw, nil
		}
		if withdraw(); err != nil {
			return nil, err
		}
		select {
		case <-time.After(mathrand.N(pause)):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
