package hub_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/script"
)

func deskAnd(settings string) string {
	return `{` + settings + `"mcpServers": {"desk": {"command": "desk"}}, "profiles": {"p": ["desk__greet"]}}`
}

// runScript returns the result of a script, or the error, as text.
func runScript(t *testing.T, h mcp.Handler, code string) string {
	res, err := client.New(h).CallTool(t.Context(), script.RunScript, map[string]string{"code": code})
	if err != nil {
		return err.Error()
	}
	return res.Text()
}

func offersScripts(t *testing.T, h mcp.Handler) bool {
	return strings.Contains(outcome(t.Context(), h, mcp.MethodListTools, ""), fmt.Sprintf(`"name":%q`, script.RunScript))
}

func TestScriptsFollowTheConfig(t *testing.T) {
	f := open(t, deskAnd(""), hub.Options{})
	whole, part, wrapped := f.Handler(""), f.Handler("p"), f.server("desk")
	for _, c := range []struct {
		settings string
		want     bool
	}{
		{``, false},
		{`"search": "on",`, true},
		{`"search": "on", "scripts": false,`, false},
		{`"search": "off", "scripts": true,`, true},
		{`"search": "off",`, false},
	} {
		f.mustReload(deskAnd(c.settings))
		if offersScripts(t, whole) != c.want || offersScripts(t, part) != c.want || offersScripts(t, wrapped) {
			t.Errorf("with %s want scripts to be offered: %t, and never by one server", c.settings, c.want)
		}
		want := "unknown tool"
		if c.want {
			want = "hello"
		}
		if c.settings != "" { // Below the threshold of search, the tool answers though it is not listed.
			wantIn(t, runScript(t, whole, `return tools.desk.greet()`), want)
		}
	}
}

func TestAScriptKeepsToItsProfile(t *testing.T) {
	f := open(t, deskAnd(`"scripts": true,`), hub.Options{})
	wantIn(t, runScript(t, f.Handler("p"), `await tools.desk.greet(); return tools.desk.pid()`), "unknown tool")
	wantIn(t, f.auditLines("desk__greet"), `"script":"`)
}

func TestNoScriptsOverridesTheConfig(t *testing.T) {
	f := open(t, deskAnd(`"scripts": true,`), hub.Options{NoScripts: true})
	wantIn(t, runScript(t, f.Handler(""), `return 1`), "unknown tool")
}
