package source

import (
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
)

// esbuild drops a statement that it folds to a constant, such as -1 or 'a' + 'b', though that may be the script's result.
// It keeps one that goes on with a comma and a name: an anchor.

const (
	// anchor keeps its two spaces only in a string or a regular expression, where it does not belong.
	anchor = ",  $anchor$;"

	anchorLaidOut = ", $anchor$"

	// maxPlaces is how many places are tried from each end of the text, since each costs a transform.
	maxPlaces = 32

	// What may follow a script's result: the end of a try block, a function or a type, or the end of the script.
	tryEnd      = `\}\s*(?:catch|finally|/[/*])`
	declaration = `(?:/\*.*\*/\s*)?(?:async|function|type|interface|declare)\b`
)

var (
	anchorAsCode = lazy.Regexp(`, ?\$anchor\$`)

	// resultEnd matches from where a result may end. So does its group, in case the semicolon is in a comment.
	resultEnd = lazy.Regexp(`(?m);\s*?(;|/[/*]|` + tryEnd + `|` + declaration + `|\z)|` + tryEnd + `|^[ \t]*` + declaration + `|\z`)
)

// anchorConstants puts an anchor at each place, from a line on, where a result may end and the parser takes one.
func (d *draft) anchorConstants(line int) (changed bool) {
	d.lines = append(d.lines, "") // The last line may end in a comment.
	text := d.textFrom(line, 0)
	var places []int
	for _, match := range resultEnd().FindAllStringSubmatchIndex(text, -1) {
		places = append(places, match[0], max(match[0], match[2]))
	}
	if places = slices.Compact(places); len(places) > 2*maxPlaces {
		places = slices.Delete(places, maxPlaces, len(places)-maxPlaces)
	}
	anchors := 0
	for _, place := range slices.Backward(places) {
		before := text[:place]
		trial := *d
		trial.lines = slices.Clone(d.lines)
		trial.insert(line+strings.Count(before, "\n"), place-strings.LastIndexByte(before, '\n')-1, anchor)
		if len(anchorAsCode().FindAllIndex(trial.stripTypes().Code, -1)) > anchors {
			*d = trial
			anchors++
		}
	}
	return anchors > 0
}
