package store_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/store"
)

func TestMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, m := t.Context(), &store.Memory{MaxBytes: 1000}
		expect := func(value []byte, err error) func(string, error) {
			return func(want string, wantErr error) {
				t.Helper()
				if string(value) != want || !errors.Is(err, wantErr) {
					t.Errorf("got %q, %v; want %q, %v", value, err, want, wantErr)
				}
			}
		}
		m.Put(ctx, "once", []byte("1"), time.Minute)
		expect(m.Take(ctx, "once"))("1", nil)
		expect(m.Take(ctx, "once"))("", store.ErrNotFound)

		m.Put(ctx, "renewed", []byte("old"), time.Second)
		m.Put(ctx, "renewed", []byte("new"), time.Hour)
		expect(nil, m.Put(ctx, "large", make([]byte, 600), time.Second))("", nil)
		expect(nil, m.Put(ctx, "larger", make([]byte, 600), time.Second))("", store.ErrFull)
		<-time.After(time.Minute)
		expect(m.Get(ctx, "renewed"))("new", nil)
		expect(m.Get(ctx, "large"))("", store.ErrNotFound)
		expect(nil, m.Put(ctx, "larger", make([]byte, 600), time.Second))("", nil)
	})
}

func TestOneCallerCanFillMemoryButKeepsNobodyOut(t *testing.T) {
	const limit, share = 16_000, 1000
	m := &store.Memory{MaxBytes: limit}
	as := func(who string) context.Context { return mcp.WithCaller(t.Context(), mcp.Caller{Subject: who}) }
	value := make([]byte, 360) // With its key and overhead, a little under half a share.
	fill := func(who string, want int) {
		t.Helper()
		stored := 0
		for m.Put(as(who), fmt.Sprintf("%s/%d", who, stored), value, time.Hour) == nil {
			stored++
		}
		if stored != want {
			t.Errorf("%q stored %d values, want %d", who, stored, want)
		}
	}
	fill("", 2*limit/share) // Anonymous callers are one.
	for i := range limit / share {
		fill(fmt.Sprint("guest", i), 2)
	}
	fill("late", 0)

	if err := m.Put(as(""), "/0", []byte("smaller"), time.Hour); err != nil {
		t.Errorf("shrinking a value: %v", err)
	}
	for _, key := range []string{"guest0/0", "guest0/1"} {
		if _, err := m.Take(as("another"), key); err != nil {
			t.Fatal(err)
		}
	}
	fill("guest0", 2)
}

func TestMemoryBus(t *testing.T) {
	var bus store.MemoryBus
	var got []string
	stop := bus.Subscribe("a", func(message []byte) { got = append(got, string(message)) })
	bus.Publish(t.Context(), "a", []byte("heard"))
	bus.Publish(t.Context(), "b", []byte("other topic"))
	stop()
	bus.Publish(t.Context(), "a", []byte("too late"))
	if !slices.Equal(got, []string{"heard"}) {
		t.Errorf("got %q", got)
	}
}
