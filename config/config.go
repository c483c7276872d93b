package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/internal/child"
	"github.com/toolbus-mcp/toolbus/internal/files"
)

const (
	version  = 1
	maxBytes = 4 << 20
)

// MaxMessageMB is the highest value that [Server.MessageMB] may have.
const MaxMessageMB = 1024

// A Config is the content of a config file. Get one from [Load] or [Parse].
type Config struct {
	Path    string   // the file's absolute path
	Servers []Server // in the file's order, disabled ones too

	// Profiles holds the patterns for SERVER__NAME of each profile, by the profile's name.
	Profiles map[string][]string

	// Audiences says who may use a profile, by its name. Only profiles that select callers have an entry.
	Audiences map[string]Audience

	Auth    *Auth         // nil if the file has no "auth"
	Rules   []guard.Rule  // in the file's order
	Limits  []guard.Limit // the file's "rateLimits"
	Audit   Audit
	Search  Search
	Scripts Scripts
	Redis   Redis
	Metrics string // the address at which to offer metrics and health; empty for none
	Model   string // the default model for chat, as PROVIDER/NAME

	// FormerCredentials are values that do not count as credentials, but that
	// older lock files hold in redacted form. Pins need them to match those.
	FormerCredentials []string

	// Warnings describe settings that have no effect and may be mistakes. Each starts with the file and line.
	Warnings []string

	// Unenforced names the protections that the file asks for and Toolbus lacks.
	// A config that has any must not be served.
	Unenforced []string
}

// A Server is one configured server, with variables expanded and paths made absolute.
// It has one of Command, URL and OpenAPI.
type Server struct {
	Name string

	// A server that runs as a child process, and speaks over stdio.
	Command string
	Args    []string
	Env     []string // KEY=VALUE from "env" and "envFile", sorted
	Unset   []string // the variables that it must not inherit
	Dir     string   // the folder that it starts in
	Shared  bool     // all callers use one process
	Watch   bool     // it is restarted when its program changes on disk

	// Unshared is "shared": false, which no preset overrides. It does not change what the server lists, and is not in its Key.
	Unshared bool

	// PrivateWorkspace, if not empty, is a folder that the settings refer to. It must be made before the server starts.
	PrivateWorkspace string

	// A server that is reached over HTTP.
	URL       string
	Header    http.Header
	OAuth     *OAuth // nil if the entry has no "oauth"
	PerCaller PerCaller

	// OpenAPI, if not nil, is an HTTP API that is served as tools. Header and OAuth apply to it too.
	OpenAPI *OpenAPI

	Protocol  string   // the revision of MCP to speak; empty to negotiate one
	MessageMB int      // the limit on each of its messages; zero for the default
	Roots     []string // the folders to offer it as roots
	Tools     ToolFilter
	Disabled  bool

	// Idle is how long its process or session may go unused before it is stopped. It is zero for the default, or [IdleNever].
	Idle time.Duration

	// Timeout is how long one call may take. It is zero if the entry sets none.
	Timeout time.Duration

	// WrappedOnly keeps the server out of the gateway, so that it is reached only by its own name. It is "merge": false.
	WrappedOnly bool

	ReadOnly bool             // only tools that change nothing are offered
	Unpinned bool             // its definitions may change without approval
	Labels   []guard.Labeling // the file's own, in its order; package presets adds the built-in ones
	Sandbox  *Sandbox         // nil for none

	// Overrides rename its tools, and fix or hide their arguments. Tools already counts their new names.
	Overrides guard.Overrides

	// Problem, if not nil, says why the server cannot be used, and the cure. It holds no secret.
	Problem error

	// Secrets are values that must reach no log or error.
	Secrets []string

	// Credentials are those of the Secrets that no result may hold either.
	Credentials Credentials

	// Ordinary values are words and paths. Those among the Secrets stay out of logs, but a server's own error may show them.
	Ordinary []string
}

// OAuth holds the settings for logging in to a server. All are optional.
type OAuth struct {
	ClientID     string // of a client that is already registered
	ClientSecret string
	Scopes       []string
	Issuer       string // the authorization server that the client is registered with

	CallbackPort uint16 // the browser comes back to http://localhost:PORT/callback
	AssumePKCE   bool   // the issuer supports PKCE with S256, though its metadata does not say so

	// Params are added to the address of the login page. An empty value takes a parameter out.
	Params map[string]string
}

// Key returns a digest that differs whenever anything that decides how s is reached, or what it shows, differs.
func (s Server) Key() string {
	var oauth string
	if s.OAuth != nil {
		oauth = fmt.Sprintf("%#v", *s.OAuth)
	}
	text := fmt.Appendf(nil, "%q %v", []any{
		s.Command, s.Args, s.Env, s.Dir, s.URL, s.Header, oauth, s.Protocol, s.Roots, s.Tools, fmt.Sprint(s.Problem),
	}, []any{s.Shared, s.Disabled, s.ReadOnly, s.Unpinned})
	for _, l := range s.Labels {
		text = fmt.Appendf(text, "label %q %d %#v", l.Pattern, l.Labels, l.Route) // Inside l, the route would be printed as an address.
	}
	if s.PerCaller.Mode != "" {
		text = fmt.Appendf(text, "%#v", s.PerCaller)
	}
	if s.OpenAPI != nil {
		text = fmt.Appendf(text, "%#v", *s.OpenAPI)
	}
	if s.Idle != 0 || s.Watch {
		text = fmt.Appendf(text, "idle %v watch %t", s.Idle, s.Watch)
	}
	if s.Unset != nil {
		text = fmt.Appendf(text, "unset %q", s.Unset)
	}
	for _, account := range s.inheritedAccounts() {
		text = fmt.Appendf(text, "%q", account)
	}
	if len(s.Overrides) > 0 {
		text = fmt.Appendf(text, "overrides %q", s.Overrides)
	}
	if s.MessageMB != 0 {
		text = fmt.Appendf(text, "%d MB", s.MessageMB)
	}
	if box := s.Sandbox; box != nil {
		text = fmt.Appendf(text, "%q %q %t %q", box.Read, box.Write, box.Network, box.EnvFiles)
	}
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

// inheritedAccounts returns the sorted NAME=VALUE pairs that choose an account for s, and so perhaps what it lists.
func (s Server) inheritedAccounts() (pairs []string) {
	if s.Command == "" {
		return nil
	}
	for _, setting := range child.Inherited(s.Env) {
		if child.ChoosesAccount(setting.Name) {
			pairs = append(pairs, setting.Name+"="+setting.Value)
		}
	}
	slices.Sort(pairs)
	return pairs
}

// Unsets reports whether the entry keeps s from inheriting a variable, in any letter case.
func (s Server) Unsets(name string) bool {
	return slices.ContainsFunc(s.Unset, func(unset string) bool { return strings.EqualFold(unset, name) })
}

// Server returns the server of that name.
func (c *Config) Server(name string) (Server, bool) {
	if i := slices.IndexFunc(c.Servers, func(s Server) bool { return s.Name == name }); i >= 0 {
		return c.Servers[i], true
	}
	return Server{}, false
}

// Names returns the names of the servers, in the file's order.
func (c *Config) Names() (names []string) {
	for _, s := range c.Servers {
		names = append(names, s.Name)
	}
	return names
}

// Path returns the absolute path of the config: path if it is not empty, else toolbus.json in Toolbus's own folder.
// A file in the working folder is never taken unasked, since a config starts programs.
// On Windows, a path into the folder that Toolbus had in AppData gives the same file in its present folder.
func Path(path string) (string, error) {
	if path == "" {
		return files.HomePath("toolbus.json")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return files.Current(path)
}

// Load reads the config at path, and fills in its variables from the environment. It starts nothing and writes nothing.
//
// The error lists up to ten mistakes, each with its line and its cure. For a missing file it wraps [os.ErrNotExist].
func Load(path string) (*Config, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse is like [Load], but takes the file's content. The file need not exist: path is
// named in errors, and relative paths in the config count from its folder.
func Parse(path string, data []byte) (*Config, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	l := &loader{Config: &Config{Path: path, Profiles: map[string][]string{}, Search: Search{Mode: gateway.SearchAuto}}}
	l.inOwnFolder = isInOwnFolder(filepath.Dir(path))
	if root, ok := l.parse(data); ok {
		l.readRoot(root)
		l.protectEnvFiles()
	}
	if len(l.faults) > 0 {
		return nil, errors.Join(l.faults...)
	}
	return l.Config, nil
}

// readFile reads one byte more than is allowed, so that decodeText refuses a larger file.
func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxBytes+1))
}
