package input

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/validate"
)

var (
	sizeRules = []string{"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"}
	ruleNames = append([]string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "pattern", "uniqueItems"}, sizeRules...)
)

// rules are the keywords that limit a value without a further schema. Nil has none.
type rules struct {
	keywords []keyword

	compile  sync.Once
	compiled *validate.Schema // nil if they do not compile
}

// newRules keeps the keywords that are valid, in the form of 2020-12.
func newRules(written []keyword) *rules {
	var kept []keyword
	for _, k := range written {
		switch {
		case k.name == "minimum" && rawjson.Kind(valueOf(written, "exclusiveMinimum")) == 't':
			k.name = "exclusiveMinimum"
		case k.name == "maximum" && rawjson.Kind(valueOf(written, "exclusiveMaximum")) == 't':
			k.name = "exclusiveMaximum"
		}
		if isValidRule(k) {
			kept = append(kept, k)
		}
	}
	if kept == nil {
		return nil
	}
	return &rules{keywords: kept}
}

func isValidRule(k keyword) bool {
	switch k.name {
	case "pattern": // One between slashes is in JavaScript's notation, and would match nothing.
		pattern := rawjson.String(k.value)
		return pattern != "" && !strings.HasPrefix(pattern, "/^")
	case "uniqueItems":
		return rawjson.Kind(k.value) == 't'
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf":
		number, err := strconv.ParseFloat(string(k.value), 64)
		return err == nil && (k.name != "multipleOf" || number > 0)
	}
	size, err := strconv.Atoi(string(k.value))
	return err == nil && size >= 0
}

func (r *rules) with(over *rules) *rules {
	switch {
	case r == nil:
		return over
	case over == nil:
		return r
	}
	return &rules{keywords: overlay(r.keywords, over.keywords)}
}

func (r *rules) has(name string) bool {
	return valueOf(r.keywords, name) != nil
}

// problems returns what is wrong with value.
func (r *rules) problems(value []byte, u use) []string {
	switch rawjson.Kind(value) {
	case '"':
		problems := r.size("minLength", "maxLength", "character", utf8.RuneCountInString(rawjson.String(value)))
		if r.has("pattern") && r.validate(value) != nil {
			pattern := rawjson.String(valueOf(r.keywords, "pattern"))
			problems = append(problems, fmt.Sprintf("must match the pattern %.200s, got %s", pattern, echo(value)))
		}
		return problems
	case '0':
		if r.isWellWithinBounds(value) {
			return nil
		}
		return r.validate(value)
	case '[':
		count := 0
		for range rawjson.Elements(value) {
			count++
		}
		problems := r.size("minItems", "maxItems", "item", count)
		if r.has("uniqueItems") && r.validate(value) != nil {
			problems = append(problems, "repeats an item; the items must all differ")
		}
		return problems
	case '{':
		if u == asPatch { // The limits are for the outcome.
			return nil
		}
		count := 0
		for range rawjson.Members(value) {
			count++
		}
		return r.size("minProperties", "maxProperties", "member", count)
	}
	return nil
}

// isWellWithinBounds reports whether a number passes whatever digits a float64 drops, so that nothing has to be compiled.
func (r *rules) isWellWithinBounds(value []byte) bool {
	number, err := strconv.ParseFloat(string(value), 64)
	return err == nil && !slices.ContainsFunc(r.keywords, func(k keyword) bool {
		limit, _ := strconv.ParseFloat(string(k.value), 64)
		switch k.name {
		case "minimum", "exclusiveMinimum":
			return number <= limit
		case "maximum", "exclusiveMaximum":
			return number >= limit
		}
		return k.name == "multipleOf"
	})
}

func (r *rules) size(minName, maxName, unit string, size int) []string {
	wrong := func(relation string, limit int) []string {
		if limit != 1 {
			unit += "s"
		}
		return []string{fmt.Sprintf("must have %s %d %s, got %d", relation, limit, unit, size)}
	}
	for _, k := range r.keywords {
		if k.name != minName && k.name != maxName {
			continue
		}
		limit, _ := strconv.Atoi(string(k.value))
		if k.name == minName && size < limit {
			return wrong("at least", limit)
		}
		if k.name == maxName && size > limit {
			return wrong("at most", limit)
		}
	}
	return nil
}

// validate applies the rules that are not about size: those need exact arithmetic, patterns or JSON's equality.
func (r *rules) validate(value []byte) (problems []string) {
	r.compile.Do(func() {
		schema := []byte{'{'}
		for _, k := range r.keywords {
			if !slices.Contains(sizeRules, k.name) {
				schema = append(appendName(schema, k.name), k.value...)
			}
		}
		r.compiled, _ = validate.Compile(append(schema, '}')) // A fault of the document refuses no call.
	})
	if r.compiled == nil {
		return nil
	}
	err := r.compiled.Check(value)
	mistakes, ok := errors.AsType[validate.Mistakes](err)
	if err != nil && !ok {
		return []string{"cannot be checked: " + err.Error()}
	}
	for _, m := range mistakes {
		problems = append(problems, m.Problem)
	}
	return problems
}
