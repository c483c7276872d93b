// Package gosource reads descriptions and enums from Go syntax.
package gosource

import (
	"go/ast"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// FieldComment returns the comment above a field, or else the one at the end of its line.
func FieldComment(f *ast.Field) *ast.CommentGroup {
	if f.Doc.Text() == "" { // It may hold only directives.
		return f.Comment
	}
	return f.Doc
}

// Describe returns the comment of the named declaration, as a model should read it.
func Describe(name string, comment *ast.CommentGroup) string {
	return dropName(name, unwrap(comment.Text())) // Text leaves out directives.
}

// unwrap joins wrapped lines, and keeps paragraphs, list items and code apart.
func unwrap(comment string) string {
	var b strings.Builder
	var inItem, inFence bool
	joinable := false
	for line := range strings.SplitSeq(dedent(comment), "\n") {
		text := strings.TrimSpace(line)
		indented, fence := text != line, strings.HasPrefix(text, "```")
		switch {
		case strings.HasPrefix(text, "nolint:"):
			continue
		case fence || inFence:
			b.WriteString("\n" + line)
			inFence, joinable = inFence != fence, false
		case text == "":
			b.WriteString("\n")
			inItem, joinable = false, false
		case isListItem(text):
			b.WriteString("\n" + text)
			inItem, joinable = true, true
		case indented && !inItem:
			b.WriteString("\n" + line)
			joinable = false
		case joinable && (indented || !inItem):
			b.WriteString(" " + text)
		default:
			b.WriteString("\n" + text)
			inItem, joinable = false, true
		}
	}
	return strings.TrimSpace(b.String())
}

// dedent removes the margin of a /* */ comment: the indentation of its first line.
func dedent(comment string) string {
	margin := comment[:len(comment)-len(strings.TrimLeft(comment, " \t"))]
	return strings.ReplaceAll(comment[len(margin):], "\n"+margin, "\n")
}

func isListItem(text string) bool {
	marker, _, ok := strings.Cut(text, " ")
	if unnumbered := strings.TrimLeft(marker, "0123456789"); unnumbered != marker {
		return ok && len(marker) <= 3 && (unnumbered == "." || unnumbered == ")")
	}
	return ok && slices.Contains([]string{"-", "*", "+", "•"}, marker)
}

// dropName removes a leading Go name, which means nothing to a caller:
// "closeTicket closes a ticket" becomes "Closes a ticket". A name that is one
// word may be the sentence's own, as in "Search tickets by text", so it goes
// only before what is surely a verb.
func dropName(name, text string) string {
	if rest, ok := strings.CutPrefix(text, name+": "); ok {
		return capitalize(rest)
	}
	rest, ok := strings.CutPrefix(text, name+" ")
	if !ok {
		return text
	}
	verb, object, _ := strings.Cut(rest, " ")
	if verb == "is" || verb == "are" {
		if article, _, _ := strings.Cut(object, " "); slices.Contains([]string{"a", "an", "the", "how", "what", "when", "where", "who"}, article) {
			return capitalize(object)
		}
		return text
	}
	lower := strings.ToLower(name)
	compound := name != strings.ToUpper(name) && strings.ContainsFunc(name[1:], unicode.IsUpper)
	surelyVerb := verb == lower+"s" || verb == lower+"es" || slices.Contains([]string{"returns", "specifies", "holds", "contains"}, verb)
	if surelyVerb || compound && strings.HasSuffix(verb, "s") && verb != "as" {
		return capitalize(rest)
	}
	return text
}

func capitalize(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}
