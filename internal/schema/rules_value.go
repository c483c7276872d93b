package schema

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// newRule compiles one of go-playground's rules for values of type t. It
// returns false for one that it does not know, or that does not suit t.
func newRule(t reflect.Type, name, param string) (rule, bool) {
	switch name {
	case "required":
		return requiredRule(t), true
	case "oneof":
		return choiceRule(t, splitChoices(param))
	case "unique":
		return uniqueRule(t, param)
	case "number", "numeric":
		if plainForm(t).numeric() {
			return rule{allows: isPresent, wanted: "must be a number", show: needsNoKeyword}, true
		}
	case "eq", "ne":
		if t.Kind() == reflect.String || t.Kind() == reflect.Bool {
			return equalityRule(t, name, param)
		}
	}
	if how, ok := comparisons[name]; ok {
		return comparisonRule(t, how, param)
	}
	return textRule(t, name, param)
}

func needsNoKeyword(*node) bool { return true }

func requiredRule(t reflect.Type) rule {
	r := rule{allows: hasValue, wanted: "must not be empty", show: (*node).showRequired}
	switch form := plainForm(t); {
	case form.numeric():
		r.wanted = "must not be 0"
	case form == asBool:
		r.wanted = "must be true"
	case form == asStruct && !t.ConvertibleTo(timeType):
		r.allows = isPresent
	}
	return r
}

// A comparison is a rule about a number, or about the length of anything else.
type comparison struct {
	words              string
	below, same, above bool // which values it allows, against its limit
}

var comparisons = map[string]comparison{
	"min": {"at least", false, true, true},
	"gte": {"at least", false, true, true},
	"gt":  {"more than", false, false, true},
	"max": {"at most", true, true, false},
	"lte": {"at most", true, true, false},
	"lt":  {"less than", true, false, false},
	"len": {"exactly", false, true, false},
	"eq":  {"exactly", false, true, false},
	"ne":  {"other than", true, false, true},
}

func (how comparison) allows(order int) bool {
	return order < 0 && how.below || order == 0 && how.same || order > 0 && how.above
}

func comparisonRule(t reflect.Type, how comparison, param string) (rule, bool) {
	if t.Kind() == reflect.String || hasItems(t) {
		return lengthRule(t, how, param)
	}
	var compare func(reflect.Value) int
	var text string
	var err error
	switch plainForm(t) {
	case asInt:
		var limit int64
		limit, err = strconv.ParseInt(param, 0, 64)
		text = strconv.FormatInt(limit, 10)
		if t == reflect.TypeFor[time.Duration]() {
			if duration, notDuration := time.ParseDuration(param); notDuration == nil {
				limit, err = int64(duration), nil
			}
			text = time.Duration(limit).String()
		}
		compare = func(v reflect.Value) int { return cmp.Compare(v.Int(), limit) }
	case asUint:
		var limit uint64
		limit, err = strconv.ParseUint(param, 0, 64)
		text = strconv.FormatUint(limit, 10)
		compare = func(v reflect.Value) int { return cmp.Compare(v.Uint(), limit) }
	case asFloat:
		var limit float64
		limit, err = strconv.ParseFloat(param, t.Bits())
		text = strconv.FormatFloat(limit, 'f', -1, t.Bits())
		compare = func(v reflect.Value) int { return cmp.Compare(v.Float(), limit) }
	default:
		return rule{}, false
	}
	return rule{
		allows: func(v reflect.Value, _ bool) bool { return how.allows(compare(v)) },
		wanted: "must be " + how.words + " " + text,
		show:   func(n *node) bool { return n.showBounds(how, text) },
	}, err == nil
}

func lengthRule(t reflect.Type, how comparison, param string) (rule, bool) {
	limit, err := strconv.ParseInt(param, 0, 32)
	unit, length := "item", reflect.Value.Len
	switch plainForm(t) {
	case asString:
		unit, length = "character", func(v reflect.Value) int { return utf8.RuneCountInString(v.String()) }
	case asBytes:
		unit = "byte"
	}
	return rule{
		allows: func(v reflect.Value, _ bool) bool { return how.allows(cmp.Compare(length(v), int(limit))) },
		wanted: "must have " + how.words + " " + plural(int(limit), unit),
		show:   func(n *node) bool { return n.showLength(how, int(limit)) },
	}, err == nil
}

func equalityRule(t reflect.Type, name, param string) (rule, bool) {
	if t.Kind() == reflect.Bool {
		value, err := strconv.ParseBool(param)
		value = value == (name == "eq")
		text := strconv.FormatBool(value)
		return rule{
			allows: func(v reflect.Value, _ bool) bool { return v.Bool() == value },
			wanted: "must be " + text,
			show:   func(n *node) bool { return n.showEnum([]string{text}) },
		}, err == nil
	}
	if name == "eq" {
		return choiceRule(t, []string{param})
	}
	return stringRule("must not be "+strconv.Quote(param), func(s string) bool { return s != param }), true
}

var choice = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`'[^']*'|\S+`) })

// splitChoices splits at spaces, except within single quotes.
func splitChoices(param string) []string {
	choices := choice().FindAllString(param, -1)
	for i := range choices {
		choices[i] = strings.ReplaceAll(choices[i], "'", "")
	}
	return choices
}

func choiceRule(t reflect.Type, choices []string) (rule, bool) {
	form := plainForm(t)
	if form != asString && form != asInt && form != asUint || len(choices) == 0 {
		return rule{}, false
	}
	values := make([][]byte, len(choices))
	for i, text := range choices {
		if values[i] = []byte(text); form == asString {
			values[i] = rawjson.Quote(text)
		} else if digits, _ := integerDigits(values[i]); !isNumber(values[i]) || digits != text {
			return rule{}, false
		}
	}
	return rule{
		allows: func(v reflect.Value, _ bool) bool {
			switch form {
			case asInt:
				return slices.Contains(choices, strconv.FormatInt(v.Int(), 10))
			case asUint:
				return slices.Contains(choices, strconv.FormatUint(v.Uint(), 10))
			}
			return slices.Contains(choices, v.String())
		},
		wanted: "must be one of " + listOf(values),
		show:   func(n *node) bool { return n.showEnum(choices) },
	}, true
}

// uniqueRule is for lists and maps of scalars. Other values are equal in ways that JSON does not show.
func uniqueRule(t reflect.Type, param string) (rule, bool) {
	if param != "" || !hasItems(t) {
		return rule{}, false
	}
	item := t.Elem()
	if item.Kind() == reflect.Pointer {
		item = item.Elem()
	}
	isID := item.Kind() == reflect.Array && item.Elem().Kind() == reflect.Uint8
	return rule{
		allows: func(v reflect.Value, _ bool) bool {
			seen := make(map[any]bool, v.Len())
			for _, item := range v.Seq2() {
				var key any
				if item = reflect.Indirect(item); item.IsValid() {
					key = item.Interface()
				}
				seen[key] = true
			}
			return len(seen) == v.Len()
		},
		wanted: "must not repeat a value",
		show: func(n *node) bool {
			n.uniqueness = n.in == asList
			return n.uniqueness
		},
	}, isID || plainForm(item).scalar() && item.Comparable()
}
