package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/definition"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// An Entry is one tool, prompt, resource, template or skill.
type Entry struct {
	Own   string // its server's name or URI for it
	Shown string // the gateway's
	Raw   []byte // as the gateway lists it

	Repairs []string           // what was changed in it; not known while it is cached
	Aliases definition.Aliases // of a tool's arguments
	UI      mcp.ToolUI         // of a tool; its Page is the server's own URI
}

// UIOf returns what a tool's definition says about its part in an App.
func UIOf(tool []byte) mcp.ToolUI { return mcp.UIOf(mcp.Split(rawjson.Get(tool, "_meta"))) }

// A Catalog is all that one server offers to one caller. It is replaced, never changed.
type Catalog struct {
	Lists [Kinds]List

	discovery json.RawMessage // the fields of its result of server/discover
	fetched   time.Time
	stamp     string // of the guard that it came through
	cached    bool   // read from a file
	proxied   bool   // a legacy server is behind it; not known while it is cached
}

// dropped takes the place of a cached catalog that no longer holds.
var dropped = &Catalog{}

// A List is the entries of one kind, in their server's order.
type List struct {
	Entries []Entry

	index map[string]int   // by shown name, and by SERVER__NAME and the former alias where that has an alias
	pages map[string][]int // the tools that name each page
	bytes int
}

// add takes an entry under the name that it is shown by, unless that is taken.
func (l *List) add(server string, k Kind, r definition.Repaired) {
	own := rawjson.String(rawjson.Get(r.Entry, k.Key()))
	e := Entry{Own: own, Shown: own, Repairs: r.Changes, Aliases: r.Aliases}
	if k == Tools || k == Prompts {
		e.Shown = names.Shown(server, own)
		e.Raw = mcp.Split(r.Entry).With("name", rawjson.Quote(e.Shown)).JSON()
	} else {
		e.Raw = r.Entry
	}
	if k == Tools {
		e.UI = UIOf(r.Entry)
	}
	l.put(server, e)
}

func (l *List) put(server string, e Entry) {
	if _, taken := l.index[e.Shown]; taken || e.Own == "" {
		return
	}
	if l.index == nil {
		l.index = map[string]int{}
	}
	l.index[e.Shown] = len(l.Entries)
	if e.Shown != e.Own {
		l.index[server+names.Separator+e.Own] = len(l.Entries)
		former := names.Former(server, e.Own)
		if _, taken := l.index[former]; !taken {
			l.index[former] = len(l.Entries)
		}
	}
	if strings.HasPrefix(e.UI.Page, mcp.PageScheme) { // A tool has no say over any other kind of resource.
		if l.pages == nil {
			l.pages = map[string][]int{}
		}
		l.pages[e.UI.Page] = append(l.pages[e.UI.Page], len(l.Entries))
	}
	l.Entries = append(l.Entries, e)
	l.bytes += len(e.Raw)
}

// Find returns the entry that is shown by a name.
func (l *List) Find(name string) (Entry, bool) {
	if i, ok := l.index[name]; ok {
		return l.Entries[i], true
	}
	return Entry{}, false
}

// Pages returns the places in Entries of the tools that name each page. It must not be changed.
func (l *List) Pages() map[string][]int { return l.pages }

func changedKinds(old, now *Catalog) (changed []Kind) {
	for k := range Kinds {
		if !SameEntries(old.Lists[k].Entries, now.Lists[k].Entries) {
			changed = append(changed, k)
		}
	}
	return changed
}

// SameEntries reports whether two lists show the same. That takes no time if they are one list.
func SameEntries(a, b []Entry) bool {
	if len(a) == len(b) && len(a) > 0 && &a[0] == &b[0] {
		return true
	}
	return slices.EqualFunc(a, b, func(a, b Entry) bool { return bytes.Equal(a.Raw, b.Raw) })
}

// Instructions returns what the server says of its own use.
func (c *Catalog) Instructions() string {
	return strings.TrimSpace(rawjson.String(rawjson.Get(c.discovery, "instructions")))
}

// patched returns l with the changes that turned before into after.
func (l *List) patched(server string, before, after *List) List {
	var next List
	for _, e := range l.Entries {
		was, existed := before.Find(e.Shown)
		now, exists := after.Find(e.Shown)
		if exists && !bytes.Equal(was.Raw, now.Raw) {
			e = now
		}
		if exists || !existed {
			next.put(server, e)
		}
	}
	for _, now := range after.Entries {
		if _, existed := before.Find(now.Shown); !existed {
			next.put(server, now)
		}
	}
	return next
}

// with returns c with the entries of other too, which replace those of the same name.
func (c *Catalog) with(server string, other *Catalog) *Catalog {
	both := *c
	for k := range Kinds {
		both.Lists[k] = c.Lists[k].patched(server, &List{}, &other.Lists[k])
	}
	return &both
}

// Declares reports whether the server declared a capability.
func (c *Catalog) Declares(capability ...string) bool {
	return declares(rawjson.Get(c.discovery, "capabilities"), capability...)
}

// IsDiscovered reports whether the catalog has what the server declares. One that was dropped has nothing.
func (c *Catalog) IsDiscovered() bool { return c != dropped }

// HasSkills reports whether the server declared the extension for skills.
func (c *Catalog) HasSkills() bool {
	return Skills.DeclaredIn(rawjson.Get(c.discovery, "capabilities"))
}

func declares(capabilities []byte, capability ...string) bool {
	kind := rawjson.Kind(rawjson.Get(capabilities, capability...))
	return kind == '{' || kind == 't'
}

// IsStateless reports whether one process or session of the server serves clients of any capabilities.
func (c *Catalog) IsStateless() bool {
	return !c.proxied && hasNewestVersion(rawjson.Get(c.discovery, "supportedVersions"))
}

// IsStateless is [Catalog.IsStateless] for the server that gave a discovery.
func IsStateless(discovery *mcp.Result) bool {
	return discovery.Meta.Get(mcp.MetaLegacyServer) == nil && hasNewestVersion(discovery.Fields.Get("supportedVersions"))
}

func hasNewestVersion(versions []byte) bool {
	return bytes.Contains(versions, rawjson.Quote(mcp.Versions()[0]))
}

// fetch lists one kind of a server's features through h. Only a failure to list tools fails the whole server.
func (c *Catalog) fetch(ctx context.Context, h mcp.Handler, server string, k Kind, logger *slog.Logger) error {
	c.Lists[k] = List{}
	if k != Tools && !k.DeclaredIn(rawjson.Get(c.discovery, "capabilities")) { // Some servers have tools without declaring them.
		return nil
	}
	entries, err := Read(ctx, h, k, logger)
	refusal, refused := errors.AsType[*mcp.Error](err)
	switch {
	case refused && refusal.Code == mcp.CodeMethodNotFound:
	case refused && (k != Tools || !c.Declares("tools")):
		logger.Warn("a list failed", "method", k.Method(), "error", err)
	case err != nil:
		return err
	}
	list := &c.Lists[k]
	for _, raw := range entries {
		if !hasRoom(len(list.Entries), list.bytes) { // Repairs and prefixes make entries larger.
			warnCut(logger, k)
			break
		}
		list.add(server, k, definition.Repair(k.Method(), raw)) // Hosts refuse a whole list for one bad entry.
	}
	return nil
}
