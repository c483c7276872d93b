package server

import (
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A PageDef declares the page of an MCP App. Its methods change it and return it.
type PageDef struct {
	draft
	name   string
	html   string
	policy pagePolicy
}

// pagePolicy is the _meta.ui of a page's contents.
type pagePolicy struct {
	CSP         CSP        `json:"csp,omitzero"`
	Permissions mcp.Object `json:"permissions,omitzero"`
	Domain      string     `json:"domain,omitzero"`
	Border      *bool      `json:"prefersBorder,omitzero"`
}

// Page declares an HTML document that a host draws for a tool's result: pass it to [ToolDef.Page].
// Its URI is ui://SERVER/NAME. By default it can load nothing from outside itself, and connect to nothing.
func Page(name, html string) *PageDef {
	d := &PageDef{name: name, html: strings.TrimPrefix(html, "\uFEFF")}
	d.checkName(name)
	switch {
	case strings.Trim(name, ".") == "" && name != "":
		d.mistake("its name needs more than dots, since it ends a URI")
	case !utf8.ValidString(html) || strings.Contains(html, "\x00"):
		d.mistake("its HTML is not UTF-8: save the file in that encoding")
	case !strings.Contains(html, "<"):
		d.mistake("it has no HTML: pass the contents of the file, as //go:embed gives them, and not its path")
	}
	return d
}

// A CSP is the content security policy of a page: the origins that it may reach.
// An origin is written as "https://api.example.com", "wss://example.com:8443" or "https://*.example.com".
type CSP struct {
	Connect   []string `json:"connectDomains,omitempty"`  // for fetch and WebSocket
	Resources []string `json:"resourceDomains,omitempty"` // for scripts, styles, images, fonts and media
	Frames    []string `json:"frameDomains,omitempty"`    // for nested frames
	BaseURIs  []string `json:"baseUriDomains,omitempty"`  // for the base element

	// WebAssembly asks that the page may compile WebAssembly. It is only a proposal for the extension, so hosts may ignore it.
	WebAssembly bool `json:"wasmUnsafeEval,omitzero"`
}

// CSP sets what the page may reach. The host blocks all else.
func (d *PageDef) CSP(csp CSP) *PageDef {
	for _, origin := range slices.Concat(csp.Connect, csp.Resources, csp.Frames, csp.BaseURIs) {
		if !validOrigin(origin) {
			d.mistake(`its CSP has %q, which is no origin: write a scheme and a host with no path, as in "https://api.example.com"`, origin)
		}
	}
	d.policy.CSP = csp
	return d
}

// validOrigin is strict because hosts paste origins into a header, where a space or a semicolon would begin another rule.
func validOrigin(origin string) bool {
	const hostCharacters = "abcdefghijklmnopqrstuvwxyz0123456789-."
	u, err := url.Parse(origin)
	if err != nil || origin != u.Scheme+"://"+u.Host || !slices.Contains([]string{"http", "https", "ws", "wss"}, u.Scheme) {
		return false
	}
	host := strings.ToLower(strings.TrimPrefix(u.Hostname(), "*."))
	return host != "" && strings.Trim(host, hostCharacters) == ""
}

// Permissions are the features of the browser that a page asks for. A host may refuse them.
type Permissions struct {
	Camera         bool
	Microphone     bool
	Geolocation    bool
	ClipboardWrite bool
}

// Permissions sets the features of the browser that the page asks for.
func (d *PageDef) Permissions(wanted Permissions) *PageDef {
	d.policy.Permissions = nil
	ask := func(name string, isWanted bool) {
		if isWanted {
			d.policy.Permissions = d.policy.Permissions.With(name, []byte("{}"))
		}
	}
	ask("camera", wanted.Camera)
	ask("microphone", wanted.Microphone)
	ask("geolocation", wanted.Geolocation)
	ask("clipboardWrite", wanted.ClipboardWrite)
	return d
}

// Border tells hosts whether to put a border and a background round the page. By default each host decides.
func (d *PageDef) Border(wanted bool) *PageDef {
	d.policy.Border = &wanted
	return d
}

// Domain asks for a fixed origin for the page, which an API that checks origins may need. Each host has its own format for it.
func (d *PageDef) Domain(domain string) *PageDef {
	d.policy.Domain = domain
	return d
}

// A page is a PageDef that a server has taken. Equal pages are the same page.
type page struct {
	uri    string
	html   string
	policy string // as JSON
}

func (d *PageDef) compile(serverName string) page {
	return page{
		uri:    mcp.PageScheme + authority(serverName) + "/" + d.name,
		html:   d.html,
		policy: string(rawjson.MustMarshal(d.policy)),
	}
}

// authority returns a server's name in a form that no reader of URIs escapes or normalizes.
func authority(serverName string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '.' || r == '_' {
			return r
		}
		return '-'
	}, strings.ToLower(serverName))
}
