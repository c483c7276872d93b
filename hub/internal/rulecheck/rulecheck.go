// Package rulecheck finds the rules in a config that cannot do what they say, by holding them against what the servers list.
package rulecheck

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Checker holds a config's rules against what its servers list. It is safe for concurrent use.
type Checker struct {
	ListCommand string // what a warning suggests for seeing the names
	Pins        *pin.Lock
	Report      func(error) // if not nil, hears once of each mistake that a server's lists bring out

	mu       sync.Mutex
	config   *config.Config
	listings map[string]*seenLists // by server
	reported string
}

// seenLists holds a server's tools and prompts, as far as they have come.
type seenLists struct {
	key   string                             // of the server's entry
	lists map[catalog.Kind][]json.RawMessage // complete ones
	pages catalog.Recorder
}

// Use makes c the config whose rules are checked.
func (r *Checker) Use(c *config.Config) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.config = c
}

// Watch returns conn, whose lists are noted from now on if there are rules to check.
func (r *Checker) Watch(s config.Server, conn mcp.Conn) mcp.Conn {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.listings == nil {
		r.listings = map[string]*seenLists{}
	}
	l := r.listings[s.Name]
	if l == nil || l.key != s.Key() { // Else this is one more connection to the same server.
		l = &seenLists{key: s.Key(), lists: map[catalog.Kind][]json.RawMessage{}}
		r.listings[s.Name] = l
	}
	return &listedConn{conn, r, l, s.PerCaller.Mode != ""}
}

type listedConn struct {
	mcp.Conn
	check     *Checker
	seen      *seenLists
	perCaller bool
}

func (c *listedConn) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	res, err := c.Conn.ServeMCP(ctx, req)
	if c.perCaller && mcp.CallerFrom(ctx).ID() != "" { // A rule may be about what only another caller has.
		return res, err
	}
	switch req.Method {
	case mcp.MethodDiscover, mcp.MethodListTools, mcp.MethodListPrompts:
		if err == nil {
			c.check.note(c.seen, req, res.Fields)
		} else if catalog.LacksMethod(err) {
			c.check.note(c.seen, req, nil)
		}
	}
	return res, err
}

func (r *Checker) note(l *seenLists, req *mcp.Request, result mcp.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.config.Rules) == 0 {
		return
	}
	for _, k := range []catalog.Kind{catalog.Tools, catalog.Prompts} {
		switch {
		case req.Method == mcp.MethodDiscover && rawjson.IsNull(rawjson.Get(result.Get("capabilities"), k.Capability())):
			l.lists[k] = nil
		case req.Method == k.Method():
			if entries, whole := l.pages.Note(context.Background(), k, req, result); whole { // With no caller, since one list stands for all.
				l.lists[k] = entries
			}
		}
	}
	if r.Report == nil || len(l.lists) < 2 {
		return
	}
	if err := checkRules(r.config, r.listed); err != nil && err.Error() != r.reported {
		r.reported = err.Error()
		r.Report(err)
	}
}

// A catalogSource tells what a server offers, if it knows.
type catalogSource func(config.Server) (guard.Catalog, bool)

// listed is a catalogSource for a caller that holds r.mu. It adds the pins that
// the lists lack, since some tools come only after a call, or only for some callers.
func (r *Checker) listed(s config.Server) (guard.Catalog, bool) {
	l := r.listings[s.Name]
	if l == nil || len(l.lists) < 2 || l.key != s.Key() {
		return guard.Catalog{}, false
	}
	var pinned map[string][]json.RawMessage
	if !s.Unpinned {
		pinned = r.Pins.Definitions(s.Name)
	}
	return decodeCatalog(withAbsent(l.lists[catalog.Tools], pinned[catalog.Tools.Noun()]), withAbsent(l.lists[catalog.Prompts], pinned[catalog.Prompts.Noun()])), true
}

// withAbsent returns the listed definitions, and the pins that they do not replace: those
// of other names, and those of a name that is pinned in several forms.
func withAbsent(listed, pinned []json.RawMessage) []json.RawMessage {
	nameOf := func(raw []byte) string { return rawjson.String(rawjson.Get(raw, "name")) }
	isListed := map[string]bool{}
	for _, raw := range listed {
		isListed[nameOf(raw)] = true
	}
	forms := map[string]int{}
	for _, raw := range pinned {
		forms[nameOf(raw)]++
	}
	all := slices.Clone(listed)
	for _, raw := range pinned {
		if name := nameOf(raw); !isListed[name] || forms[name] > 1 {
			all = append(all, raw)
		}
	}
	return all
}

// decodeCatalog takes only what rules look at, so that a malformed description hides no argument.
func decodeCatalog(tools, prompts []json.RawMessage) (c guard.Catalog) {
	for _, raw := range tools {
		c.Tools = append(c.Tools, mcp.Tool{Name: rawjson.String(rawjson.Get(raw, "name")), InputSchema: rawjson.Get(raw, "inputSchema")})
	}
	for _, raw := range prompts {
		prompt := mcp.Prompt{Name: rawjson.String(rawjson.Get(raw, "name"))}
		for argument := range rawjson.Elements(rawjson.Get(raw, "arguments")) {
			prompt.Arguments = append(prompt.Arguments, mcp.PromptArgument{Name: rawjson.String(rawjson.Get(argument, "name"))})
		}
		c.Prompts = append(c.Prompts, prompt)
	}
	return c
}

// Known returns the mistakes in c's rules that show in definitions which are at hand. Definitions
// returns a server's by kind, or none if they are not known.
func Known(c *config.Config, definitions func(config.Server) map[string][]json.RawMessage) error {
	return checkRules(c, func(s config.Server) (guard.Catalog, bool) {
		lists := definitions(s)
		return decodeCatalog(lists[catalog.Tools.Noun()], lists[catalog.Prompts.Noun()]), len(lists) > 0
	})
}

// checkRules returns the mistakes in those rules of c whose servers are all known.
func checkRules(c *config.Config, source catalogSource) error {
	rules, offered := decidable(c, source, func(rule guard.Rule) bool { return len(rule.Args) > 0 })
	if err := guard.CheckRules(rules, offered); err != nil {
		return fmt.Errorf("%s: %w", c.Path, err)
	}
	return nil
}

// decidable returns c's rules, and the catalogs that they need. A rule that is not
// wanted, or reaches a server that is not known, is blank, so that the others keep their numbers.
func decidable(c *config.Config, source catalogSource, wanted func(guard.Rule) bool) ([]guard.Rule, map[string]guard.Catalog) {
	rules, offered := slices.Clone(c.Rules), map[string]guard.Catalog{}
	for i, rule := range rules {
		known, reached := wanted(rule), false
		for _, s := range c.Servers {
			if !known || s.Disabled || !s.ReachedBy(rule.Tool) {
				continue
			}
			if _, have := offered[s.Name]; !have {
				var catalog guard.Catalog
				if catalog, known = source(s); known {
					offered[s.Name] = withNewNames(catalog, s.Overrides)
				}
			}
			reached = true
		}
		if !known || !reached {
			rules[i] = guard.Rule{}
		}
	}
	return rules, offered
}

// withNewNames returns c with each renamed tool under both its names, since a rule may use either.
func withNewNames(c guard.Catalog, overrides guard.Overrides) guard.Catalog {
	for _, tool := range c.Tools {
		if name := overrides.Offered(tool.Name); name != tool.Name {
			c.Tools = append(c.Tools, mcp.Tool{Name: name, InputSchema: tool.InputSchema})
		}
	}
	return c
}

// Findings returns the mistakes in the rules, and a warning for each rule that matches no tool or prompt that was listed.
func (r *Checker) Findings() (warnings []string, mistakes error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	rules, offered := decidable(r.config, r.listed, func(rule guard.Rule) bool {
		return !names.Match("*:*", rule.Tool) && !names.Match("*"+names.Separator+"*/*", rule.Tool) // Others are for resources.
	})
	for i, rule := range rules {
		if rule.Tool != "" && !matchesAny(rule.Tool, offered) {
			warnings = append(warnings, fmt.Sprintf("rule %d (%s) matches no tool or prompt; '%s' shows their names", i+1, rule.Tool, r.ListCommand))
		}
	}
	return warnings, checkRules(r.config, r.listed)
}

func matchesAny(pattern string, offered map[string]guard.Catalog) bool {
	for server, c := range offered {
		if slices.ContainsFunc(c.Tools, func(t mcp.Tool) bool { return MatchesName(pattern, server, t.Name) }) ||
			slices.ContainsFunc(c.Prompts, func(p mcp.Prompt) bool { return MatchesName(pattern, server, p.Name) }) {
			return true
		}
	}
	return false
}

// MatchesName reports whether a pattern fits SERVER__NAME or its alias.
func MatchesName(pattern, server, name string) bool {
	return names.Match(pattern, server+names.Separator+name) || names.MatchesShown(pattern, server, name)
}
