package exchange

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

// Credentials are what a user has for an API. The document's security schemes say where each goes.
type Credentials struct {
	// Token is a bearer or OAuth token, or the key of an operation that takes one key and no token.
	Token string

	Username, Password string

	// Keys are by the name of a security scheme, or of a parameter where the document has no scheme for it.
	Keys map[string]string

	// Header is sent with every request, and wins over all else.
	Header http.Header
}

// Supplies reports whether a parameter is a credential or a configured header, and so is no argument.
func (c Credentials) Supplies(doc *spec.Document, p spec.Parameter) bool {
	if p.In == spec.InPath {
		return false
	}
	if p.In == spec.InHeader && (isAuthorization(p.Name) || c.hasHeader(p.Name)) || c.keyFor(doc, p) != "" {
		return true
	}
	for _, s := range doc.Schemes {
		if isKeyOf(s, p) || isBearer(s) && isTokenParameter(p) {
			return true
		}
	}
	return false
}

// isTokenParameter finds a parameter that repeats a bearer token. A "token" may as well be a page's or an invitation's.
func isTokenParameter(p spec.Parameter) bool {
	if p.Name != "token" {
		return p.In == spec.InQuery && (p.Name == "access_token" || p.Name == "oauth_token")
	}
	about := strings.ToLower(p.Description)
	return p.In == spec.InHeader || strings.Contains(about, "authentication token") || strings.Contains(about, "access token")
}

func isKeyOf(s spec.SecurityScheme, p spec.Parameter) bool {
	return s.Type == "apiKey" && s.In == p.In && (s.Name == p.Name || p.In == spec.InHeader && strings.EqualFold(s.Name, p.Name))
}

func isBearer(s spec.SecurityScheme) bool {
	return s.Type == "oauth2" || s.Type == "openIdConnect" || s.Type == "http" && s.Scheme == "bearer"
}

func isAuthorization(header string) bool { return strings.EqualFold(header, "Authorization") }

func (c Credentials) hasHeader(name string) bool {
	for own := range c.Header {
		if strings.EqualFold(own, name) {
			return true
		}
	}
	return false
}

// keyFor returns the key that belongs in a parameter, or "".
func (c Credentials) keyFor(doc *spec.Document, p spec.Parameter) string {
	for name, key := range c.Keys {
		if s, isScheme := doc.Schemes[name]; isKeyOf(s, p) || !isScheme && name == p.Name && p.In != spec.InPath {
			return key
		}
	}
	return ""
}

// AuthorizeDownload puts into the request for a document the credentials that need no security scheme to place them.
func (c Credentials) AuthorizeDownload(req *http.Request) {
	c.authorize(new(spec.Document), new(spec.Operation), req)
}

// authorize puts the credentials into a request. To do so twice changes nothing.
func (c Credentials) authorize(doc *spec.Document, op *spec.Operation, req *http.Request) {
	if c.Token != "" || c.Username != "" || c.Password != "" || len(c.Keys) > 0 {
		c.meetSecurity(doc, op, req)
	}
	if len(c.Keys) > 0 {
		for _, p := range op.Parameters {
			isMet := p.In == spec.InHeader && isAuthorization(p.Name) && req.Header.Get(p.Name) != ""
			if key := c.keyFor(doc, p); key != "" && !isMet {
				place(req, p.In, p.Name, key)
			}
		}
	}
	for name, values := range c.Header {
		switch name = http.CanonicalHeaderKey(name); name {
		case "Host":
			req.Host = strings.Join(values, "")
		case "Cookie":
			for pair := range strings.SplitSeq(strings.Join(values, ";"), ";") {
				if name, value, ok := strings.Cut(strings.TrimSpace(pair), "="); ok {
					place(req, spec.InCookie, name, value)
				}
			}
		default:
			req.Header[name] = slices.Clip(values)
		}
	}
}

// meetSecurity sends the first of the operation's requirements that the credentials meet in full.
func (c Credentials) meetSecurity(doc *spec.Document, op *spec.Operation, req *http.Request) {
	// Some generators mark every operation as public, and then the mark says nothing.
	if op.IsPublic && slices.ContainsFunc(doc.Operations, func(other *spec.Operation) bool { return !other.IsPublic }) {
		return
	}
	ways := waysOf(doc, op)
	for _, way := range ways {
		if c.meets(doc, way) {
			c.send(doc, way, req)
			return
		}
	}
	isOpen := len(doc.Schemes) > 0 && !slices.ContainsFunc(ways, func(way spec.Requirement) bool { return len(way) > 0 })
	if isOpen {
		return
	}

	// The rest of a requirement may come from the transport, and documents leave out ways that work.
	for _, way := range ways {
		c.send(doc, way, req)
	}
	if s, ok := onlyKey(doc, ways); ok && c.Token != "" && len(c.Keys) == 0 {
		place(req, s.In, s.Name, c.Token)
	} else if value := cmp.Or(withScheme("Bearer", c.Token), c.basic()); value != "" {
		req.Header.Set("Authorization", value)
	}
}

// waysOf returns an operation's requirements. If the document has schemes and uses them nowhere, each is one.
func waysOf(doc *spec.Document, op *spec.Operation) []spec.Requirement {
	ways := op.Security
	hasSecurity := func(op *spec.Operation) bool { return len(op.Security) > 0 }
	if len(ways) == 0 && len(doc.Schemes) > 0 && !slices.ContainsFunc(doc.Operations, hasSecurity) {
		for _, name := range slices.Sorted(maps.Keys(doc.Schemes)) {
			ways = append(ways, spec.Requirement{name: nil})
		}
	}
	return ways
}

// onlyKey returns the API key that the ways name, if they name no other, and it is no Authorization header.
func onlyKey(doc *spec.Document, ways []spec.Requirement) (only spec.SecurityScheme, ok bool) {
	for _, way := range ways {
		for name := range way {
			s := doc.Schemes[name]
			if isBearer(s) || s.Type == "apiKey" && (isAuthorization(s.Name) || ok && s.Name != only.Name) {
				return only, false
			}
			if s.Type == "apiKey" {
				only, ok = s, true
			}
		}
	}
	return only, ok
}

func (c Credentials) meets(doc *spec.Document, way spec.Requirement) bool {
	hasAny := false
	for name := range way {
		s := doc.Schemes[name]
		switch {
		case c.valueFor(name, s) != "":
			hasAny = true
		case s.Type == "mutualTLS", s.In == spec.InHeader && c.hasHeader(s.Name):
		default:
			return false
		}
	}
	return hasAny
}

func (c Credentials) send(doc *spec.Document, way spec.Requirement, req *http.Request) {
	for name := range way {
		s := doc.Schemes[name]
		switch value := c.valueFor(name, s); {
		case value == "":
		case s.Type == "apiKey":
			place(req, s.In, s.Name, value)
		default:
			req.Header.Set("Authorization", value)
		}
	}
}

// valueFor returns what is sent for a scheme: a key, or an Authorization header. It is "" if there is nothing.
func (c Credentials) valueFor(name string, s spec.SecurityScheme) string {
	key := c.Keys[name]
	switch {
	case s.Type == "apiKey":
		return key
	case isBearer(s):
		return withScheme("Bearer", cmp.Or(key, c.Token))
	case s.Type != "http" || s.Scheme == "":
		return ""
	case s.Scheme != "basic":
		return withScheme(strings.ToUpper(s.Scheme[:1])+s.Scheme[1:], cmp.Or(key, c.Token))
	case key != "":
		user, password, _ := strings.Cut(key, ":")
		return Credentials{Username: user, Password: password}.basic()
	}
	return c.basic()
}

// withScheme makes an Authorization header of a token, unless it has a scheme already, as "Bot abc" does.
func withScheme(scheme, token string) string {
	if token = strings.TrimSpace(token); token == "" || strings.Contains(token, " ") {
		return token
	}
	return scheme + " " + token
}

func (c Credentials) basic() string {
	if c.Username == "" && c.Password == "" {
		return ""
	}
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(c.Username+":"+c.Password))
}

// place puts a key into a request, in place of any value that an argument gave the same name.
func place(req *http.Request, in spec.Location, name, key string) {
	key = strings.TrimSpace(key) // One that was read from a file ends in a newline.
	switch in {
	case spec.InHeader:
		req.Header.Set(name, key)
	case spec.InQuery:
		others := withoutPairs(req.URL.RawQuery, func(other, _ string) bool { return other == name })
		req.URL.RawQuery = strings.TrimPrefix(others+"&"+url.QueryEscape(name)+"="+url.QueryEscape(key), "&")
	case spec.InCookie:
		var pairs []string
		for pair := range strings.SplitSeq(strings.Join(req.Header["Cookie"], ";"), ";") {
			if pair = strings.TrimSpace(pair); pair != "" && !strings.HasPrefix(pair, name+"=") {
				pairs = append(pairs, pair)
			}
		}
		req.Header.Set("Cookie", strings.Join(append(pairs, name+"="+key), "; "))
	}
}
