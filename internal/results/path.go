package results

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

const maxSteps = 32

type stepKind int

const (
	childStep   stepKind = iota // a key, or an index
	everyStep                   // *
	sliceStep                   // [from:to]
	pickStep                    // {a,b} or [0,2]
	descendStep                 // ..key
)

// A step leads from a value to some of those inside it.
type step struct {
	kind     stepKind
	name     string   // of a child, or of what a descent looks for
	names    []string // of a pick
	from, to int      // of a slice; a negative one counts from the end
}

var (
	errSyntax = errors.New(`path is not understood; write it like items[3].name, items[0:20], items[*].{id,name} or ["a key"]`)
	errFilter = errors.New("a path has no filters, pipes or functions; select with a path like items[*].{id,name}, and add a search")
	errSteps  = errors.New("path may have " + strconv.Itoa(maxSteps) + " steps")
)

// parsePath reads a path as JavaScript, JSONPath, jq, JMESPath or JSON Pointer would spell it.
func parsePath(path string) ([]step, error) {
	path = strings.TrimSpace(path)
	parse := parseDotted
	if strings.HasPrefix(path, "/") || strings.HasPrefix(path, "#/") {
		parse = parsePointer
	}
	steps, err := parse(path)
	if len(steps) > maxSteps {
		return nil, errSteps
	}
	return steps, err
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func parsePointer(path string) (steps []step, _ error) {
	_, path, _ = strings.Cut(path, "/")
	if path == "" {
		return nil, nil
	}
	for token := range strings.SplitSeq(path, "/") {
		steps = append(steps, named(pointerEscapes.Replace(token)))
	}
	return steps, nil
}

func named(name string) step {
	if name == "*" {
		return step{kind: everyStep}
	}
	return step{kind: childStep, name: name}
}

func parseDotted(path string) (steps []step, err error) {
	if path == "$" || path == "." {
		return nil, nil
	}
	if strings.HasPrefix(path, "$.") || strings.HasPrefix(path, "$[") { // Otherwise it starts a key, such as $ref.
		path = path[1:]
	}
	for path != "" {
		var next step
		rest, descends := strings.CutPrefix(path, "..")
		if next, path, err = parseStep(strings.TrimPrefix(rest, ".")); err != nil {
			return nil, err
		}
		if descends {
			if next.kind != childStep {
				return nil, errSyntax
			}
			next.kind = descendStep
		}
		steps = append(steps, next)
	}
	return steps, nil
}

func parseStep(path string) (s step, rest string, err error) {
	switch {
	case path == "":
		return s, "", errSyntax
	case path[0] == '[':
		return parseBrackets(path[1:])
	case path[0] == '{':
		s.kind = pickStep
		s.names, rest, err = parseNames(path[1:], '}')
		return s, rest, err
	}
	name, rest, err := parseName(path, ".[]{}")
	if isQuote(path[0]) {
		return step{kind: childStep, name: name}, rest, err
	}
	return named(name), rest, err
}

// parseBrackets reads what follows a [.
func parseBrackets(path string) (s step, rest string, err error) {
	inside, rest, isClosed := strings.Cut(path, "]")
	inside = strings.TrimSpace(inside)
	switch {
	case !isClosed:
		return s, "", errSyntax
	case inside == "" || inside == "*":
		return step{kind: everyStep}, rest, nil
	case inside[0] == '?':
		return s, "", errFilter
	case !isQuote(inside[0]) && strings.Contains(inside, ":"):
		s, err = parseSlice(inside)
		return s, rest, err
	}
	names, rest, err := parseNames(path, ']')
	if len(names) == 1 {
		return step{kind: childStep, name: names[0]}, rest, err
	}
	return step{kind: pickStep, names: names}, rest, err
}

func parseSlice(text string) (step, error) {
	bounds := [2]int{0, math.MaxInt}
	for i, bound := range strings.SplitN(text, ":", 2) {
		if bound = strings.TrimSpace(bound); bound == "" {
			continue
		}
		n, err := strconv.Atoi(bound)
		if err != nil {
			return step{}, errSyntax
		}
		bounds[i] = n
	}
	return step{kind: sliceStep, from: bounds[0], to: bounds[1]}, nil
}

// parseNames reads names with commas between them, and the bracket that ends them.
func parseNames(path string, end byte) (names []string, rest string, err error) {
	for {
		name, rest, err := parseName(strings.TrimSpace(path), ",:[]{}")
		if err != nil {
			return nil, "", err
		}
		names = append(names, name)
		rest = strings.TrimSpace(rest)
		if rest != "" && rest[0] == end {
			return names, rest[1:], nil
		}
		var hasMore bool
		if path, hasMore = strings.CutPrefix(rest, ","); !hasMore {
			return nil, "", errSyntax
		}
	}
}

// parseName reads a name in quotes, or a bare one up to one of the stops.
func parseName(path, stops string) (name, rest string, err error) {
	if path != "" && isQuote(path[0]) {
		return parseQuoted(path)
	}
	end := strings.IndexAny(path, stops)
	if end < 0 {
		end = len(path)
	}
	switch name = strings.TrimSpace(path[:end]); {
	case name == "":
		return "", "", errSyntax
	case strings.ContainsAny(name, "|("):
		return "", "", errFilter
	}
	return name, path[end:], nil
}

func parseQuoted(path string) (name, rest string, err error) {
	for i := 1; i < len(path); i++ {
		switch {
		case path[i] == '\\':
			i++
		case path[i] != path[0]:
		case path[0] == '\'':
			return singleQuoteEscapes.Replace(path[1:i]), path[i+1:], nil
		case asJSON([]byte(path[:i+1])) == nil:
			return "", "", errSyntax
		default:
			return rawjson.String([]byte(path[:i+1])), path[i+1:], nil
		}
	}
	return "", "", errSyntax
}

var singleQuoteEscapes = strings.NewReplacer(`\'`, `'`, `\\`, `\`)

func isQuote(c byte) bool { return c == '"' || c == '\'' }
