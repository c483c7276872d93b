package hosts

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/variables"
)

// A dialect is a way to write variables.
type dialect int

const (
	noVariables       dialect = iota
	configVariables           // the config's own, which need no translation
	bracedVariables           // ${V} and ${V:-default}
	editorVariables           // ${env:V}, ${input:id}, ${userHome}, ...
	shellVariables            // also $V, and %V% in env on Windows
	opencodeVariables         // {env:V}
)

// hostWorkspace is the variable in which a wrapped entry passes on an editor's ${workspaceFolder},
// which need not be the folder that the editor starts the entry in.
const hostWorkspace = "HOST_WORKSPACE"

var (
	anyVariable     = lazy.Regexp(`\$\{[^}]*\}|\$[A-Za-z_]\w*`)
	percentVariable = lazy.Regexp(`%([A-Za-z_]\w*)%`)
	notInName       = lazy.Regexp(`\W`)
)

// translate respells a text's variables as the config has them.
func (c *converter) translate(text string) string {
	switch c.dialect {
	case configVariables:
		return text
	case opencodeVariables:
		return c.translateOpencode(text)
	case noVariables:
		return strings.ReplaceAll(text, "${", "$${")
	}
	return anyVariable().ReplaceAllStringFunc(text, c.translateVariable)
}

func (c *converter) translateVariable(found string) string {
	name := strings.Trim(found, "${}")
	_, _, isVariable := variables.Parse(strings.TrimSuffix(found[2:], "}"))
	switch braced := found[1] == '{'; {
	case !braced && c.dialect == shellVariables:
		return "${" + name + "}"
	case !braced:
		return found
	case name == "userHome":
		return c.env.Home
	case name == "pathSeparator" || name == "/":
		return string(filepath.Separator)
	case name == "workspaceFolder" && c.project != "":
		return c.project
	case name == "workspaceFolderBasename" && c.project != "":
		return filepath.Base(c.project)
	case name == "workspaceFolder":
		c.needHostsFolder()
		return c.supply(hostWorkspace, found, found)
	case strings.HasPrefix(name, "input:"):
		c.needsHost = fmt.Sprintf("%s asks you for %s", c.host, found)
		return c.supply("INPUT_"+strings.ToUpper(notInName().ReplaceAllString(name[len("input:"):], "_")), found, "")
	case strings.HasPrefix(name, "workspace") || !isVariable:
		c.unusable = fmt.Sprintf("only %s knows the value of %s", c.host, found)
	}
	return strings.Replace(found, "${env:", "${", 1)
}

// supply notes that the host must set a variable to text, and returns the config's reference to it.
func (c *converter) supply(variable, text, fallback string) string {
	if c.supplied == nil {
		c.supplied = map[string]string{}
	}
	c.supplied[variable] = text
	return "${" + variable + ":-" + fallback + "}"
}
