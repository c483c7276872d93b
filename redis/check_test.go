package redis_test

import (
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/testkit/redistest"
)

func TestCheckFindsWhatAPingDoesNot(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), redistest.Start(t)
	for denied, want := range map[string]string{"zcard": "rate limits", "zrangebylex": "storing a value", "hdel": "flow state"} {
		s.Do("ACL", "SETUSER", denied, "on", ">pw", "~toolbus1:*", "&toolbus1:*", "+@all", "-"+denied)
		c := open(t, "redis://"+denied+":pw@"+s.Addr)
		check(t, c.Ping(ctx))
		wantError(t, c.Check(ctx), want)
	}
	c := open(t, s.URL)
	check(t, c.Check(ctx))
	s.Do("CONFIG", "SET", "maxmemory", "1")
	wantError(t, c.Check(ctx), "maxmemory")
}

func TestEviction(t *testing.T) {
	t.Parallel()
	for policy, want := range map[string]string{"noeviction": "", "volatile-lru": "volatile-lru"} {
		s := redistest.Start(t, "--maxmemory-policy", policy, "--rename-command", "CONFIG", "")
		if got, err := open(t, s.URL).Eviction(t.Context()); got != want || err != nil {
			t.Errorf("%s gives %q, %v", policy, got, err)
		}
	}
}
