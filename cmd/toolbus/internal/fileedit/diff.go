package fileedit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// Diff returns the unified diff that saving content would make to a JSON or TOML file, or "" for none.
// Any value or comment may be a secret, so it shows only keys, ${VARIABLES} and the strings in public.
func (f *File) Diff(content []byte, public ...string) string {
	before, after := hide(string(f.Content), public), hide(string(content), public)
	var out strings.Builder
	old, edited, inHunk := 0, 0, false // the next line of each side
	for line := range strings.Lines(string(diff.Diff("", f.Content, "", content))) {
		switch {
		case strings.HasPrefix(line, "@@"):
			if !inHunk {
				fmt.Fprintf(&out, "--- %s\n+++ %[1]s\n", f.Path)
			}
			inHunk = true
			fmt.Sscanf(line, "@@ -%d,%d +%d", &old, new(int), &edited)
			out.WriteString(line)
		case !inHunk:
		case line[0] == '+':
			fmt.Fprintf(&out, "+%s\n", after[edited-1])
			edited++
		case line[0] == '-':
			fmt.Fprintf(&out, "-%s\n", before[old-1])
			old++
		case line[0] == ' ':
			fmt.Fprintf(&out, " %s\n", before[old-1])
			old, edited = old+1, edited+1
		}
	}
	return out.String()
}

const quoted = `"(?:[^"\\\n]|\\.)*"|'[^'\n]*'`

var (
	// token matches a table's header, a key, or something to hide, in that order.
	token = lazy.Regexp(`(?m)(^\[+[\w-]+(?:\.(?:[\w-]+|` + quoted + `))*\]+|(?:` + quoted + `|[\w.-]+)[ \t]*[:=])|` +
		`"""(?s:\\.|[^\\])*?"{3,5}|'''(?s:.)*?'{3,5}|` + quoted + `|/\*(?s:.)*?\*/|//.*|#.*|[\w.+-]+`)
	harmless = lazy.Regexp(`^(true|false|null|"(Bearer )?\$\{[\w:]+\}")$`)
)

// hide returns the lines of a text, with its values and comments hidden.
func hide(text string, public []string) []string {
	var out strings.Builder
	end := 0
	for _, at := range token().FindAllStringSubmatchIndex(text, -1) {
		word := text[at[0]:at[1]]
		if at[2] >= 0 || harmless().MatchString(word) || word[0] == '"' && slices.Contains(public, rawjson.String([]byte(word))) && !strings.HasPrefix(word, `""`) {
			continue
		}
		out.WriteString(text[end:at[0]] + "***" + strings.Repeat("\n***", strings.Count(word, "\n")))
		end = at[1]
	}
	out.WriteString(text[end:])
	return strings.Split(strings.ReplaceAll(out.String(), "\r", ""), "\n")
}
