package config

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/internal/access"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const minTokenLength = 16

var (
	authKeys = keySet{
		own:    []string{"issuer", "resource", "audience", "scopes", "groupsClaim", "clientId", "clientSecret", "encryptionKey", "tokens"},
		closed: true,
	}
	tokenKeys   = keySet{own: []string{"token", "groups", "scopes"}, closed: true}
	profileKeys = keySet{own: []string{"tools", "callers", "groups", "scopes"}, closed: true}
)

// Auth says who may call the gateway over HTTP.
type Auth struct {
	Issuer      string   // the authorization server whose tokens are accepted; empty if only Tokens are
	Resource    string   // the URL at which clients reach the gateway
	Audience    string   // the audience that a token must have, if that is not Resource
	Scopes      []string // the scopes that a token must have
	GroupsClaim string   // the claim that lists a caller's groups

	// The gateway's own client at the issuer.
	ClientID     string
	ClientSecret string

	EncryptionKey string // encrypts the logins that the gateway keeps for its callers
	Tokens        []Token

	// Problem, if not nil, is what this machine lacks to serve HTTP. Other uses of the config go on.
	Problem error
}

// A Token is a static bearer token, and the caller that it stands for.
type Token struct {
	Name, Secret   string
	Groups, Scopes []string

	// Problem, if not nil, says why the token lets nobody in.
	Problem error
}

// Secrets returns the values that must reach no log, error or result. A may be nil.
func (a *Auth) Secrets() []string {
	if a == nil {
		return nil
	}
	secrets := []string{a.ClientSecret, a.EncryptionKey}
	for _, t := range a.Tokens {
		if t.Problem == nil {
			secrets = append(secrets, t.Secret)
		}
	}
	return secrets
}

// An Audience is whom a profile admits: anyone who matches one of its patterns.
type Audience struct{ Callers, Groups, Scopes []string }

// Admits reports whether c is one of them.
func (a Audience) Admits(c mcp.Caller) bool {
	return slices.ContainsFunc(a.Callers, func(name string) bool { return access.MatchesCaller(c, name, "", "") }) ||
		slices.ContainsFunc(a.Groups, func(group string) bool { return access.MatchesCaller(c, "", group, "") }) ||
		slices.ContainsFunc(a.Scopes, func(scope string) bool { return access.MatchesCaller(c, "", "", scope) })
}

// PerCaller says how each of the gateway's callers gets credentials for a server. The zero value means that they share them.
type PerCaller struct {
	Mode     string // "exchange" or "login"
	Audience string // what to ask for in an exchange
	Client   OAuth  // the client that exchanges tokens, or that callers log in with
}

func (l *loader) readAuth(root member) {
	if root.kind() == 'n' {
		return
	}
	before := len(l.faults)
	e := &entry{loader: l}
	a := &Auth{GroupsClaim: "groups"}
	texts := map[string]*string{
		"issuer": &a.Issuer, "resource": &a.Resource, "audience": &a.Audience, "groupsClaim": &a.GroupsClaim,
		"clientId": &a.ClientID, "clientSecret": &a.ClientSecret, "encryptionKey": &a.EncryptionKey,
	}
	for _, m := range l.known(l.object(root), authKeys) {
		switch m.key {
		case "scopes":
			a.Scopes = l.scopes(m)
		case "tokens":
			for _, token := range l.object(m) {
				a.Tokens = append(a.Tokens, l.readToken(token, a.Tokens))
			}
		default:
			*texts[m.key] = strings.TrimSpace(e.expand(m, l.filled(m)))
			if *texts[m.key] == "" {
				e.problem(m, "%q is empty; set its variable", m.key)
			}
		}
	}
	switch {
	case len(l.faults) > before:
	case !root.has("issuer", "tokens"):
		l.fail(root, `"auth" needs an "issuer" or "tokens", as in {"tokens": {"ci": {"token": "${CI_TOKEN}"}}}`)
	case root.has("issuer") && !root.has("resource"):
		l.fail(root, `an "issuer" needs a "resource": the URL at which clients reach the gateway, such as "https://tools.example/mcp"`)
	}
	a.Problem = e.server.Problem
	l.Auth = a
}

func (l *loader) readToken(root member, others []Token) Token {
	before := len(l.faults)
	e := &entry{loader: l}
	t := Token{Name: root.key}
	for _, m := range l.known(l.object(root), tokenKeys) {
		switch m.key {
		case "token":
			text := l.text(m)
			if !strings.HasPrefix(text, "${") && m.kind() == '"' {
				l.fail(m, `a token does not belong in this file; put it in a variable, and write "${NAME}"`)
			}
			t.Secret = strings.TrimSpace(e.expand(m, text))
		case "groups":
			t.Groups = l.words(m)
		case "scopes":
			t.Scopes = l.scopes(m)
		}
	}
	if len(l.faults) == before && (!root.has("token") || t.Name == "") {
		l.fail(root, `a token needs a name and a "token", as in "ci": {"token": "${CI_TOKEN}"}`)
	}
	if len(t.Secret) < minTokenLength || strings.ContainsFunc(t.Secret, func(r rune) bool { return r <= ' ' || r > '~' }) {
		e.problem(root, "a token needs %d or more ASCII characters and no spaces; 'openssl rand -hex 32' makes one", minTokenLength)
	}
	i := slices.IndexFunc(others, func(other Token) bool { return other.Secret == t.Secret })
	t.Problem = e.server.Problem
	if t.Problem == nil && i >= 0 {
		t.Problem = errors.New(l.at(root, "%q and %q have the same token; give each its own", others[i].Name, t.Name))
		others[i].Problem = t.Problem
	}
	return t
}

// reserveTokenNames makes a token's name mean that token alone wherever it grants something,
// since a user of the issuer may have the same name. Denials and rate limits hold for both.
func (l *loader) reserveTokenNames() {
	if l.Auth == nil || l.Auth.Issuer == "" {
		return
	}
	reserve := func(pattern string) string {
		if slices.ContainsFunc(l.Auth.Tokens, func(t Token) bool { return t.Name == pattern }) {
			return "#" + pattern
		}
		return pattern
	}
	for i, rule := range l.Rules {
		if rule.Action != guard.Deny { // Asking grants too, ahead of a rule that denies.
			l.Rules[i].Caller = reserve(rule.Caller)
		}
	}
	for _, audience := range l.Audiences {
		for i, pattern := range audience.Callers {
			audience.Callers[i] = reserve(pattern)
		}
	}
}

// filled returns a string that must not be empty, since as a pattern that would match everyone.
func (l *loader) filled(m member) string {
	if m.kind() == '"' && !m.isSet() {
		l.fail(m, "%q has an empty string; fill it in, or remove it", m.key)
	}
	return l.text(m)
}

func (l *loader) words(list member) (words []string) {
	for _, m := range l.list(list) {
		words = append(words, l.filled(m))
	}
	return words
}

func (l *loader) scopes(list member) []string {
	before, scopes := len(l.faults), l.words(list)
	if err := access.CheckScopes(scopes); err != nil && len(l.faults) == before {
		l.fail(list, "%v", err)
	}
	return scopes
}

// readSelectingProfile reads the form of a profile that can say whom it admits.
func (l *loader) readSelectingProfile(root member) {
	before := len(l.faults)
	var admitted Audience
	lists := map[string]*[]string{"callers": &admitted.Callers, "groups": &admitted.Groups, "scopes": &admitted.Scopes}
	for _, m := range l.known(l.object(root), profileKeys) {
		if m.key == "tools" {
			l.Profiles[root.key] = l.patterns(m, "profile "+strconv.Quote(root.key))
		} else {
			*lists[m.key] = l.words(m)
		}
	}
	switch {
	case len(l.faults) > before:
	case !root.has("tools"):
		l.fail(root, `the profile %q needs "tools", as in {"tools": ["ops__*"], "groups": ["oncall"]}`, root.key)
	case !root.has("callers", "groups", "scopes"):
	case l.Auth == nil:
		l.fail(root, `the profile %q selects callers, and nothing tells them apart; add "auth" at the top level`, root.key)
	default:
		if l.Audiences == nil {
			l.Audiences = map[string]Audience{}
		}
		l.Audiences[root.key] = admitted
	}
}

// finishPerCaller holds a server's "perCaller" against its other settings and the gateway's.
func (e *entry) finishPerCaller(root member) {
	s, p := &e.server, &e.server.PerCaller
	if p.Audience != "" && p.Mode != "exchange" {
		e.warn(root, `"audience" has no effect without "perCaller": "exchange"; remove it`)
	}
	if p.Mode == "" {
		*p = PerCaller{}
		return
	}
	if s.OAuth != nil {
		p.Client = *s.OAuth
	}
	u, _ := url.Parse(s.URL)
	refuse := func(text string) { e.fail(root, "the server %q has \"perCaller\", %s", s.Name, text) }
	switch a := e.Auth; {
	case e.address.key == "command", e.address.key == "openapi":
		refuse(`which is for a server with a "url"; remove it`)
	case s.Header.Get("Authorization") != "" || u != nil && u.User != nil:
		refuse("and also a password or an Authorization header that all would share; keep one")
	case a == nil:
		refuse(`and nothing tells callers apart; add "auth" at the top level`)
	case a.Problem != nil:
	case p.Mode == "login" && a.Resource == "":
		refuse(`so browsers must reach the gateway; set "resource" in "auth" to its URL`)
	case p.Mode == "login" && a.Issuer != "" && a.ClientID == "":
		refuse(`so the gateway must ask the issuer who opens a link; set "clientId" in "auth"`)
	case p.Mode == "login":
	case a.Issuer == "" || cmp.Or(p.Client.Issuer, a.Issuer) != a.Issuer:
		refuse(`and tokens are exchanged only at the "issuer" in "auth"; set that, and no other`)
	case p.Client.ClientID == "" && a.ClientID == "":
		refuse(`and an exchange needs a client at the issuer; set "clientId" in "auth"`)
	case p.Client.ClientID == "":
		p.Client.ClientID, p.Client.ClientSecret = a.ClientID, a.ClientSecret
	}
	if p.Mode == "exchange" && e.Auth != nil {
		p.Client.Issuer = e.Auth.Issuer
	}
}
