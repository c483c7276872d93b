package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"log/slog"

	"github.com/toolbus-mcp/toolbus/internal/setting"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// lists gives, for each method, the member that holds its entries and the member that identifies one.
var lists = map[string]struct{ entries, key string }{
	mcp.MethodListTools:     {"tools", "name"},
	mcp.MethodListResources: {"resources", "uri"},
	mcp.MethodListTemplates: {"resourceTemplates", "uriTemplate"},
	mcp.MethodListPrompts:   {"prompts", "name"},
	mcp.MethodListSkills:    {"skills", "uri"},
	mcp.MethodReadDirectory: {"resources", "uri"},
}

// Tools yields the server's tools, as [Client.List] does. One that does not decode is logged and left out.
func (c *Client) Tools(ctx context.Context) iter.Seq2[mcp.Tool, error] {
	return decodeList[mcp.Tool](ctx, c, mcp.MethodListTools, nil)
}

// Resources yields the server's resources, in the manner of [Client.Tools].
func (c *Client) Resources(ctx context.Context) iter.Seq2[mcp.Resource, error] {
	return decodeList[mcp.Resource](ctx, c, mcp.MethodListResources, nil)
}

// Templates yields the server's resource templates, in the manner of [Client.Tools].
func (c *Client) Templates(ctx context.Context) iter.Seq2[mcp.ResourceTemplate, error] {
	return decodeList[mcp.ResourceTemplate](ctx, c, mcp.MethodListTemplates, nil)
}

// Prompts yields the server's prompts, in the manner of [Client.Tools].
func (c *Client) Prompts(ctx context.Context) iter.Seq2[mcp.Prompt, error] {
	return decodeList[mcp.Prompt](ctx, c, mcp.MethodListPrompts, nil)
}

// List yields the undecoded entries of a list method, such as
// [mcp.MethodListTools], and fetches each page when the loop reaches it. An
// error is the last thing yielded.
//
// The list ends with a page that has no cursor, or one that was already used;
// "" is a cursor like any other. An entry whose name or URI came on an earlier
// page is dropped, and one that has none is logged and left out.
func (c *Client) List(ctx context.Context, method string) iter.Seq2[json.RawMessage, error] {
	return c.list(ctx, method, nil)
}

func (c *Client) list(ctx context.Context, method string, params mcp.Object) iter.Seq2[json.RawMessage, error] {
	return func(yield func(json.RawMessage, error) bool) {
		list, ok := lists[method]
		if !ok {
			yield(nil, fmt.Errorf("%q is not a list method", method))
			return
		}
		firstPage, number := map[string]int{}, 0
		for page, err := range c.pages(ctx, method, params) {
			number++
			entries := page.Get(list.entries)
			if !rawjson.IsNull(entries) && rawjson.Kind(entries) != '[' {
				err = fmt.Errorf("the server's result of %s is malformed: %q is not an array", method, list.entries)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for entry := range rawjson.Elements(entries) {
				key := rawjson.String(rawjson.Get(entry, list.key))
				if key == "" {
					c.logSkipped(ctx, method, entry, fmt.Errorf("it has no %q", list.key))
				} else if cmp.Or(firstPage[key], number) == number {
					firstPage[key] = number
					if !yield(entry, nil) {
						return
					}
				}
			}
		}
	}
}

func (c *Client) pages(ctx context.Context, method string, first mcp.Object) iter.Seq2[mcp.Object, error] {
	return func(yield func(mcp.Object, error) bool) {
		params := first
		used := map[string]bool{}
		maxPages := cmp.Or(c.MaxPages, DefaultMaxPages)
		restarted := false
		for range maxPages {
			res, err := c.Do(ctx, &mcp.Request{Method: method, Params: params})
			if len(used) > 0 && !restarted && hasCode(err, mcp.CodeInvalidParams) {
				// The cursor has expired, as one from a cached page may. The cache has dropped the list.
				params = first
				restarted = true
				clear(used)
				continue
			}
			if err != nil {
				yield(nil, err)
				return
			}
			cursor := res.Fields.Get("nextCursor")
			if !yield(res.Fields, nil) || rawjson.IsNull(cursor) || used[string(cursor)] {
				return
			}
			used[string(cursor)] = true
			params = first.With("cursor", cursor)
		}
		yield(nil, fmt.Errorf("the server's %s had not ended after %d pages%s", method, maxPages, setting.Hint("Client.MaxPages")))
	}
}

func decodeList[T any](ctx context.Context, c *Client, method string, params mcp.Object) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for entry, err := range c.list(ctx, method, params) {
			var typed T
			if err == nil {
				if err := decodeEntry(entry, &typed); err != nil {
					c.logSkipped(ctx, method, entry, err)
					continue
				}
			}
			if !yield(typed, err) {
				return
			}
		}
	}
}

// decodeEntry refuses a name that is repeated anywhere, as the JSON library does, but sooner.
func decodeEntry(entry []byte, into any) error {
	if err := rawjson.Check(entry); err != nil {
		return err
	}
	return into.(json.Unmarshaler).UnmarshalJSON(entry)
}

func (c *Client) logSkipped(ctx context.Context, method string, entry json.RawMessage, why error) {
	cmp.Or(c.Logger, slog.Default()).WarnContext(ctx, "left out a malformed list entry",
		"method", method, "entry", rawjson.String(rawjson.Get(entry, lists[method].key)), "error", why)
}
