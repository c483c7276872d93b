// Package identity decides who may call an HTTP endpoint, by the "auth" of a config that may change while it serves.
package identity

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"sync"

	"github.com/toolbus-mcp/toolbus/auth"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
)

// A Gate checks the callers of an HTTP endpoint. Its fields are set before it is opened. One goroutine at a time changes it.
type Gate struct {
	Broker *auth.Broker // for callers' own logins to servers
	Logger *slog.Logger
	Report func(format string, args ...any) // tells the operator

	mu     sync.RWMutex
	policy *Policy
}

// A Policy is one version of "auth", at work.
type Policy struct {
	settings  config.Auth
	protected *mcphttp.Server         // holds what auth.Protect sets
	passes    map[string]*pass        // by the name of a token; the issuer's is under ""
	tenures   map[party]chan struct{} // each is closed when its party is no longer let in
}

// A party is a named token, or all the callers of an issuer.
type party struct{ issuer, token string }

// A pass lasts as long as the settings that let some callers in.
type pass struct {
	terms  any
	life   context.Context
	revoke context.CancelFunc
}

// Open lets in those whom c's "auth" names.
func (g *Gate) Open(c *config.Config) error {
	policy, err := g.Prepare(c)
	if err != nil {
		return err
	}
	if policy.protected.Authorize == nil {
		return fmt.Errorf(`"auth" in %s lets nobody in; give it an issuer, or a token that can be used`, c.Path)
	}
	g.policy = policy
	return nil
}

// Protect puts the Gate, which must be open, before an endpoint.
func (g *Gate) Protect(endpoint *mcphttp.Server) {
	endpoint.AllowedHosts = append(endpoint.AllowedHosts, g.current().protected.AllowedHosts...)
	endpoint.Authorize = g.authorize
	endpoint.Challenge = g.challenge
	endpoint.WellKnown = http.HandlerFunc(g.wellKnown)
}

// Prepare returns the Policy of c, for [Gate.Change]. Nothing changes yet.
func (g *Gate) Prepare(c *config.Config) (*Policy, error) {
	policy := &Policy{protected: &mcphttp.Server{Logger: g.Logger}, passes: map[string]*pass{}, tenures: map[party]chan struct{}{}}
	if c.Auth != nil {
		policy.settings = *c.Auth
	}
	s := policy.settings
	if s.Problem != nil {
		return nil, s.Problem
	}
	grant := func(name string, terms any) {
		if old := g.current(); old != nil && old.passes[name] != nil && reflect.DeepEqual(old.passes[name].terms, terms) {
			policy.passes[name] = old.passes[name]
			return
		}
		life, revoke := context.WithCancel(context.Background())
		policy.passes[name] = &pass{terms, life, revoke}
	}
	admit := func(p party) {
		policy.tenures[p] = make(chan struct{})
		if old := g.current(); old != nil && old.tenures[p] != nil {
			policy.tenures[p] = old.tenures[p]
		}
	}
	checks := auth.Guard{
		Resource: s.Resource, Issuer: s.Issuer, Audience: s.Audience, Scopes: s.Scopes, GroupsClaim: s.GroupsClaim,
		ClientID: s.ClientID, ClientSecret: s.ClientSecret, Tokens: map[string]mcp.Caller{},
	}
	if slices.ContainsFunc(c.Servers, func(s config.Server) bool { return s.PerCaller.Mode != "" }) {
		checks.Broker = g.Broker
	}
	if s.Issuer != "" {
		admit(party{issuer: s.Issuer})
		grant("", []any{s.Issuer, s.Resource, s.Audience, s.Scopes, s.GroupsClaim})
	}
	for _, t := range s.Tokens {
		if t.Problem != nil {
			g.Report("warning: the token %q is not accepted: %v", t.Name, t.Problem)
			continue
		}
		// The operator made this token for this endpoint, so it has the scopes that the endpoint itself needs.
		checks.Tokens[t.Secret] = mcp.Caller{Subject: t.Name, Groups: t.Groups, Scopes: slices.Concat(s.Scopes, t.Scopes)}
		admit(party{token: t.Name})
		grant(t.Name, []any{t, s.Scopes})
	}
	if len(policy.passes) == 0 {
		return policy, nil
	}
	for _, name := range slices.Sorted(maps.Keys(c.Profiles)) {
		if _, selects := c.Audiences[name]; !selects && len(c.Audiences) > 0 {
			g.Report(`warning: other profiles select callers, so %q admits nobody over HTTP; "callers": ["*"] would admit all`, name)
		}
	}
	return policy, auth.Protect(policy.protected, checks)
}

// Change puts policy in force and ends the requests of those whose terms have changed. It runs
// apply before it lets anyone in, so that no caller of one config meets the profiles of another.
func (g *Gate) Change(policy *Policy, apply func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	old := g.policy
	g.policy = policy
	for name, p := range old.passes {
		if policy.passes[name] != p {
			p.revoke()
		}
	}
	for p, tenure := range old.tenures {
		if policy.tenures[p] != tenure {
			close(tenure)
		}
	}
	apply()
	if len(policy.passes) == 0 {
		g.Report(`warning: nobody is let in now, since "auth" has no issuer and no token`)
	} else if !slices.Equal(policy.protected.AllowedHosts, old.protected.AllowedHosts) || policy.settings.EncryptionKey != old.settings.EncryptionKey {
		g.Report(`warning: a new host in "resource", or a new "encryptionKey", applies at the next start`)
	}
}

// Revoked returns a channel that is closed once a caller is no longer let in. A new secret or new groups for a token do not count.
func (g *Gate) Revoked(caller mcp.Caller) <-chan struct{} {
	if caller.ID() == "" { // The program itself, which passes no gate.
		return nil
	}
	policy := g.current()
	p := party{token: caller.Subject}
	if caller.Issuer != "" {
		p = party{issuer: policy.settings.Issuer}
	}
	tenure := policy.tenures[p]
	if tenure == nil {
		tenure = make(chan struct{})
		close(tenure)
	}
	return tenure
}

func (g *Gate) current() *Policy {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.policy
}

func (g *Gate) authorize(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		policy := g.current()
		if policy.protected.Authorize == nil {
			w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
			http.Error(w, "this gateway accepts no token now", http.StatusUnauthorized)
			return
		}
		policy.protected.Authorize(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			p := policy.passes[""]
			if caller := mcp.CallerFrom(r.Context()); caller.Issuer == "" {
				p = policy.passes[caller.Subject]
			}
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			defer context.AfterFunc(p.life, cancel)()
			next.ServeHTTP(w, r.WithContext(ctx))
		})).ServeHTTP(w, r)
	})
}

func (g *Gate) challenge(scopes []string) string {
	if challenge := g.current().protected.Challenge; challenge != nil {
		return challenge(scopes)
	}
	return `Bearer error="insufficient_scope"`
}

func (g *Gate) wellKnown(w http.ResponseWriter, r *http.Request) {
	if h := g.current().protected.WellKnown; h != nil {
		h.ServeHTTP(w, r)
	} else {
		http.NotFound(w, r)
	}
}
