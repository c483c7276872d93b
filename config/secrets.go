package config

import (
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
)

var (
	// plainVariables hold no secret, and to hide them would garble every path in a message.
	plainVariables = []string{"HOME", "PATH", "PWD", "USER", "TMPDIR", "TEMP", "APPDATA", "LOCALAPPDATA", "USERPROFILE"}

	secretFlag = lazy.Regexp(`(?i)^[\w-]*(key|token|secret|password|passwd|header|bearer|auth)$`)
)

func (e *entry) hide(values ...string) {
	for _, value := range values {
		if value = strings.TrimSpace(value); value != "" {
			e.server.Secrets = append(e.server.Secrets, value)
		}
	}
}

func (e *entry) hideVariable(name, value string) {
	if !slices.Contains(plainVariables, name) {
		e.hide(value)
		e.hideURL(value)
		e.noteCredentials(name, value)
	}
}

// hideURL hides the userinfo and the query of text, if it is a URL.
func (e *entry) hideURL(text string) {
	userinfo, _, values := safetext.URLSecrets(text)
	_, password, _ := strings.Cut(userinfo, ":")
	e.hide(append(values, userinfo, password)...)
}

// hideArgs hides the secrets in URLs, and the values of flags such as --api-key.
func (e *entry) hideArgs(args []string) {
	for i, arg := range args {
		e.hideURL(arg)
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(args) && strings.HasPrefix(flag, "-") {
			value = args[i+1]
		}
		if secretFlag().MatchString(flag) {
			e.hide(value, value[strings.LastIndexByte(value, ' ')+1:])
		}
	}
}
