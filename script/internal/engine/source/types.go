package source

import (
	"regexp"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// TypeScript allows imports and namespaces only at the top of a module, even those that hold nothing but types.

const onlyTypes = "a namespace in a script must be well formed and hold only types; put values in an object"

// removeTypeImport removes an import of types, if its first word ends just before that place.
func (d *draft) removeTypeImport(line, offset int) bool {
	keyword := regexp.MustCompile(`\bimport\s*$`).FindStringIndex(d.lines[line][:offset])
	if keyword == nil {
		return false
	}
	const (
		whole  = `type\s*\{[^}]*\}|type(\s*\*\s*as)?\s+[\w$]+\s`
		listed = `\{(\s*type\s+[\w$]+(\s+as\s+[\w$]+)?\s*,?)+\s*\}`
	)
	pattern := regexp.MustCompile(`^import\s*(` + whole + `|` + listed + `)\s*from\s*('[^'\n]*'|"[^"\n]*")`)
	return d.erase(line, keyword[0], pattern.FindString(d.textFrom(line, keyword[0])))
}

// removeNamespace removes a namespace that makes no code, if its name is at that place.
func (d *draft) removeNamespace(line, offset int) bool {
	start := namespaceStart(d.lines[line][:offset])
	if start < 0 {
		return false
	}
	// A stray brace in a comment misleads the count, but then the text does not parse.
	text := throughBlock(d.textFrom(line, start))
	head, body, _ := strings.Cut(text, "{")
	undotted := strings.ReplaceAll(head, ".", "_") + "{" + body // For A.B, esbuild always makes an A.
	alone := api.Transform(undotted, api.TransformOptions{Loader: api.LoaderTS, LegalComments: api.LegalCommentsNone, LogLevel: api.LogLevelSilent})
	return len(alone.Errors) == 0 && len(alone.Code) == 0 && d.erase(line, start, text)
}

// namespaceStart returns the offset of the words that open a namespace, if text ends with them, or else -1.
func namespaceStart(text string) int {
	words := regexp.MustCompile(`\b(declare\s+)?(namespace|module)\s+$`).FindStringIndex(text)
	if words == nil {
		return -1
	}
	return words[0]
}

// throughBlock returns text up to the brace that closes its first block, or nothing if none does.
func throughBlock(text string) string {
	depth := 0
	for i, r := range text {
		switch r {
		case '{':
			depth++
		case '}':
			if depth--; depth <= 0 {
				return text[:i+1]
			}
		}
	}
	return ""
}

func (d *draft) textFrom(line, offset int) string {
	return strings.Join(d.lines[line:], "\n")[offset:]
}

// erase puts an empty statement in the place of text, which starts with a keyword and may span lines.
// It reports whether there was any text.
func (d *draft) erase(line, offset int, text string) bool {
	if text == "" {
		return false
	}
	d.overwrite(line, offset, ";")
	offset++
	for part := range strings.SplitSeq(text[1:], "\n") {
		d.lines[line] = d.lines[line][:offset] + strings.Repeat(" ", width(part)) + d.lines[line][offset+len(part):]
		line++
		offset = 0
	}
	return true
}
