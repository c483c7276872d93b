package hub

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A kind is one way to reach a server.
type kind struct {
	matches func(config.Server) bool
	dial    func(*Hub, config.Server, mcp.DialOptions) (mcp.Conn, error)

	// remote says that every replica reaches the same server, and not each a child of its own.
	remote bool
}

// kinds has every kind of server. An entry is of the first that matches it.
var kinds = []kind{
	{matches: func(s config.Server) bool { return s.URL != "" }, dial: (*Hub).dialURL, remote: true},
	{matches: func(s config.Server) bool { return s.Command != "" }, dial: (*Hub).dialLocal},
	{matches: func(s config.Server) bool { return s.OpenAPI != nil }, dial: (*Hub).dialOpenAPI, remote: true},
}

// kindOf returns the zero kind for an entry that says nothing of where its server is.
func kindOf(s config.Server) kind {
	for _, k := range kinds {
		if k.matches(s) {
			return k
		}
	}
	return kind{}
}

// Dial returns a connection to s with no guard before it, for looking at all that a server really
// offers, as a scan does. Its errors hold no secret, but its results may. The caller closes it.
func (h *Hub) Dial(s config.Server) (mcp.Conn, error) {
	return h.dialExplained(s, h.loggerAmongMany(s))
}

// loggerAmongMany has what a child logs say which one it is.
func (h *Hub) loggerAmongMany(s config.Server) *slog.Logger {
	if kindOf(s).remote {
		return h.options.Logger
	}
	return h.options.Logger.With("server", s.Name)
}

// dialExplained is dial with the entry's own roots, and with errors that may leave the process.
func (h *Hub) dialExplained(s config.Server, logger *slog.Logger) (mcp.Conn, error) {
	if err := h.admit(s); err != nil {
		return nil, h.explain(s, err)
	}
	roots, err := configuredRoots(s)
	if err != nil {
		return nil, h.explain(s, err)
	}
	conn, err := h.dial(s, answerRoots(roots), logger)
	if err != nil {
		return nil, err
	}
	return &explainedConn{conn, h, s}, nil
}

// admit learns the secrets of s, and returns the reason if it cannot be used.
func (h *Hub) admit(s config.Server) error {
	h.options.Secrets.AddServer(s)
	if s.Problem != nil {
		return &SetupError{s.Problem}
	}
	if _, err := url.Parse(s.URL); err != nil {
		return setupErrorf("the URL of %q is malformed; it should look like https://example.com/mcp", s.Name)
	}
	if kindOf(s).dial == nil {
		return setupErrorf(`the server %q needs a "command" to start, or a "url"`, s.Name)
	}
	return nil
}

// dial returns a connection to a server that was admitted. It starts on first use, and never waits for a login.
func (h *Hub) dial(s config.Server, answer mcp.AnswerFunc, logger *slog.Logger) (mcp.Conn, error) {
	overrides := h.options.Overrides
	h.options.Secrets.addHeader(overrides.Header)
	conn, err := kindOf(s).dial(h, s, mcp.DialOptions{
		Protocol: cmp.Or(overrides.Protocol, s.Protocol),
		Limits:   mcp.Limits{MessageBytes: cmp.Or(overrides.MessageMB, s.MessageMB) << 20}.OrDefaults(),
		Answer:   answer,
		Logger:   logger,
		Trace:    h.options.Trace,
	})
	if err != nil {
		return nil, err
	}
	sizeSetting := fmt.Sprintf(`"maxMessageMB" in the config's entry %q`, s.Name)
	if isAdHoc(s) || overrides.MessageMB != 0 {
		sizeSetting = "--max-message-mb"
	}
	return filterTools(&sizeHintConn{limitTime(conn, s), sizeSetting}, s.Tools), nil
}

// isAdHoc reports whether s was given by its URL or command, and is in no config.
func isAdHoc(s config.Server) bool { return s.Name == "" }

// Label returns what to call s in a message: its name or, if it has none, its host or the start of its command.
// That is never the server's own word, and never a secret.
func Label(s config.Server) string {
	if !isAdHoc(s) {
		return safetext.Line(s.Name)
	}
	if u, err := url.Parse(s.URL); err == nil && u.Host != "" {
		return u.Host
	}
	if s.OpenAPI != nil {
		return "the API"
	}
	return commandLabel(s.Command, s.Args)
}

var launchers = []string{"go", "node", "npx", "python", "python3", "uv", "uvx"}

// commandLabel is the start of a command, enough to tell one launcher's servers apart. Keys tend to come later.
func commandLabel(command string, args []string) string {
	words := []string{filepath.Base(command)}
	if slices.Contains(launchers, words[0]) {
		for _, arg := range args {
			words = append(words, arg)
			if !strings.HasPrefix(arg, "-") && arg != "run" {
				break
			}
		}
	}
	return safetext.Line(strings.Join(words, " "))
}
