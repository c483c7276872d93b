package config

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/toolbus-mcp/toolbus/internal/access"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
)

func (e *entry) readURL(m member) {
	e.setAddress(m)
	e.server.URL = e.webURL(m, "https://example.com/mcp")
}

// webURL returns the URL in m, and notes the secrets in it.
func (e *entry) webURL(m member, example string) string {
	address := strings.TrimSpace(e.expand(m, e.text(m)))
	e.hideURL(address)
	e.noteCredentials("url", address)
	if !isWebURL(address) {
		e.problem(m, "%q is not an http or https URL; it should look like %s", m.key, example)
	}
	return address
}

func isWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

func (e *entry) readHeaders(headers member) {
	e.server.Header = http.Header{}
	for _, m := range e.object(headers) {
		switch {
		case !safetext.IsHeaderName(m.key):
			e.fail(m, `a name in "headers" is not valid in HTTP; write "Name": "VALUE"`)
		case e.server.Header.Values(m.key) != nil:
			e.fail(m, "the header %q is given twice, as letter case does not count; remove one", m.key)
		case m.kind() != 'n':
			value := strings.TrimSpace(e.setting(m))
			if strings.ContainsFunc(value, unicode.IsControl) {
				e.problem(m, "the header %q has a line break or another control character; make it one line of text", m.key)
			}
			e.server.Header.Set(m.key, value)
			_, credentials, _ := strings.Cut(value, " ")
			e.hide(value, credentials)
			e.noteCredentials(m.key, value)
		}
	}
}

func (e *entry) readOAuth(root member) {
	if e.server.OAuth != nil {
		e.fail(root, `"oauth" and "auth" mean the same; keep one`)
	}
	o := &OAuth{}
	for _, m := range e.known(e.object(root), oauthKeys) {
		switch m.key {
		case "clientId", "CLIENT_ID":
			o.ClientID = e.expand(m, e.text(m))
		case "clientSecret", "CLIENT_SECRET":
			o.ClientSecret = e.expand(m, e.text(m))
			e.hide(o.ClientSecret)
			e.noteCredentials("clientSecret", o.ClientSecret)
		case "issuer":
			o.Issuer = e.expand(m, e.text(m))
		case "authorizationUrl", "tokenUrl":
			e.loginAddresses = append(e.loginAddresses, m)
		case "callbackPort":
			o.CallbackPort = e.port(m)
		case "assumePKCE":
			o.AssumePKCE = e.flag(m)
		case "params":
			o.Params = e.loginParams(m)
		case "scopes":
			scopes := []member{m}
			if m.kind() != '"' {
				scopes = e.list(m)
			}
			for _, scope := range scopes {
				o.Scopes = append(o.Scopes, strings.Fields(e.expand(scope, e.text(scope)))...)
			}
		}
	}
	e.server.OAuth = o
}

func (e *entry) port(m member) uint16 {
	if m.kind() == '0' {
		if port, err := strconv.ParseUint(e.scalar(m), 10, 16); err == nil && port > 0 {
			return uint16(port)
		}
	}
	e.fail(m, "%q must be a number from 1 to 65535, without quotes", m.key)
	return 0
}

func (e *entry) loginParams(root member) map[string]string {
	params := map[string]string{}
	for _, m := range e.object(root) {
		if err := access.CheckLoginParam(m.key); err != nil {
			e.fail(m, `in "params", %v`, err)
		}
		if m.kind() == 'n' {
			params[m.key] = ""
		} else {
			params[m.key] = e.expand(m, e.scalar(m))
		}
	}
	return params
}
