package pin

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"sync"

	"github.com/toolbus-mcp/toolbus/internal/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A kind is one of the things that are pinned. Those before instructionsKind come in lists.
type kind int

const (
	toolKind kind = iota
	promptKind
	templateKind
	instructionsKind
)

var kinds = [...]struct{ noun, member, key, capability, list, use, changed string }{
	toolKind:         {"tool", "tools", "name", "tools", mcp.MethodListTools, mcp.MethodCallTool, mcp.NotifyToolsChanged},
	promptKind:       {"prompt", "prompts", "name", "prompts", mcp.MethodListPrompts, mcp.MethodGetPrompt, mcp.NotifyPromptsChanged},
	templateKind:     {"template", "resourceTemplates", "uriTemplate", "resources", mcp.MethodListTemplates, "", mcp.NotifyResourcesChanged},
	instructionsKind: {noun: "instructions", member: "instructions"},
}

// lateMember is where a record lists, by kind, the names that are [Change.Late].
const lateMember = "late"

// pins are one server's canonical definitions, by kind and name. Its instructions have the name "".
type pins struct {
	definitions [len(kinds)]map[string][]byte
	late        [len(kinds)]map[string]bool
}

func newPins() (p pins) {
	for k := range kinds {
		p.definitions[k], p.late[k] = map[string][]byte{}, map[string]bool{}
	}
	return p
}

// A record is one server's part of the lock file. It is parsed on first need, and replaced, never changed.
type record struct {
	text   []byte
	pins   func() pins
	digest func() string
}

func newRecord(text []byte) *record {
	return &record{
		text: text,
		pins: sync.OnceValue(func() pins { return parsePins(text) }),
		digest: sync.OnceValue(func() string {
			sum := sha256.Sum256(text)
			return hex.EncodeToString(sum[:16])
		}),
	}
}

func parsePins(text []byte) pins {
	p, members := newPins(), mcp.Split(text)
	for k := range instructionsKind {
		for name, definition := range rawjson.Members(members.Get(kinds[k].member)) {
			p.definitions[k][string(name)] = rawjson.Canonical(definition)
		}
		for name := range rawjson.Elements(rawjson.Get(members.Get(lateMember), kinds[k].member)) {
			p.late[k][rawjson.String(name)] = true
		}
	}
	if instructions := members.Get(kinds[instructionsKind].member); instructions != nil {
		p.definitions[instructionsKind][""] = rawjson.Canonical(instructions)
	}
	return p
}

// pinned returns the definitions of a kind. A nil record has none.
func (r *record) pinned(k kind) map[string][]byte {
	if r == nil {
		return nil
	}
	return r.pins().definitions[k]
}

// late returns the names of a kind that a new connection need not list.
func (r *record) late(k kind) map[string]bool {
	if r == nil {
		return nil
	}
	return r.pins().late[k]
}

// records are by server.
type records map[string]*record

// with returns the records of both, and those of other where both have one.
func (r records) with(other records) records {
	both := make(records, len(r)+len(other))
	maps.Copy(both, r)
	maps.Copy(both, other)
	return both
}
