package hub

import (
	"context"
	"net/url"

	"github.com/toolbus-mcp/toolbus/auth"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/hub/internal/account"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
)

// LoginSettings say how the user logs in to one server. They are stored with its tokens, until [Hub.LogOut].
type LoginSettings struct {
	Issuer            string // the only authorization server to accept; empty for the one that the server names
	ClientID          string // of a client that was registered by hand; empty to register one
	ClientSecret      string
	ClientCredentials bool     // log in as the client itself, with no browser
	Scopes            []string // empty for those that the server names
	CallbackHost      string   // where the browser comes back to
	CallbackPort      uint16
}

// UseClient sets Issuer and ClientID. If either changes it drops the secret, which is for one client at one issuer.
func (s *LoginSettings) UseClient(issuer, id string) { (*account.Settings)(s).UseClient(issuer, id) }

// LogIn logs the user in to the server at the URL of s, or to its API. Every toolbus of this user then uses that login.
// It goes by the settings that are stored or configured, which change, if not nil, may alter first.
func (h *Hub) LogIn(ctx context.Context, s config.Server, browser *auth.Browser, change func(*LoginSettings) error) error {
	acct, err := h.openAccount(ctx, s)
	if err != nil {
		return err
	}
	if change != nil {
		if err := change((*LoginSettings)(&acct.Settings)); err != nil {
			return err
		}
		h.options.Secrets.Add(acct.ClientSecret)
	}
	defer forgetCatalogs(s)
	return acct.LogIn(ctx, browser)
}

// LogOut forgets the user's tokens and login settings for s, and asks the issuer to revoke the tokens.
func (h *Hub) LogOut(ctx context.Context, s config.Server) error {
	acct, err := h.openAccount(ctx, s)
	if err != nil {
		return err
	}
	defer forgetCatalogs(s)
	return acct.LogOut(ctx)
}

// LoginCommand returns the command with which a person logs in to s.
func (h *Hub) LoginCommand(s config.Server) string {
	if isAdHoc(s) {
		return "toolbus login " + safetext.ShellWord(s.URL)
	}
	return h.command("login " + safetext.ShellWord(s.Name))
}

func (h *Hub) openAccount(ctx context.Context, s config.Server) (*account.Account, error) {
	if s.OpenAPI != nil {
		return h.openAPIAccount(ctx, s)
	}
	return h.accountAtURL(ctx, s)
}

func (h *Hub) accountAtURL(ctx context.Context, s config.Server) (*account.Account, error) {
	if _, err := url.Parse(s.URL); err != nil || s.URL == "" {
		return nil, setupErrorf("%s has no URL to log in at", Label(s))
	}
	tokens, err := account.OpenStore()
	if err != nil {
		return nil, &SetupError{err}
	}
	s.Header = h.headerOf(s)
	acct, err := account.Open(ctx, tokens, s, Label(s), h.noteToken)
	if err != nil {
		return nil, err
	}
	h.options.Secrets.Add(acct.ClientSecret)
	return acct, nil
}
