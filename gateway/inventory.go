package gateway

import (
	"context"
	"encoding/json"
	"iter"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
)

// A Feature is one tool, prompt, resource or template of a mounted server.
type Feature struct {
	Server     string
	Kind       string          // "tool", "prompt", "resource" or "template"
	Name       string          // the server's own name, URI or URI template for it
	Definition json.RawMessage // as the gateway lists it; it must not be changed

	// Repairs names what the gateway changed in the definition so that hosts take it.
	// It is empty while the definition comes from a cached catalog.
	Repairs []string

	// Aliases has the server's own name for each argument that Definition names otherwise; it must not be changed.
	Aliases map[string]string
}

// Features returns all that the servers offer to the caller in ctx, whatever [Search] says.
// It starts servers and waits for them as a list of resources does. Where a server lists other
// tools for clients that draw pages, it gives the list that its clients have been using.
func (g *Gateway) Features(ctx context.Context) (iter.Seq[Feature], error) {
	offerings, err := profile{Gateway: g, all: true}.offerings(forObserver(ctx), catalog.Resources)
	if err != nil {
		return nil, err
	}
	return func(yield func(Feature) bool) {
		for _, o := range offerings {
			for _, k := range []catalog.Kind{catalog.Tools, catalog.Prompts, catalog.Resources, catalog.Templates} {
				for _, e := range o.Lists[k].Entries {
					if !yield(Feature{o.Name, k.Noun(), e.Own, e.Raw, e.Repairs, e.Aliases}) {
						return
					}
				}
			}
		}
	}, nil
}

// forObserver returns a context whose views start no server anew that runs or is cached, unless ctx asks for those with pages.
func forObserver(ctx context.Context) context.Context {
	if catalog.AudienceFrom(ctx) == catalog.Drawing {
		return ctx
	}
	return catalog.WithAudience(ctx, catalog.Either)
}

// Withheld returns the names of the tools, and then of the prompts, that a server's guards keep from the
// caller in ctx. They are the server's own names, as of its latest listing. It does not contact the server.
func (g *Gateway) Withheld(ctx context.Context, server string) []string {
	u := g.mounted.Load().named(server)
	if u == nil {
		return nil
	}
	v := u.view(forObserver(ctx))
	return slices.Concat(v.Withheld(catalog.Tools), v.Withheld(catalog.Prompts))
}
