package schema

import (
	"iter"
	"reflect"
	"slices"
	"strings"
)

// checkRules holds a decoded field to its validate and binding tags. The value is its JSON.
func (d *decoder) checkRules(n *node, v reflect.Value, value []byte) {
	for _, chain := range n.rules {
		d.checkChain(chain, v, value)
	}
}

func (d *decoder) checkChain(chain *ruleChain, v reflect.Value, value []byte) {
	indirect := false
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
		indirect = true
	}
	if v.IsValid() && isOptionalType(v.Type()) {
		if v.Field(optionalValid).Bool() { // The rules are for the value.
			d.checkChain(chain, reflect.ValueOf(pointerTo(v.Field(optionalValue))), value)
		}
		return
	}
	for _, r := range chain.rules {
		if v.IsValid() && r.allows(v, indirect) {
			continue
		}
		if !r.skips {
			d.breaks(r, v, value)
		}
		return
	}
	if chain.items != nil && v.IsValid() {
		d.checkItems(chain, v)
	}
}

// breaks reports a broken rule. An item has no JSON at hand, so it is written again.
func (d *decoder) breaks(r rule, v reflect.Value, value []byte) {
	if value == nil {
		value = []byte("null")
		if v.IsValid() && v.CanInterface() {
			value, _ = EncodeAny(v.Interface()) // It is only for the message.
		}
	}
	d.fail("%s, got %s", r.wanted, echo(value))
}

func (d *decoder) checkItems(chain *ruleChain, v reflect.Value) {
	for key, item := range itemsOf(v) {
		before := len(d.mistakes)
		if chain.keys != nil {
			d.checkChain(chain.keys, key, nil)
		}
		if len(d.mistakes) > before {
			d.mistakes[before].Problem = "the name " + d.mistakes[before].Problem
		}
		if d.checkChain(chain.items, item, nil); len(d.mistakes) > before {
			d.mistakes[before:].within(itemStep(v, key))
		}
		if d.stopped {
			return
		}
	}
}

// checkRulesWithin checks the rules of every field in a value that its own UnmarshalJSON has filled.
func (d *decoder) checkRulesWithin(n *node, v reflect.Value, depth int) {
	if n != nil && n.optional != nil {
		var isValue bool
		if v, isValue = n.leaveOptional(v); !isValue {
			return
		}
	}
	if v = reflect.Indirect(v); n == nil || !v.IsValid() || v.Type() != n.typ || depth > maxDepth || d.stopped {
		return
	}
	for _, f := range n.fields {
		member, err := v.FieldByIndexErr(f.index)
		if err != nil {
			continue // An embedded pointer is nil.
		}
		before := len(d.mistakes)
		d.checkRules(&f.node, member, nil)
		if !f.in.scalar() && (f.required || !member.IsZero()) {
			d.checkRulesWithin(&f.node, member, depth+1)
		}
		if len(d.mistakes) > before {
			d.mistakes[before:].within(NameStep(f.name))
		}
	}
	if n.elem == nil || n.elem.in.scalar() || !hasItems(n.typ) {
		return
	}
	for key, item := range itemsOf(v) {
		before := len(d.mistakes)
		if d.checkRulesWithin(n.elem, item, depth+1); len(d.mistakes) > before {
			d.mistakes[before:].within(itemStep(v, key))
		}
	}
}

// itemsOf is [reflect.Value.Seq2] for a list or a map. Unlike that, it is inlined, which keeps every call's decoder off the heap.
func itemsOf(v reflect.Value) iter.Seq2[reflect.Value, reflect.Value] {
	return func(yield func(key, item reflect.Value) bool) {
		if v.Kind() == reflect.Map {
			for entries := v.MapRange(); entries.Next(); {
				if !yield(entries.Key(), entries.Value()) {
					return
				}
			}
			return
		}
		for i := range v.Len() {
			if !yield(reflect.ValueOf(i), v.Index(i)) {
				return
			}
		}
	}
}

// itemStep names an item of a list or a map in a path.
func itemStep(container, key reflect.Value) string {
	if container.Kind() != reflect.Map {
		return indexStep(int(key.Int()))
	}
	name, _ := EncodeAny(key.Interface()) // It is only for the message.
	return NameStep(strings.Trim(string(name), `"`))
}

// breaksRulesIfAbsent reports whether the zero value that a missing argument leaves is against
// the rules of the field, or of one within it.
func (f *field) breaksRulesIfAbsent() bool {
	if f.fallback != nil || f.optional != nil {
		return false
	}
	declared := f.owner.Field(f.index[len(f.index)-1])
	var d decoder
	if d.checkRules(&f.node, reflect.Zero(declared.Type), nil); len(d.mistakes) > 0 {
		return true
	}
	if declared.Type.Kind() != reflect.Struct {
		return false
	}
	for _, key := range []string{"validate", "binding"} {
		first, _, _ := strings.Cut(declared.Tag.Get(key), ",")
		switch {
		case first == "required":
			return true
		case first == "-" || first == "structonly" || first == "nostructlevel" || isOptional(first):
			return false
		}
	}
	return slices.ContainsFunc(f.fields, (*field).breaksRulesIfAbsent)
}

// validatorFor returns the program's validator if t is a struct, since validators refuse anything else.
func (s *Set) validatorFor(t reflect.Type) func(any) error {
	if t.Kind() == reflect.Struct || t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.Struct {
		return s.Validator
	}
	return nil
}

// validate gives a decoded struct to the program's validator.
func (t *Type) validate(v reflect.Value) error {
	err := t.validator(allocate(v, nil).Addr().Interface())
	if err == nil {
		return nil
	}
	var mistakes Mistakes
	for line := range strings.SplitSeq(err.Error(), "\n") {
		if mistakes = append(mistakes, Mistake{Problem: clip(line, maxVerdict)}); len(mistakes) == maxMistakes {
			break
		}
	}
	return mistakes
}
