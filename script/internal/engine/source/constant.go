package source

import (
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
)

// esbuild drops a statement that it folds to a constant, such as -1 or 'a' + 'b', though that may be the script's result.
// It keeps one that goes on with a comma and a name.

const anchor = "$anchor$"

var (
	// lastSemicolon matches from the semicolon that only comments and more semicolons follow.
	lastSemicolon = lazy.Regexp(`;([\s;]|//.*(\n|$)|/\*([^*]|\*+[^*/])*\*+/)*$`)
	anchorAsCode  = lazy.Regexp(`, ?\$anchor\$`)
)

// transformBody transforms a script as the body of a function, with the anchor after its last statement if it fits there.
func transformBody(body string, settings api.TransformOptions) api.TransformResult {
	end := len(body)
	if found := lastSemicolon().FindStringIndex(body); found != nil {
		end = found[0]
	}
	// If the semicolon was in a string after all, the line break after the comma stays, and shows that.
	anchored := api.Transform(opening+"\n"+body[:end]+"\n,\n"+anchor+body[end:]+"\n}", settings)
	if anchorAsCode().Match(anchored.Code) {
		return anchored
	}
	return api.Transform(opening+"\n"+body+"\n}", settings)
}

func removeAnchor(javaScript string) string {
	at := strings.LastIndex(javaScript, ", "+anchor)
	if at < 0 {
		return javaScript
	}
	return javaScript[:at] + javaScript[at+len(", "+anchor):]
}
