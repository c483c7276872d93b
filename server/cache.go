package server

import (
	"strconv"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Cache tells clients how long they may keep a result, and for whom.
// With the zero Cache a result is private, and stale at once.
type Cache struct {
	TTL time.Duration

	// Public lets a gateway or a proxy give one caller's result to any other.
	Public bool
}

func (c Cache) hint() mcp.CacheHint {
	hint := mcp.CacheHint{TTLMillis: c.TTL.Milliseconds(), CacheScope: "private"}
	if c.Public {
		hint.CacheScope = "public"
	}
	return hint
}

// members is empty for the zero Cache, which is what the transports say by default.
func (c Cache) members() mcp.Object {
	if c == (Cache{}) {
		return nil
	}
	hint := c.hint()
	return mcp.Object{
		{Name: "ttlMs", Value: strconv.AppendInt(nil, hint.TTLMillis, 10)},
		{Name: "cacheScope", Value: rawjson.Quote(hint.CacheScope)},
	}
}

// privateIf is for a list that may differ by caller.
func (c Cache) privateIf(differs bool) Cache {
	c.Public = c.Public && !differs
	return c
}

// Cache sets how clients may keep what they read, where the function's
// *[mcp.ResourceResult] has no hint of its own.
func (d *ResourceDef) Cache(cache Cache) *ResourceDef {
	if cache.TTL < 0 {
		d.mistake("its Cache has a negative TTL")
	}
	d.cache = cache
	return d
}

// cacheHint returns the hint of a read whose function gave own.
func (r *resource) cacheHint(req *mcp.Request, own mcp.CacheHint) mcp.CacheHint {
	switch {
	case req.State != "" || len(req.Answers) > 0: // The contents depend on one user's answers.
		return Cache{}.hint()
	case own == mcp.CacheHint{}:
		return r.cache.privateIf(r.variesByCaller()).hint()
	}
	hint := Cache{Public: own.CacheScope == "public"}.privateIf(r.variesByCaller()).hint()
	hint.TTLMillis = max(own.TTLMillis, 0)
	return hint
}
