package source

import (
	"slices"
	"strconv"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
)

// unusedNames returns the names that some statements declare, and that nothing refers to but their own functions.
//
// Only a parser can tell a reference from a member, a method or a word in a regular expression. So this renames
// the declarations, which makes globals of the references, and has esbuild put a mark on those globals.
func unusedNames(lines []string, all []statement, margin string) map[string]bool {
	const mark = "$used$"
	lines = slices.Clone(lines)
	unused := map[string]bool{}
	marked := map[string]string{}
	for _, s := range all {
		name, err := strconv.Unquote(`"` + s.declares + `"`) // esbuild escapes what is not ASCII.
		if name == "" || err != nil {
			continue
		}
		hideRecursion(lines, s, margin)
		lines[s.line] = lines[s.line][:s.offset] + "$declared$" + lines[s.line][s.offset:]
		unused[s.declares] = true
		marked[name] = mark + name
	}
	probe := strings.ReplaceAll(strings.Join(lines, "\n"), "with (", "if (") // esbuild replaces no name in a with statement.
	result := api.Transform(probe, api.TransformOptions{Define: marked, LogLevel: api.LogLevelSilent})
	if len(result.Errors) > 0 {
		return nil
	}
	for _, text := range strings.Split(string(result.Code), mark)[1:] {
		name, _ := cutWord(text)
		delete(unused, name)
	}
	return unused
}

// functionHead matches what follows the name that a function is declared by, if the line ends by opening its body.
var functionHead = lazy.Regexp(`^( = (async )?(function)?)?\([^()]*\)( =>)? \{$`)

// hideRecursion makes a function's name a local variable in its own body, if s declares a function.
// The inner block lets the body declare that name again.
func hideRecursion(lines []string, s statement, margin string) {
	if !functionHead().MatchString(lines[s.line][s.offset+len(s.declares):]) {
		return
	}
	if end := endOfBlock(lines, s.line, margin+indent); end < len(lines) {
		lines[s.line] += " var " + s.declares + "; {"
		lines[end-1] += "}"
	}
}
