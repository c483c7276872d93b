package server_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
)

var publicForAMinute = server.Cache{TTL: time.Minute, Public: true}

func readNote(context.Context, noteRef) (string, error) { return "text", nil }

// withHiddenNotes has a resource and a template for ann alone, whose URIs also fit a template for everyone.
func withHiddenNotes(t *testing.T) *server.Server {
	isAnn := func(ctx context.Context) bool { return mcp.CallerFrom(ctx).Subject == "ann" }
	lists := func(uris ...string) func(context.Context) ([]mcp.Resource, error) {
		return func(context.Context) (all []mcp.Resource, _ error) {
			for _, uri := range uris {
				all = append(all, mcp.Resource{URI: uri})
			}
			return all, nil
		}
	}
	suggest := func(context.Context, string, map[string]string) ([]string, error) { return []string{"7"}, nil }
	ownHint := &mcp.ResourceResult{Contents: []mcp.ResourceContents{{Text: "text"}}, CacheHint: mcp.CacheHint{CacheScope: "public"}}
	return serve(t, server.Config{ListCache: publicForAMinute, PageSize: 2},
		server.Resource("note://payroll", returns(ownHint, nil)).VisibleIf(isAnn),
		server.Resource("note://hr-{id}", readNote).List(lists("note://hr-7")).Complete("id", suggest).Cache(publicForAMinute).VisibleIf(isAnn),
		server.Resource("note://{id}", readNote).List(lists("note://menu", "note://payroll", "note://hr-8")),
	)
}

func TestResourcesForSomeCallers(t *testing.T) {
	mcptest.Run(t, withHiddenNotes(t), func(t *testing.T, conn mcp.Handler) {
		c := client.New(conn)
		ann := mcp.WithCaller(t.Context(), mcp.Caller{Subject: "ann"})
		bob := mcp.WithCaller(t.Context(), mcp.Caller{Subject: "bob"})
		wantListed := func(ctx context.Context, want string) {
			t.Helper()
			var got []string
			for _, r := range collect(t, c.Resources(ctx)) {
				got = append(got, r.URI)
			}
			for _, r := range collect(t, c.Templates(ctx)) {
				got = append(got, r.URITemplate)
			}
			if got := strings.ReplaceAll(fmt.Sprint(got), "note://", ""); got != want {
				t.Errorf("listed %s, want %s", got, want)
			}
		}
		wantListed(ann, "[hr-7 hr-8 menu payroll hr-{id} {id}]")
		wantListed(bob, "[menu {id}]")

		for _, uri := range []string{"note://payroll", "NOTE://payroll/", "note://hr-7"} {
			if _, err := c.ReadResource(ann, uri); err != nil {
				t.Errorf("ann cannot read %s: %v", uri, err)
			}
			_, err := c.ReadResource(bob, uri)
			if err == nil || !strings.Contains(err.Error(), mcp.ResourceNotFound(uri).Message) {
				t.Errorf("bob's read of %s gave %v", uri, err)
			}
		}
		for _, uri := range []string{"note://hr-{id}", "note://hr-7"} {
			asked := mcp.CompletionRequest{Ref: mcp.CompletionRef{Type: "ref/resource", URI: uri}, Argument: mcp.CompletionArgument{Name: "id"}}
			if got, err := c.Complete(ann, asked); err != nil || len(got.Values) != 1 {
				t.Errorf("ann's completion of %s gave %v, %v", uri, got, err)
			}
			_, err := c.Complete(bob, asked)
			wantError(t, err, mcp.CodeInvalidParams, "unknown resource template")
		}
	})
}

func TestWhatSomeCallersSeeIsNeverCachedForAll(t *testing.T) {
	ann := calledBy("ann", withHiddenNotes(t))
	fixedOnly := serve(t, server.Config{ListCache: publicForAMinute},
		server.Resource("note://a", returns("text", nil)).VisibleIf(func(context.Context) bool { return true }))
	for req, h := range map[*mcp.Request]mcp.Handler{
		{Method: mcp.MethodListResources}:                        fixedOnly,
		{Method: mcp.MethodListTemplates}:                        ann,
		{Method: mcp.MethodReadResource, Name: "note://payroll"}: ann,
		{Method: mcp.MethodReadResource, Name: "note://hr-7"}:    ann,
	} {
		res, err := h.ServeMCP(t.Context(), req)
		if err != nil {
			t.Fatal(err)
		}
		if scope := res.Fields.Text("cacheScope"); scope != "private" {
			t.Errorf("%s %s has the scope %q", req.Method, req.Name, scope)
		}
	}
}

func TestAHiddenResourceSendsNoUpdates(t *testing.T) {
	for _, subject := range []string{"bob", ""} {
		synctest.Test(t, func(t *testing.T) {
			var shown atomic.Bool
			isShown := func(context.Context) bool { return shown.Load() }
			s := serve(t, server.Config{}, server.Resource("note://{id}", readNote).Cache(publicForAMinute).VisibleIf(isShown))
			heard := subscribe(t, calledBy(subject, s), `{"resourceSubscriptions":["note://a"]}`, 8)
			s.ResourceUpdated("note://a")
			heard.wantOnly(t)

			shown.Store(true)
			s.ResourceUpdated("note://a")
			heard.wantOnly(t, updated("note://a"))
		})
	}
}
