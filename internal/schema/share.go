package schema

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// A schema up to these sizes in bytes is written inline. Inputs get more room,
// since they reach model APIs, and not all of those follow a $ref.
const (
	maxInlineOutput = 4 << 10
	maxInlineInput  = 32 << 10
)

const (
	refSize   = 48  // about what a $ref takes, and a name under $defs
	minSaving = 128 // that makes one type worth sharing
)

// sharing is a writer's plan for the types that are repeated.
type sharing struct {
	limit int               // the writer gives up past this size
	names map[*shape]string // of the types that go under $defs

	surveying bool     // every type that could be shared is
	referred  []*shape // while surveying: the target of each $ref
}

// document returns the schema of root. If that is large, and sharing its repeated
// types saves a tenth or more, they are written once under $defs.
func (w writer) document(root *node) []byte {
	limit := maxInlineOutput
	if w.input {
		limit = maxInlineInput
	}
	if inline := w.with(sharing{limit: limit}).write(root); len(inline) <= limit {
		return inline
	}
	shared := w.with(sharing{limit: math.MaxInt, names: defNames(w.worthSharing(root))}).write(root)
	limit = len(shared) + len(shared)/9
	if inline := w.with(sharing{limit: limit}).write(root); len(inline) <= limit {
		return inline
	}
	return shared
}

// with returns a copy of an unused writer.
func (w writer) with(plan sharing) *writer {
	w.sharing = plan
	return &w
}

// byReference reports whether a use of n is written as a $ref.
func (w *writer) byReference(n *node) bool {
	switch form := w.form(n); {
	case form.open() || form.scalar():
		return false
	case n.recursive:
		return true
	case w.sharing.surveying:
		return form != asList && form != asMap
	}
	return w.sharing.names[n.shape] != ""
}

// worthSharing returns the types that belong under $defs. A repeated type that it leaves
// inline is small even with all that it holds, so no nesting makes the schema grow exponentially.
func (w writer) worthSharing(root *node) []*shape {
	type usage struct {
		uses     int
		size     int // with a $ref for each of referred
		referred []*shape
		decided  bool
		shared   bool
	}
	survey := sharing{limit: math.MaxInt, surveying: true}
	usages := map[*shape]*usage{}
	var found []*shape
	count := func(referred []*shape) {
		for _, s := range referred {
			if usages[s] == nil {
				usages[s] = &usage{}
				found = append(found, s)
			}
			usages[s].uses++
		}
	}
	top := w.with(survey)
	top.b = []byte{'{'}
	top.keywords(root, "", true)
	count(top.sharing.referred)
	for i := 0; i < len(found); i++ { // Counting adds more.
		def := w.with(survey)
		def.b = []byte{'{'}
		def.structure(&node{shape: found[i]})
		u := usages[found[i]]
		u.size = len(def.b)
		u.referred = def.sharing.referred
		count(u.referred)
	}

	var decide func(*shape) *usage
	decide = func(s *shape) *usage {
		u := usages[s]
		if u.decided {
			return u
		}
		u.decided = true
		if s.recursive { // Every cycle has such a type, so the walk ends.
			u.shared = true
			return u
		}
		for _, inner := range u.referred {
			if inner := decide(inner); !inner.shared {
				u.size += inner.size - refSize
			}
		}
		u.shared = (u.uses-1)*u.size-(u.uses+1)*refSize >= minSaving
		return u
	}
	return slices.DeleteFunc(found, func(s *shape) bool { return !decide(s).shared })
}

// defNames names types as Go does. Those that would have the same name
// get as much of their package paths as tells them apart, whichever came first.
func defNames(shapes []*shape) map[*shape]string {
	namesakes := map[string][]*shape{}
	for _, s := range shapes {
		name := shortName(s.typ)
		namesakes[name] = append(namesakes[name], s)
	}
	names := make(map[*shape]string, len(shapes))
	for name, group := range namesakes {
		for _, s := range group {
			depth := 0
			for _, other := range group {
				for other.typ.PkgPath() != s.typ.PkgPath() && qualifier(other.typ, depth) == qualifier(s.typ, depth) {
					depth++
				}
			}
			names[s] = joinWords(qualifier(s.typ, depth) + "/" + name)
		}
	}
	return names
}

// shortName returns Page_User for a Page[example.com/shop.User].
func shortName(t reflect.Type) string {
	types := strings.FieldsFunc(t.Name(), func(r rune) bool { return strings.ContainsRune("[]*, ", r) })
	for i, name := range types {
		types[i] = name[strings.LastIndex(name, ".")+1:]
	}
	return cmp.Or(joinWords(strings.Join(types, " ")), "Value")
}

// joinWords joins the runs of ASCII letters and digits in text, so that a $ref needs no escapes.
func joinWords(text string) string {
	isGap := func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return strings.Join(strings.FieldsFunc(text, isGap), "_")
}

// qualifier returns the last elements of t's package path.
func qualifier(t reflect.Type, depth int) string {
	elements := strings.Split(t.PkgPath(), "/")
	return strings.Join(elements[max(len(elements)-depth, 0):], "/")
}
