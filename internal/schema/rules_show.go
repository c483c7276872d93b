package schema

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// withRules returns a copy of n whose keywords include its validate rules, for showing
// and never for decoding. The rules that have no keyword are added to the description.
func (n *node) withRules(description string) (*node, string) {
	if n.rules == nil {
		return n, description
	}
	shown := *n
	shown.rules = nil
	shown.extra = slices.Clone(n.extra)
	var unshown []rule
	for _, chain := range n.rules {
		unshown = append(unshown, chain.rules...)
		shown.showDive(chain)
	}
	// The second round is for a rule that a later one implies, as min=1 does required.
	for range 2 {
		unshown = slices.DeleteFunc(unshown, func(r rule) bool { return r.skips || r.show != nil && r.show(&shown) })
	}
	var words []string
	for _, r := range unshown {
		words = append(words, r.wanted)
	}
	if words != nil {
		description = strings.TrimSpace(description + " (" + strings.Join(words, "; ") + ")")
	}
	return &shown, description
}

func (n *node) showDive(chain *ruleChain) {
	if chain.items == nil || n.elem == nil || n.recursive {
		return
	}
	container, items := *n.shape, *n.elem
	items.rules = append(slices.Clip(items.rules), chain.items)
	items.pointer = n.typ.Elem().Kind() == reflect.Pointer
	container.elem = &items
	if chain.keys != nil && n.key != nil {
		keys := *n.key
		keys.rules = append(slices.Clip(keys.rules), chain.keys)
		container.key = &keys
	}
	n.shape = &container
}

func (n *node) showRequired() bool {
	switch {
	case n.pointer: // Any value will do, and the struct lists it as required.
	case n.in == asString:
		n.minSize = max(n.minSize, 1)
	case n.in == asBool:
		return n.showEnum([]string{"true"})
	case n.in.numeric():
		excludesZero := n.enum != nil && !slices.Contains(n.enum, "0") ||
			slices.ContainsFunc(n.bounds, func(b bound) bool { return !b.allows(number{}) })
		return excludesZero || n.in == asUint && n.showBound("minimum", "1")
	}
	return true
}

func (n *node) showEnum(choices []string) bool {
	if n.in != plainForm(n.typ) {
		return false
	}
	var enum []string
	for _, text := range choices {
		if (n.enum == nil || slices.Contains(n.enum, text)) && !slices.Contains(enum, text) {
			enum = append(enum, text)
		}
	}
	if enum != nil {
		n.enum = enum
	}
	return enum != nil
}

func (n *node) showBounds(how comparison, limit string) bool {
	if n.in != plainForm(n.typ) || n.quoted {
		return false
	}
	switch {
	case how.below && how.above:
		return false
	case how.above && how.same:
		return n.showBound("minimum", limit)
	case how.above:
		return n.showBound("exclusiveMinimum", limit)
	case how.below && how.same:
		return n.showBound("maximum", limit)
	case how.below:
		return n.showBound("exclusiveMaximum", limit)
	}
	return n.showBound("minimum", limit) && n.showBound("maximum", limit)
}

// showBound adds a bound, unless there is a tighter one of its kind.
func (n *node) showBound(keyword, text string) bool {
	limit, err := n.parseNumber([]byte(text))
	tighter := func(b bound) bool { return b.keyword == keyword && !b.allows(limit) }
	return err == nil && (slices.ContainsFunc(n.bounds, tighter) || n.addBound(keyword, text) == nil)
}

func (n *node) showLength(how comparison, limit int) bool {
	if n.in != plainForm(n.typ) || n.in == asBytes || how.below && how.above {
		return false
	}
	least, most := limit, limit
	if !how.same {
		least, most = limit+1, limit-1
	}
	if n.in == asMap {
		return (how.below || n.showExtra("minProperties", strconv.Itoa(max(least, 0)))) &&
			(how.above || most >= 0 && n.showExtra("maxProperties", strconv.Itoa(most)))
	}
	if !how.below {
		n.minSize = max(n.minSize, least)
	}
	if !how.above && most >= 0 && (n.maxSize < 0 || most < n.maxSize) {
		n.maxSize = most
	}
	return how.above || most >= 0
}

// showExtra adds a keyword that no field of a node holds, if n lacks it.
func (n *node) showExtra(keyword, value string) bool {
	if i := slices.IndexFunc(n.extra, func(t tag) bool { return t.key == keyword }); i >= 0 {
		return n.extra[i].value == value
	}
	n.extra = append(n.extra, tag{key: keyword, value: value})
	return true
}

// showAlternatives shows rules of which one must hold: as an enum if it can, since every model API takes that.
func (n *node) showAlternatives(rules []rule) bool {
	if !n.in.scalar() {
		return false
	}
	var choices []string
	var schemas [][]byte
	onlyChoices := true
	for _, r := range rules {
		alternative := &node{shape: &shape{typ: n.typ, set: n.set, in: n.in}, quoted: n.quoted, pointer: n.pointer, maxSize: -1}
		if r.show == nil || !r.show(alternative) {
			return false
		}
		choices = append(choices, alternative.enum...)
		onlyChoices = onlyChoices && alternative.enum != nil
		schemas = append(schemas, (&Type{root: alternative}).InputSchema(nil))
	}
	if onlyChoices {
		return n.showEnum(choices)
	}
	return n.showExtra("anyOf", string(rawjson.Array(schemas)))
}
