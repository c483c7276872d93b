package client

import (
	"cmp"
	"container/list"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	maxTTL        = 24 * time.Hour
	entryOverhead = 512 // bytes, roughly, so that small results are bounded too
)

// outdates gives the methods whose results a notification makes stale.
var outdates = map[string][]string{
	mcp.NotifyToolsChanged:     {mcp.MethodListTools},
	mcp.NotifyPromptsChanged:   {mcp.MethodListPrompts},
	mcp.NotifyResourcesChanged: {mcp.MethodListResources, mcp.MethodListTemplates, mcp.MethodReadResource, mcp.MethodListSkills, mcp.MethodReadDirectory},
}

// ClearCache drops every result that the client has kept.
func (c *Client) ClearCache() { c.cache.clear() }

// A cachedHandler is a client's Handler behind its cache.
type cachedHandler Client

func (h *cachedHandler) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	_, isList := lists[req.Method]
	cacheable := isList || req.Method == mcp.MethodReadResource || req.Method == mcp.MethodDiscover
	if !cacheable || h.CacheBytes < 0 || req.Answers != nil || req.State != "" {
		res, err := h.handler.ServeMCP(ctx, req)
		if hasCode(err, mcp.CodeInvalidParams, mcp.CodeMethodNotFound) { // The request may have come from a stale list.
			h.cache.dropMethods(mcp.MethodListTools, mcp.MethodListPrompts)
		}
		return res, err
	}

	caller := mcp.CallerFrom(ctx)
	public := cacheKey{method: req.Method, name: req.Name, params: string(req.Meta.AppendJSON(req.Params.JSON()))}
	private := public
	private.caller = fmt.Sprintf("%q %q %q", caller.ID(), caller.Scopes, caller.Groups)
	res, epoch := h.cache.get(private, public)
	if res != nil {
		return res, nil
	}
	res, err := h.handler.ServeMCP(ctx, req)
	switch {
	case isList && err != nil: // The earlier pages may lead to a cursor that has expired.
		h.cache.dropMethods(req.Method)
	case err == nil && res != nil && res.Type == mcp.Complete:
		key := private
		if res.Fields.Text("cacheScope") == "public" {
			key = public
		}
		h.cache.put(key, res, epoch, cmp.Or(h.CacheBytes, DefaultCacheBytes))
	}
	return res, err
}

// A cacheKey has no caller if its result is public.
type cacheKey struct{ method, name, params, caller string }

type cacheEntry struct {
	key     cacheKey
	result  *mcp.Result
	expires time.Time
	size    int
}

// A cache keeps results while they are fresh, and makes room by dropping the least recently used.
type cache struct {
	mu      sync.Mutex
	entries map[cacheKey]*list.Element
	order   list.List // of *cacheEntry, most recently used first
	size    int
	epoch   int // counts drops, so that a result that was on its way during one is not kept
}

// get returns the first fresh result under keys, with the time that it has left as its ttlMs.
func (c *cache) get(keys ...cacheKey) (_ *mcp.Result, epoch int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range keys {
		element := c.entries[key]
		if element == nil {
			continue
		}
		entry := element.Value.(*cacheEntry)
		if left := time.Until(entry.expires); left > 0 {
			c.order.MoveToFront(element)
			res := *entry.result
			res.Fields = res.Fields.With("ttlMs", rawjson.MustMarshal(left.Milliseconds()))
			return &res, c.epoch
		}
		c.remove(element)
	}
	return nil, c.epoch
}

func (c *cache) put(key cacheKey, res *mcp.Result, epoch, limit int) {
	millis, _ := strconv.ParseFloat(string(res.Fields.Get("ttlMs")), 64)
	if millis <= 0 {
		return
	}
	ttl := time.Duration(min(millis*float64(time.Millisecond), float64(maxTTL)))
	entry := &cacheEntry{key, res, time.Now().Add(ttl), entryOverhead + len(key.name) + len(key.params) + len(key.caller)}
	for _, m := range slices.Concat(res.Fields, res.Meta) {
		entry.size += len(m.Name) + len(m.Value)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if epoch != c.epoch || entry.size > limit {
		return
	}
	if old := c.entries[key]; old != nil {
		c.remove(old)
	}
	for c.size+entry.size > limit {
		c.remove(c.order.Back())
	}
	if c.entries == nil {
		c.entries = map[cacheKey]*list.Element{}
	}
	c.entries[key] = c.order.PushFront(entry)
	c.size += entry.size
}

func (c *cache) remove(element *list.Element) {
	entry := c.order.Remove(element).(*cacheEntry)
	delete(c.entries, entry.key)
	c.size -= entry.size
}

// hear drops what a notification makes stale.
func (c *cache) hear(n mcp.Notification) {
	switch n.Method {
	case mcp.NotifySubscribed: // Nobody announced the changes until now.
		c.clear()
	case mcp.NotifyResourceUpdated: // It may name a part of what was read, or the whole that it is part of.
		uri := n.Params.Text("uri")
		c.drop(func(key cacheKey) bool {
			return key.method == mcp.MethodReadResource && (strings.HasPrefix(uri, key.name) || strings.HasPrefix(key.name, uri))
		})
	case mcp.NotifyToolsChanged, mcp.NotifyPromptsChanged, mcp.NotifyResourcesChanged:
		c.dropMethods(outdates[n.Method]...)
	}
}

func (c *cache) clear() { c.drop(func(cacheKey) bool { return true }) }

func (c *cache) dropMethods(methods ...string) {
	c.drop(func(key cacheKey) bool { return slices.Contains(methods, key.method) })
}

func (c *cache) drop(stale func(cacheKey) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.epoch++
	for key, element := range c.entries {
		if stale(key) {
			c.remove(element)
		}
	}
}
