package openapi

import (
	"strings"
	"unicode"

	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

const (
	maxNameBytes = 64 // what every model API takes
	hashBytes    = 6
)

// A namer proposes a name from an operation alone, or returns "".
type namer func(*spec.Operation) string

// namers are in order of precedence.
var namers = []namer{exactName, mendedName, routeName, hashedName}

// toolNames names all the operations of a document. An operation gets the first name that
// it alone proposes, so its name depends on neither the order nor the selection, and on
// another operation only if the two clash. Only a repeated method and path stays without a name.
func toolNames(operations []*spec.Operation) map[*spec.Operation]string {
	named := make(map[*spec.Operation]string, len(operations))
	taken := make(map[string]bool, len(operations))
	for _, propose := range namers {
		proposers := map[string][]*spec.Operation{}
		for _, op := range operations {
			if named[op] == "" {
				name := propose(op)
				proposers[name] = append(proposers[name], op)
			}
		}
		for name, ops := range proposers {
			if name != "" && len(ops) == 1 && !taken[name] {
				named[ops[0]] = name
			}
			taken[name] = true
		}
	}
	return named
}

// exactName is the operationId, if hosts take it as it is.
func exactName(op *spec.Operation) string {
	if len(op.ID) > maxNameBytes || strings.ContainsFunc(op.ID, isUnsafe) {
		return ""
	}
	return op.ID
}

// mendedName turns repos/get into repos_get.
func mendedName(op *spec.Operation) string {
	if joinWords(op.ID) == "" {
		return ""
	}
	return safeName(op.ID)
}

// routeName turns GET /pets/{id} into get_pets_by_id, after the operationId if there is one.
func routeName(op *spec.Operation) string {
	return safeName(routeWords(op))
}

// hashedName tells apart routes that differ only in punctuation.
func hashedName(op *spec.Operation) string {
	return withHash(joinWords(routeWords(op)), route(op))
}

func routeWords(op *spec.Operation) string {
	return op.ID + " " + strings.ToLower(op.Method) + " " + strings.ReplaceAll(op.Path, "{", " by ")
}

// route returns the method and the path, which identify an operation.
func route(op *spec.Operation) string { return op.Method + " " + op.Path }

// safeName joins the words of text. If letters are lost, a hash stands for them.
func safeName(text string) string {
	name := joinWords(text)
	isLost := func(r rune) bool { return isUnsafe(r) && unicode.IsLetter(r) }
	if len(name) > maxNameBytes || strings.ContainsFunc(text, isLost) {
		return withHash(name, text)
	}
	return name
}

func withHash(name, identity string) string {
	return names.KeepEnds(name, maxNameBytes-hashBytes-1) + "_" + names.Digest(identity)[:hashBytes]
}

func joinWords(text string) string {
	return strings.Join(strings.FieldsFunc(text, isUnsafe), "_")
}

func isUnsafe(r rune) bool {
	return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
}
