package pin

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"sync"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A kind is one of the things that are pinned. Those before listedKinds come in lists.
type kind int

const (
	toolKind kind = iota
	promptKind
	templateKind
	skillKind
	appToolKind // a tool as a client that draws pages gets it; it has a pin of its own only where that differs
	pageKind
	flaggedKind // a skill's file that the scan blocks
	instructionsKind

	listedKinds = pageKind
)

// addedKinds are those that came with version 2 of the lock file.
var addedKinds = []kind{appToolKind, flaggedKind, pageKind, skillKind}

func (k kind) isTool() bool { return k == toolKind || k == appToolKind }

// The instructions that a client that draws pages gets have a name and a member of their own, where they differ.
const (
	appInstructions       = "for clients that draw pages"
	appInstructionsMember = "appInstructions"
)

// A kindInfo is how a kind is named, listed and used.
type kindInfo struct {
	noun, member, key string
	list              catalog.Kind
	use               string // the method that names an entry
}

func listedAs(k catalog.Kind, use string) kindInfo {
	return kindInfo{k.Noun(), k.Member(), k.Key(), k, use}
}

var kinds = [...]kindInfo{
	toolKind:         listedAs(catalog.Tools, mcp.MethodCallTool),
	promptKind:       listedAs(catalog.Prompts, mcp.MethodGetPrompt),
	templateKind:     listedAs(catalog.Templates, ""),
	skillKind:        listedAs(catalog.Skills, mcp.MethodGetSkill),
	appToolKind:      {"App tool", "appTools", "name", catalog.Tools, mcp.MethodCallTool},
	pageKind:         {noun: "page", member: "pages", key: "uri"},
	flaggedKind:      {noun: "skill file", member: "skillFiles", key: "uri"},
	instructionsKind: {noun: "instructions", member: "instructions"},
}

// lateMember is where a record lists, by kind, what is [Change.Late]: the names
// that a new connection need not have, and each alternative as a whole definition.
const lateMember = "late"

// pins are one server's canonical definitions, by kind and name. Its instructions have the name "".
type pins struct {
	definitions  [len(kinds)]map[string][]byte
	alternatives [len(kinds)]map[string][][]byte // what a definition may turn into while its server is in use
	late         [len(kinds)]map[string]bool
}

func newPins() (p pins) {
	for k := range kinds {
		p.definitions[k] = map[string][]byte{}
		p.alternatives[k] = map[string][][]byte{}
		p.late[k] = map[string]bool{}
	}
	return p
}

// A record is one server's part of the lock file, or one caller's pins. It is parsed on first need, and replaced, never changed.
type record struct {
	text    []byte
	pins    func() pins
	digest  func() string
	version func() int // the lowest of the lock file that can hold it
	apps    func() apps

	digestOfLists func() string
}

func newRecord(text []byte) *record {
	r := &record{
		text:    text,
		version: sync.OnceValue(func() int { return versionOf(text) }),
		pins:    sync.OnceValue(func() pins { return parsePins(text) }),
		digest: sync.OnceValue(func() string {
			sum := sha256.Sum256(text)
			return hex.EncodeToString(sum[:16])
		}),
	}
	r.apps = sync.OnceValue(func() apps { return appsIn(r.pins()) })
	r.digestOfLists = sync.OnceValue(func() string { return r.withoutPages().digest() })
	return r
}

func (r *record) withoutPages() *record {
	if rawjson.Get(r.text, kinds[pageKind].member) == nil {
		return r
	}
	p := r.pins()
	p.definitions[pageKind] = nil
	return p.record()
}

func versionOf(text []byte) int {
	for member := range rawjson.Members(text) {
		isAdded := func(k kind) bool { return kinds[k].member == string(member) }
		if string(member) == appInstructionsMember || slices.ContainsFunc(addedKinds, isAdded) {
			return formatVersion
		}
	}
	return firstVersion
}

func parsePins(text []byte) pins {
	p, members := newPins(), mcp.Split(text)
	for k := range instructionsKind {
		for name, definition := range rawjson.Members(members.Get(kinds[k].member)) {
			p.definitions[k][string(name)] = rawjson.Canonical(definition)
		}
		for late := range rawjson.Elements(rawjson.Get(members.Get(lateMember), kinds[k].member)) {
			if rawjson.Kind(late) != '{' {
				p.late[k][rawjson.String(late)] = true
			} else if name := rawjson.String(rawjson.Get(late, kinds[k].key)); p.definitions[k][name] != nil {
				p.alternatives[k][name] = append(p.alternatives[k][name], rawjson.Canonical(late))
			}
		}
	}
	if instructions := members.Get(kinds[instructionsKind].member); instructions != nil {
		p.definitions[instructionsKind][""] = rawjson.Canonical(instructions)
	}
	if instructions := members.Get(appInstructionsMember); instructions != nil {
		p.definitions[instructionsKind][appInstructions] = rawjson.Canonical(instructions)
	}
	return p
}

// home returns where the pin for a name lies. A client that draws pages goes by the pins of other clients unless it has its own.
func (r *record) home(k kind, name string) (kind, string) {
	switch {
	case r.pinned(k)[name] != nil:
	case k == appToolKind:
		return toolKind, name
	case k == instructionsKind:
		return k, ""
	}
	return k, name
}

// stamp is equal for records with the same text. R may be nil.
func (r *record) stamp() string {
	if r == nil {
		return "none"
	}
	return r.digest()
}

// stampOfLists is like stamp, but stays as it is when a page gets its pin. R may be nil.
func (r *record) stampOfLists() string {
	if r == nil {
		return r.stamp()
	}
	return r.digestOfLists()
}

// pinned returns the definitions of a kind. A nil record has none.
func (r *record) pinned(k kind) map[string][]byte {
	if r == nil {
		return nil
	}
	return r.pins().definitions[k]
}

// forms returns the definition that is pinned under a name, and then its alternatives.
func (r *record) forms(k kind, name string) [][]byte {
	k, name = r.home(k, name)
	pinned := r.pinned(k)[name]
	if pinned == nil {
		return nil
	}
	return append([][]byte{pinned}, r.pins().alternatives[k][name]...)
}

// late returns the names of a kind that a new connection need not list.
func (r *record) late(k kind) map[string]bool {
	if r == nil {
		return nil
	}
	return r.pins().late[k]
}

// hasLate reports whether anything of a kind is pinned that a new connection need not list.
func (r *record) hasLate(k kind) bool {
	return r != nil && len(r.late(k))+len(r.pins().alternatives[k]) > 0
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
