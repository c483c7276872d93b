package schema

import (
	"reflect"
	"slices"
	"strings"
)

// A ruleChain is a validate or binding tag, with the meaning that go-playground/validator
// gives it. It is checked against the decoded Go value, as that library does.
type ruleChain struct {
	rules       []rule
	keys, items *ruleChain // what follows dive
}

// A rule is one step of a chain.
type rule struct {
	// allows is given a value with its pointers followed, and whether there were any.
	allows func(v reflect.Value, indirect bool) bool
	skips  bool   // what it does not allow ends the chain, and is no mistake
	wanted string // such as "must be at least 1"

	// show adds the rule to a copy of a node whose form is plain. It is nil, or returns false, if there is no keyword for it.
	show func(*node) bool
}

// addRules makes the field obey a tag, and warns of the rules in it that nothing will enforce.
func (c *compiler) addRules(f *field, key, text string) {
	if !c.readsInput() || text == "" || text == "-" {
		return
	}
	steps := strings.Split(text, ",")
	var unknown []string
	f.rules = append(f.rules, parseRules(f.typ, steps, &unknown))
	if isOptional(steps[0]) {
		f.required = false
	}
	if f.optional != nil && steps[0] == "required" {
		f.required = true // It must be sent, and may be null.
		f.pointer = true
	}
	if len(unknown) > 0 && !c.validated {
		c.warn(f.place(), "tag %s: nothing enforces %s; pass your validator to server.Validator", key, strings.Join(unknown, ", "))
	}
}

// isOptional reports whether a field whose first rule is step may be left out.
func isOptional(step string) bool {
	return slices.Contains([]string{"omitempty", "omitnil", "omitzero", "optional", "isdefault"}, step) || isConditional(step)
}

func isConditional(step string) bool {
	return strings.HasPrefix(step, "required_") || strings.HasPrefix(step, "excluded_") || strings.HasPrefix(step, "skip_unless")
}

// parseRules compiles the steps of a tag for values of type t, and lists those that it cannot.
func parseRules(t reflect.Type, steps []string, unknown *[]string) *ruleChain {
	for i := 0; i < 8 && t.Kind() == reflect.Pointer; i++ {
		t = t.Elem()
	}
	if isOptionalType(t) {
		return parseRules(t.Field(optionalValue).Type, steps, unknown)
	}
	chain := &ruleChain{}
	for i, step := range steps {
		switch {
		case step == "dive" && hasItems(t):
			chain.parseDive(t, steps[i+1:], unknown)
			return chain
		case step == "dive" || strings.HasPrefix(step, "skip_unless"):
			*unknown = append(*unknown, steps[i:]...) // The rest depends on it.
			return chain
		case step == "omitempty":
			chain.rules = append(chain.rules, rule{allows: hasValue, skips: true})
		case step == "omitzero":
			chain.rules = append(chain.rules, rule{allows: isFilled, skips: true})
		case step == "omitnil":
			chain.rules = append(chain.rules, rule{allows: isPresent, skips: true})
		case step == "optional" || step == "structonly" || step == "nostructlevel":
		default:
			if r, ok := parseAlternatives(t, step); ok {
				chain.rules = append(chain.rules, r)
			} else {
				*unknown = append(*unknown, step)
			}
		}
	}
	return chain
}

func hasItems(t reflect.Type) bool {
	return t.Kind() == reflect.Slice || t.Kind() == reflect.Array || t.Kind() == reflect.Map
}

func (chain *ruleChain) parseDive(t reflect.Type, steps []string, unknown *[]string) {
	if end := slices.Index(steps, "endkeys"); end > 0 && steps[0] == "keys" && t.Kind() == reflect.Map {
		chain.keys = parseRules(t.Key(), steps[1:end], unknown)
		steps = steps[end+1:]
	}
	chain.items = parseRules(t.Elem(), steps, unknown)
}

// parseAlternatives compiles one rule, or several with | between them.
func parseAlternatives(t reflect.Type, step string) (rule, bool) {
	var rules []rule
	var wanted []string
	for text := range strings.SplitSeq(step, "|") {
		name, param, _ := strings.Cut(text, "=")
		param = strings.ReplaceAll(strings.ReplaceAll(param, "0x2C", ","), "0x7C", "|")
		r, ok := newRule(t, name, param)
		if !ok {
			return rule{}, false
		}
		rules = append(rules, r)
		wanted = append(wanted, r.wanted)
	}
	if len(rules) == 1 {
		return rules[0], true
	}
	return rule{
		allows: func(v reflect.Value, indirect bool) bool {
			return slices.ContainsFunc(rules, func(r rule) bool { return r.allows(v, indirect) })
		},
		wanted: strings.Join(wanted, " or "),
		show:   func(n *node) bool { return n.showAlternatives(rules) },
	}, true
}

// isPresent is false for nil. A nil pointer or interface comes as the invalid Value.
func isPresent(v reflect.Value, _ bool) bool {
	return v.IsValid() && (v.Kind() != reflect.Slice && v.Kind() != reflect.Map || !v.IsNil())
}

// hasValue is the test of required and omitempty. A pointer to zero has a value.
func hasValue(v reflect.Value, indirect bool) bool {
	return isPresent(v, indirect) && (indirect || !v.IsZero())
}

func isFilled(v reflect.Value, _ bool) bool {
	if v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
		return v.Len() > 0
	}
	return v.IsValid() && !v.IsZero()
}
