package config

import (
	"fmt"
	"os"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/variables"
)

var bareVariable = lazy.Regexp(`^(?:Bearer )?(?:\$[A-Z_][A-Z0-9_]*|%[A-Z_][A-Z0-9_]*%)$`)

// expand returns text, which is m's, with its variables filled in. If that fails, the server has a problem.
func (e *entry) expand(m member, text string) string {
	expanded, err := e.substitute(text)
	if err != nil {
		e.problem(m, "%v", err)
		return text
	}
	return expanded
}

// setting returns the value of a variable or a header.
func (e *entry) setting(m member) string {
	text := e.scalar(m)
	e.warnOfBareVariable(m, text)
	return e.expand(m, text)
}

func (e *entry) warnOfBareVariable(m member, text string) {
	if bareVariable().MatchString(text) {
		e.warn(m, "the value of %q is passed on as it is written; for a variable, write ${NAME}", m.key)
	}
}

// substitute fills in text from this process's environment, and notes the values as secrets.
func (e *entry) substitute(text string) (string, error) {
	expander := variables.Expander{Home: os.UserHomeDir, Workspace: e.workspace, Variable: e.variable}
	return expander.Expand(text)
}

func (e *entry) variable(name string, hasDefault bool) (string, error) {
	value, isSet := os.LookupEnv(name)
	if !isSet && !hasDefault {
		return "", fmt.Errorf("the variable %s is not set; set it where Toolbus is started, or give a default as in ${%[1]s:-default}", name)
	}
	e.hideVariable(name, value)
	return value, nil
}
