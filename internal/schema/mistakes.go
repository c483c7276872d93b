package schema

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// These keep a report small enough for a model to read, whatever it sent.
const (
	maxMistakes = 20
	maxEcho     = 60
	maxPath     = 200
	maxReason   = 200
	maxVerdict  = 1000 // a line from the program's validator
	maxListed   = 30
)

// A Mistake is one thing wrong with a value.
type Mistake struct {
	Path    string // Such as filters[2].name; empty for the value as a whole.
	Problem string // Such as "must be at most 50, got 70".
}

func (m Mistake) String() string {
	if m.Path == "" {
		return m.Problem
	}
	return m.Path + ": " + m.Problem
}

// Mistakes is the error of Decode. Its text has a line for each.
type Mistakes []Mistake

func (ms Mistakes) Error() string {
	lines := make([]string, len(ms))
	for i, m := range ms {
		lines[i] = m.String()
	}
	if len(ms) == maxMistakes {
		lines = append(lines, "(checking stopped here; there may be more)")
	}
	return strings.Join(lines, "\n")
}

// within puts a step in front of each path. Paths are built on the way out of
// a bad value, so a good one costs nothing.
func (ms Mistakes) within(step string) {
	for i := range ms {
		switch path := &ms[i].Path; {
		case strings.HasPrefix(*path, "…"):
		case len(*path) > maxPath:
			*path = "…" + *path
		case *path == "" || (*path)[0] == '[':
			*path = step + *path
		default:
			*path = step + "." + *path
		}
	}
}

func indexStep(i int) string {
	return "[" + strconv.Itoa(i) + "]"
}

// NameStep quotes a name that could be misread in a path.
func NameStep(name string) string {
	odd := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' }
	if name == "" || len(name) > maxEcho || strings.ContainsFunc(name, odd) {
		return "[" + strconv.Quote(clip(name, maxEcho)) + "]"
	}
	return name
}

// UnknownName is the problem of a member whose name is none of the known ones.
func UnknownName(name string, known []string) string {
	if meant, ok := names.Closest(name, known); ok {
		return fmt.Sprintf("is not a known name; did you mean %q?", meant)
	}
	if len(known) == 0 {
		return "is not a known name; send an empty object"
	}
	quoted := make([][]byte, len(known))
	for i, name := range known {
		quoted[i] = rawjson.Quote(name)
	}
	return "is not a known name; the names are " + listOf(quoted)
}

// echo shows the start of a value, on one line.
func echo(value []byte) string {
	return clip(string(value[:min(len(value), maxEcho+1)]), maxEcho)
}

func clip(text string, limit int) string {
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

func listOf(values [][]byte) string {
	text := string(bytes.Join(values[:min(len(values), maxListed)], []byte(", ")))
	if len(values) > maxListed {
		text += fmt.Sprintf(" and %d more", len(values)-maxListed)
	}
	return text
}

func plural(count int, unit string) string {
	if count != 1 {
		unit += "s"
	}
	return strconv.Itoa(count) + " " + unit
}

// wanted says in words what n takes.
func (n *node) wanted() string {
	n, _ = n.withRules("")
	kind := n.jsonType(n.in)
	switch {
	case n.enum != nil:
		return "one of " + listOf(n.enumValues(n.in))
	case n.union != nil:
		return n.union.wanted()
	case n.quoted:
		bare := *n
		bare.quoted = false
		return bare.wanted() + " inside a string"
	case n.common != nil:
		return n.common.wanted
	case n.typ == timeType:
		return aTime
	case n.in == asDuration:
		return aDuration
	case n.in == asBytes:
		return "a base64 string"
	case kind == "":
		return "any value"
	case kind == "boolean":
		return "true or false"
	case kind == "string" || kind == "number":
		return "a " + kind
	}
	return "an " + kind
}
