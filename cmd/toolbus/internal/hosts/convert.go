package hosts

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/toolfilter"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A converter turns what a host wrote into an entry.
type converter struct {
	entry
	env     Env
	dialect dialect
	project string
}

var (
	// unsupported are settings without which a server would run wrongly, or with more reach than it had.
	unsupported = []string{"headersHelper", "http_headers_helper", "sandboxEnabled", "authProviderType", "remote"}

	// hostsOwn are settings that the host itself acts on, whatever program its entry runs.
	hostsOwn = []string{
		"timeout", "startup_timeout_sec", "startup_timeout_ms", "tool_timeout_sec", "required", "supports_parallel_tool_calls",
		"trust", "autoApprove", "alwaysAllow", "default_tools_approval_mode", "tools", "alwaysLoad",
		"name", "description", "icon", "source", "version", "gallery", "dev",
	}
)

// convert accounts for every key of an entry. A key that no step takes ends up in c.kept or c.dropped.
func (c *converter) convert(value []byte) {
	s := c.settingsOf("", value)
	transport := s.text("type", "transport", "transportType")
	hasURL := s.peek("httpUrl", "url", "serverUrl") != nil
	switch hasCommand := s.peek("command") != nil; {
	case hasCommand && hasURL:
		c.unusable = "it has both a command and a URL"
	case transport == "ws" || transport == "websocket":
		c.unusable = "Toolbus does not speak WebSocket"
	case hasCommand:
		c.convertCommand(s)
	case hasURL:
		c.convertURL(s)
	}
	if c.spec.Command+c.spec.URL+c.unusable == "" {
		c.unusable = "it has neither a command nor a URL, as when an extension provides it"
	}
	disabled, enabled := s.flag("disabled", false), s.flag("enabled", true)
	c.spec.Disabled = disabled || !enabled
	if c.dialect == configVariables && !s.flag("merge", true) {
		c.needsHost = `its entry in the config has "merge": false`
	}
	c.takeLimits(s)
	s.finish()
}

func (c *converter) convertCommand(s *settings) {
	program := s
	if rawjson.Kind(s.peek("command")) == '{' { // Zed's older shape
		program = c.settingsOf("command.", s.take("command"))
		defer program.finish()
		c.spec.Command = program.text("path")
	} else {
		c.spec.Command = s.text("command")
	}
	c.spec.Args = program.list("args")
	c.spec.Env = program.table("env")
	c.spec.EnvFile = s.text("envFile")
	c.spec.Dir = s.text("cwd")
	if c.host == "cursor" {
		c.spec.splitCommand()
	}
	c.spec = c.spec.mapText(c.translate)
	if c.host == "vscode" {
		c.expandHomeInArgs()
	}
	for element := range rawjson.Elements(s.typed('[', "a list", "env_vars")) {
		if name := cmp.Or(rawjson.String(element), rawjson.String(rawjson.Get(element, "name"))); name != "" {
			c.spec.Env[name] = cmp.Or(c.spec.Env[name], "${"+name+"}")
		}
	}
	if c.dialect == shellVariables && c.env.OS == "windows" {
		for name, text := range c.spec.Env {
			c.spec.Env[name] = percentVariable().ReplaceAllString(text, "$${$1}")
		}
	}
	if c.dialect != configVariables {
		c.anchorPaths()
	}
}

func (c *converter) convertURL(s *settings) {
	c.spec.URL = s.text("httpUrl", "url", "serverUrl")
	c.spec.Headers = s.table("headers", "http_headers")
	if rawjson.Kind(s.peek("oauth", "auth")) == '{' {
		c.convertLogin(c.settingsOf("oauth.", s.take("oauth", "auth")))
	}
	c.spec.OAuth.Scopes = append(c.spec.OAuth.Scopes, s.words("scopes")...)
	c.spec = c.spec.mapText(c.translate)
	for header, name := range s.table("env_http_headers") {
		c.spec.Headers[header] = "${" + name + "}"
	}
	if name := s.text("bearer_token_env_var"); name != "" {
		c.spec.Headers["Authorization"] = "Bearer ${" + name + "}"
	}
}

func (c *converter) convertLogin(s *settings) {
	login := &c.spec.OAuth
	login.ClientID = s.text("clientId", "CLIENT_ID", "client_id")
	login.ClientSecret = s.text("clientSecret", "CLIENT_SECRET", "client_secret")
	login.Scopes = s.words("scopes", "scope")
	if port := s.take("callbackPort", "callback_port"); port != nil {
		var err error
		if login.CallbackPort, err = strconv.Atoi(scalar(port)); err != nil {
			c.unusable = "its oauth.callbackPort must be a number"
		}
	}
	if rawjson.Kind(s.peek("enabled")) == 't' { // Toolbus logs in whenever a server asks.
		s.take("enabled")
	}
	s.finish()
}

// takeLimits notes the tool filters, and the settings that Toolbus cannot stand in for.
func (c *converter) takeLimits(s *settings) {
	for _, key := range s.remaining() {
		value := s.peek(key)
		switch {
		case slices.Contains(unsupported, key):
			if rawjson.Kind(s.take(key)) != 'f' {
				c.limits = append(c.limits, "the setting "+key)
			}
		case rawjson.Kind(value) == '[' && toolfilter.MayHide(key, texts(value)):
			c.filters = append(c.filters, fmt.Sprintf("the tool filter %q: %s", key, rawjson.Canonical(s.take(key))))
		case rawjson.Kind(value) == '[' && toolfilter.IsKey(key): // It hides nothing.
			s.take(key)
		}
	}
}

var (
	commandWord = lazy.Regexp(`(?:"[^"]*"|'[^']*'|\S)+`)
	quotedPart  = lazy.Regexp(`"([^"]*)"|'([^']*)'`)
)

// splitCommand makes arguments of the rest of a command that is a whole command line, and not a path with spaces.
func (s *spec) splitCommand() {
	words := commandWord().FindAllString(s.Command, -1)
	if _, err := os.Stat(s.Command); err == nil || len(words) == 0 {
		return
	}
	for i, word := range words {
		words[i] = quotedPart().ReplaceAllString(word, "$1$2")
	}
	s.Command = words[0]
	s.Args = append(words[1:], s.Args...)
}

// expandHomeInArgs does what VS Code does. To the config, a ~ in an argument is plain text.
func (c *converter) expandHomeInArgs() {
	for i, arg := range c.spec.Args {
		if arg == "~" || strings.HasPrefix(arg, "~/") || strings.HasPrefix(arg, `~\`) {
			c.spec.Args[i] = c.env.Home + arg[1:]
		}
	}
}

var relativeArg = lazy.Regexp(`(^|=)\.\.?[/\\].`)

func isRelative(path string) bool {
	return path != "" && !filepath.IsAbs(path) && strings.IndexAny(path, "/~$") != 0
}

// anchorPaths rewrites relative paths, since in the config they would count from its folder.
// In a project's file they count from the project. In a user's file they count from wherever
// the host starts the entry, which only a wrapped entry can know.
func (c *converter) anchorPaths() {
	s := &c.spec
	if c.project != "" && s.Dir == "" {
		s.Dir = c.project
	}
	for _, setting := range []struct {
		key  string
		path *string
	}{{"cwd", &s.Dir}, {"envFile", &s.EnvFile}} {
		switch path := setting.path; {
		case isRelative(*path) && c.project != "":
			*path = filepath.Join(c.project, *path)
		case isRelative(*path) || strings.Contains(*path, hostWorkspace):
			*path = ""
			c.kept = append(c.kept, setting.key)
			c.needHostsFolder()
		}
	}
	if isRelative(s.Command) && strings.ContainsAny(s.Command, "/"+string(filepath.Separator)) {
		if s.Dir == "" {
			c.needHostsFolder()
		}
		// Not filepath.Join, which would let a leading .. cancel the variable.
		s.Command = cmp.Or(s.Dir, "${workspaceFolder}") + "/" + strings.TrimPrefix(s.Command, "./")
	}
	if s.Dir == "" && slices.ContainsFunc(s.Args, relativeArg().MatchString) {
		c.needHostsFolder()
	}
}

func (c *converter) needHostsFolder() {
	c.needsHost = "it has a path that counts from the folder that " + c.host + " gives it"
}
