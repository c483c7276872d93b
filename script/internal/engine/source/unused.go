package source

import (
	"slices"
	"strconv"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// unusedNames returns the names that some statements declare, and that nothing refers to.
//
// Only a parser can tell a reference from a member, a method or a word in a regular expression. So this renames
// the declarations, which makes globals of the references, and has esbuild put a mark on those globals.
func unusedNames(lines []string, all []statement) map[string]bool {
	const mark = "$used$"
	lines = slices.Clone(lines)
	unused := map[string]bool{}
	marked := map[string]string{}
	for _, s := range all {
		name, err := strconv.Unquote(`"` + s.declares + `"`) // esbuild escapes what is not ASCII.
		if name == "" || err != nil {
			continue
		}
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
