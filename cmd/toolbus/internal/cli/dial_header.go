package cli

import (
	"net/http"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
)

// headerFlags cover servers that take a plain key.
type headerFlags struct {
	lines     []string
	bearerEnv string
}

func (f *headerFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.lines, "header", "H", nil, "send this `'NAME: VALUE'` with each HTTP request; repeat it for more")
	flags.StringVar(&f.bearerEnv, "bearer-env", "", "send the bearer token that this environment `VARIABLE` holds")
}

// header returns what the flags say to send. Its errors quote nothing, since a key may be in the wrong place.
func (f *headerFlags) header() (http.Header, error) {
	header := http.Header{}
	for _, line := range f.lines {
		name, value, _ := strings.Cut(line, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !safetext.IsHeaderName(name) || value == "" || strings.ContainsFunc(value, unicode.IsControl) {
			return nil, terminal.Usagef("--header takes a name and a value on one line, in quotes, as in --header 'X-API-Key: VALUE'")
		}
		header.Add(name, value)
	}
	if f.bearerEnv == "" {
		return header, nil
	}
	token, err := secretFromEnv("--bearer-env", f.bearerEnv)
	if err != nil {
		return nil, err
	}
	if header.Get("Authorization") != "" {
		return nil, terminal.Usagef("both --bearer-env and --header set Authorization; give one of them")
	}
	if scheme, rest, ok := strings.Cut(token, " "); ok && strings.EqualFold(scheme, "Bearer") {
		token = strings.TrimSpace(rest)
	}
	header.Set("Authorization", "Bearer "+token)
	return header, nil
}

// secretFromEnv reads the variable that a flag names.
func secretFromEnv(flag, variable string) (string, error) {
	secret := strings.TrimSpace(string(files.Text([]byte(os.Getenv(variable))))) // It is often a file's content.
	switch {
	case secret == "":
		return "", terminal.Usagef("the variable that %s names is empty or not exported; give its name, without a $", flag)
	case strings.ContainsFunc(secret, unicode.IsControl):
		return "", terminal.Usagef("the variable that %s names must hold one line of text", flag)
	}
	return secret, nil
}
