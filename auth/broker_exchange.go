package auth

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/mcp"
)

const exchangeGrantType = "urn:ietf:params:oauth:grant-type:token-exchange"

// presentedTokens holds each caller's latest token until it expires. A gateway lists and
// watches servers between requests, so a request's context could not carry it to every exchange.
type presentedTokens struct {
	mu      sync.Mutex
	tokens  map[string]presentedToken // by access key
	sweepAt int
}

type presentedToken struct {
	text    string
	expires time.Time
}

func (p *presentedTokens) keep(caller mcp.Caller, token string) {
	key := caller.AccessKey()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tokens == nil {
		p.tokens = map[string]presentedToken{}
	}
	if len(p.tokens) >= p.sweepAt {
		now := time.Now()
		maps.DeleteFunc(p.tokens, func(_ string, t presentedToken) bool { return t.expires.Before(now) })
		p.sweepAt = 2*len(p.tokens) + 64
	}
	p.tokens[key] = presentedToken{token, caller.Expires}
}

func (p *presentedTokens) find(key string) (token string, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.tokens[key]
	return t.text, time.Now().Before(t.expires)
}

// tokenExchange is the Grant that trades a caller's token. Its Client's Issuer is that token's, so it goes nowhere else.
type tokenExchange struct {
	presented        *presentedTokens
	caller, audience string
}

func (tokenExchange) name() string { return "token_exchange" }

func (tokenExchange) check(c *Client) error {
	if c.ClientID == "" {
		return errors.New("token exchange needs a client id at the callers' issuer")
	}
	return nil
}

func (e tokenExchange) form(context.Context, *Client, *login) (url.Values, error) {
	const accessToken = "urn:ietf:params:oauth:token-type:access_token"
	subject, ok := e.presented.find(e.caller)
	if !ok {
		return nil, errors.New("the caller's token has expired, so it cannot be exchanged until their next request")
	}
	form := url.Values{
		"grant_type":           {exchangeGrantType},
		"requested_token_type": {accessToken},
		"subject_token_type":   {accessToken},
		"subject_token":        {subject},
	}
	if e.audience != "" {
		form.Set("audience", e.audience)
	}
	return form, nil
}
