package guard

import (
	"context"
	"strings"

	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/guard/internal/pattern"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// Overrides lie above the pins, which so hold what the server really offers. They are applied
// before the rules and the flow check, which so judge what the server really gets.

// offerTools applies the overrides to a page of the server's tools.
func (h *handler) offerTools(ctx context.Context, req *mcp.Request, res *mcp.Result) *mcp.Result {
	if rawjson.Kind(res.Fields.Get("tools")) != '[' {
		return res
	}
	takenNames := map[string]bool{}
	for own := range h.Overrides {
		takenNames[h.Overrides.Offered(own)] = true
	}
	var listed []mcp.Tool
	var offered [][]byte
	for definition := range rawjson.Elements(res.Fields.Get("tools")) {
		tool := mcp.Tool{Name: rawjson.String(rawjson.Get(definition, "name"))}
		if o, ok := h.Overrides[tool.Name]; ok {
			tool.InputSchema = rawjson.Get(definition, "inputSchema")
			offered = append(offered, o.present(definition))
		} else if !takenNames[tool.Name] { // A server cannot take over a name that the config has given away.
			offered = append(offered, definition)
		}
		listed = append(listed, tool)
	}
	if !h.QuietOverrides && rawjson.IsNull(req.Params.Get("cursor")) && res.Fields.Text("nextCursor") == "" {
		h.warnOfMistakes(ctx, listed)
	}
	page := *res
	page.Fields = res.Fields.With("tools", rawjson.Array(offered))
	return &page
}

// warnOfMistakes logs where the overrides do not fit a whole list, unless that is what it logged last.
func (h *handler) warnOfMistakes(ctx context.Context, listed []mcp.Tool) {
	if h.pinned != nil {
		for _, name := range h.pinned.Withheld(ctx, mcp.MethodListTools) {
			listed = append(listed, mcp.Tool{Name: name})
		}
	}
	var mistakes []string
	for _, err := range h.Overrides.Check(listed) {
		mistakes = append(mistakes, err.Error())
	}
	all := strings.Join(mistakes, "\n")
	if h.lastMistakes.Swap(all) == all {
		return
	}
	for _, mistake := range mistakes {
		h.guard.config.Logger.Warn(mistake, "server", h.Name)
	}
}

// checkName refuses the name that a renamed tool has lost.
func (c *call) checkName() error {
	if c.req.Method != mcp.MethodCallTool {
		return nil
	}
	if offered := c.Overrides.Offered(c.subject.name); offered != c.given.Name {
		c.decision = audit.Deny
		return mcp.Errorf(mcp.CodeInvalidParams, "unknown tool %.200q; did you mean %q?", c.given.Name, offered)
	}
	return nil
}

// checkOverride refuses a call that would get round a fixed or hidden argument.
func (c *call) checkOverride(ctx context.Context) error {
	if len(c.Overrides) == 0 || c.req.Method != mcp.MethodCallTool {
		return nil
	}
	definition, err := c.definition(ctx, c.req, catalog.Tools)
	if definition == nil && err != nil {
		return err
	}
	if definition == nil { // The server might take it for another spelling of an overridden tool.
		return mcp.Errorf(mcp.CodeInvalidParams, "unknown tool %.200q", c.given.Name)
	}
	o := c.Overrides[c.subject.name]
	if len(o.Args)+len(o.Hide) == 0 {
		return nil
	}
	p := readParameters(rawjson.Get(definition, "inputSchema"))
	if err := o.fit(p); err != nil {
		return c.refuse(audit.Deny, "a person has to mend Toolbus's config, whose override %v", err)
	}
	if err := o.admits(c.given.Arguments(), p); err != nil {
		return c.refuse(audit.Deny, "%v", err)
	}
	return nil
}

// called returns the subject under the name that the caller used.
func (c *call) called() subject { return subjectOf(c.Name, c.given) }

// isRenamed reports whether the caller and the server know the tool by different names.
func (c *call) isRenamed() bool { return c.given.Name != c.subject.name }

// matchRule returns the rule that decides about the call, or nil.
//
// For a renamed tool each name has its first rule, and the stricter one decides. The exception is the usual way to
// write an allow list: a rule for the one tool comes first, and a later one covers both names. A wildcard that
// only the new name fits is no such rule, so a rename alone never lifts a deny.
func (c *call) matchRule(ctx context.Context, p *policy) *rule {
	schema := func() []byte { return c.schema(ctx, c.req) }
	byOwn := p.match(c.caller, c.subject, c.req.Arguments(), schema)
	if !c.isRenamed() {
		return byOwn
	}
	byNew := p.match(c.caller, c.called(), c.req.Arguments(), schema)
	switch {
	case byOwn == nil:
		return byNew
	case byNew == nil:
		return byOwn
	case byNew.Action.isStricter(byOwn.Action):
		if byOwn.number < byNew.number && byNew.covers(c.subject) {
			return byOwn
		}
		return byNew
	case byOwn.Action.isStricter(byNew.Action) && byNew.number < byOwn.number && byOwn.covers(c.called()) && byNew.spellsOut(c.given.Name):
		return byNew
	}
	return byOwn
}

func (a Action) isStricter(than Action) bool { return a != than && (a == Deny || than == Allow) }

// covers reports whether the rule's Tool matches a subject.
func (r *rule) covers(s subject) bool { return s.fits(r.Tool) != pattern.No }

// spellsOut reports whether the rule, which matches a tool, has no wildcard in the tool's name.
func (r *rule) spellsOut(tool string) bool {
	return r.Tool != "" && !strings.Contains(r.Tool, "*") || strings.HasSuffix(r.Tool, names.Separator+tool)
}

// An offeredFilter is a filter below the overrides, as a catalog above them needs it.
type offeredFilter struct {
	catalog.Filter
	handler *handler
}

func (h *handler) asOffered(below catalog.Filter) catalog.Filter { return offeredFilter{below, h} }

func (f offeredFilter) Withheld(ctx context.Context, method string) []string {
	withheld := f.Filter.Withheld(ctx, method)
	if method != mcp.MethodListTools {
		return withheld
	}
	overrides := f.handler.Overrides
	var offered []string
	for _, own := range withheld {
		if name := overrides.Offered(own); overrides.Own(name) == own {
			offered = append(offered, name)
		}
	}
	return offered
}

// Stamp leaves out the fixed values, which no list shows, and which may be secret.
func (f offeredFilter) Stamp(ctx context.Context) string {
	shown := map[string][]string{}
	for own, o := range f.handler.Overrides {
		shown[own] = append([]string{o.Name, o.Description}, o.closed()...)
	}
	return f.Filter.Stamp(ctx) + ",overrides=" + names.Digest(string(rawjson.MustMarshal(shown)))
}
