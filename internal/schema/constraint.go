package schema

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// constrain adds one of JSON Schema's assertions to n.
func (n *node) constrain(keyword, text string) (err error) {
	misfit := func(wanted string) error { return fmt.Errorf("it is for %s, not %s", wanted, n.typ) }
	switch keyword {
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf":
		if !n.in.numeric() {
			return misfit("numbers")
		}
		return n.addBound(keyword, text)
	case "minLength", "maxLength", "pattern", "format":
		if n.in != asString && n.in != asText {
			return misfit("strings")
		}
	case "minItems", "maxItems":
		if n.in != asList || n.typ.Kind() != reflect.Slice {
			return misfit("slices")
		}
	case "uniqueItems":
		if !n.listsScalars() {
			return misfit("lists of strings, numbers or booleans")
		}
	case "enum":
		if !n.in.scalar() {
			return misfit("strings, numbers and booleans")
		}
	}
	switch keyword {
	case "minLength", "minItems":
		n.minSize, err = parseCount(text, n.minSize)
	case "maxLength", "maxItems":
		n.maxSize, err = parseCount(text, n.maxSize)
	case "pattern":
		var pattern *regexp.Regexp
		pattern, err = compilePattern(text)
		n.pattern = cmp.Or(pattern, n.pattern)
	case "format":
		if n.typ == timeType && text == "date" {
			return errors.New("a time.Time is a date-time; use a string for a date")
		}
		n.format = text
	case "uniqueItems":
		n.uniqueness, err = parseBool(text)
	case "enum":
		err = n.setEnum(text)
	}
	return err
}

func parseCount(text string, otherwise int) (int, error) {
	count, err := strconv.Atoi(text)
	if err != nil || count < 0 {
		return otherwise, fmt.Errorf("%q is not a count", text)
	}
	return count, nil
}

// compilePattern refuses the syntax that is Go's alone, since clients read the
// pattern as JavaScript's.
func compilePattern(text string) (*regexp.Regexp, error) {
	for i := 0; i < len(text); i++ {
		rest := text[i:]
		flags := len(rest) > 2 && rest[:2] == "(?" && strings.IndexByte("imsUP-", rest[2]) >= 0
		escape := len(rest) > 1 && rest[0] == '\\' && strings.IndexByte("AzQ", rest[1]) >= 0
		if flags || escape || strings.HasPrefix(rest, "[[:") {
			return nil, fmt.Errorf("JSON Schema's patterns lack the syntax at `%s`; spell it out", rest)
		}
		if rest[0] == '\\' {
			i++
		}
	}
	return regexp.Compile(text)
}

func (n *node) setEnum(text string) error {
	var enum []string
	for _, value := range n.literals(text) {
		if n.nullable && rawjson.IsNull(value) {
			continue
		}
		v, err := n.parse(value)
		if err != nil {
			return err
		}
		if item := n.enumText(v, value); !slices.Contains(enum, item) {
			enum = append(enum, item)
		}
	}
	if len(enum) == 0 {
		return errors.New("there are no values")
	}
	n.enum = enum
	return nil
}

// enumText spells a decoded scalar, without quotes, so that equal values are equal strings.
func (n *node) enumText(v reflect.Value, value []byte) string {
	switch n.in {
	case asBool, asInt, asUint, asFloat:
		text, _ := appendPlain(nil, n.in, v) // What was decoded is finite.
		return string(text)
	case asString:
		return v.String()
	case asNumber:
		if digits, ok := integerDigits([]byte(v.String())); ok {
			return digits
		}
		return v.String()
	}
	return rawjson.String(value)
}

// enumValues returns the enum as JSON, for one of n's two forms.
func (n *node) enumValues(f form) [][]byte {
	values := make([][]byte, len(n.enum))
	for i, text := range n.enum {
		if values[i] = []byte(text); n.jsonType(f) == "string" {
			values[i] = rawjson.Quote(text)
		}
	}
	return values
}

// consistent reports constraints that contradict each other.
func (n *node) consistent() error {
	if n.maxSize >= 0 && n.minSize > n.maxSize {
		return fmt.Errorf("no value can be at least %d and at most %d long", n.minSize, n.maxSize)
	}
	for _, low := range n.bounds {
		for _, high := range n.bounds {
			if low.isLower() && high.isUpper() && (!high.allows(low.limit) || !low.allows(high.limit)) {
				return fmt.Errorf("no value can be %s and %s", low, high)
			}
		}
	}
	if n.listsScalars() {
		return n.elem.consistent()
	}
	return nil
}

func (d *decoder) checkEnum(n *node, v reflect.Value, value []byte) {
	text := n.enumText(v, value)
	if slices.Contains(n.enum, text) {
		return
	}
	hint := ""
	if meant, ok := names.Closest(text, n.enum); ok && !n.in.numeric() {
		hint = fmt.Sprintf("; did you mean %q?", meant)
	}
	d.fail("must be one of %s, got %s%s", listOf(n.enumValues(n.in)), echo(value), hint)
}

func (d *decoder) checkText(n *node, text string, value []byte) {
	if n.minSize > 0 || n.maxSize >= 0 {
		d.checkSize(n, utf8.RuneCountInString(text), "character")
	}
	if n.pattern != nil && !n.pattern.MatchString(text) {
		d.fail("must match the pattern %s, got %s", n.pattern, echo(value))
	}
	if n.format != "" {
		if wanted, ok := checkFormat(n.format, text); !ok {
			d.fail("must be %s, got %s", wanted, echo(value))
		}
	}
}

func (d *decoder) checkSize(n *node, size int, unit string) {
	switch {
	case n.minSize == n.maxSize && size != n.minSize:
		d.fail("must have exactly %s, got %d", plural(n.minSize, unit), size)
	case size < n.minSize:
		d.fail("must have at least %s, got %d", plural(n.minSize, unit), size)
	case n.maxSize >= 0 && size > n.maxSize:
		d.fail("must have at most %s, got %d", plural(n.maxSize, unit), size)
	}
}

const (
	aTime     = `a date and time with its zone, such as "2030-01-31T09:30:00Z"`
	aDuration = `a duration such as "90s" or "1h30m"`
)

// checkFormat checks the common formats. Any other is only a hint to the caller.
func checkFormat(format, text string) (wanted string, ok bool) {
	switch format {
	case "date-time":
		_, err := time.Parse(time.RFC3339, text)
		return aTime, err == nil
	case "date":
		_, err := time.Parse(time.DateOnly, text)
		return `a date such as "2030-01-31"`, err == nil
	case "uri":
		u, err := url.Parse(text)
		return "an absolute URI, with its scheme", err == nil && u.IsAbs()
	case "email":
		at := strings.LastIndexByte(text, '@')
		return "an email address", 0 < at && at < len(text)-1 && !strings.ContainsAny(text, " \t\r\n<>")
	case "uuid":
		return "a UUID", strings.Map(maskHex, text) == "00000000-0000-0000-0000-000000000000"
	}
	return "", true
}

func maskHex(r rune) rune {
	if strings.ContainsRune("0123456789abcdefABCDEF", r) {
		return '0'
	}
	return r
}
