// Package account keeps the user's own login to a server, and authorizes requests by it.
package account

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolbus-mcp/toolbus/auth"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

const settingsVersion = 1

// Settings are what toolbus login was told. They lie beside the tokens, since one is a secret.
type Settings struct {
	Issuer            string   `json:"issuer,omitzero"`
	ClientID          string   `json:"clientId,omitzero"`
	ClientSecret      string   `json:"clientSecret,omitzero"`
	ClientCredentials bool     `json:"clientCredentials,omitzero"`
	Scopes            []string `json:"scopes,omitempty"`
	CallbackHost      string   `json:"callbackHost,omitzero"`
	CallbackPort      uint16   `json:"callbackPort,omitzero"`
}

type storedSettings struct {
	Version int `json:"version"`
	Settings
}

// An Account is the user's login to one server, whether or not there is one yet.
type Account struct {
	Settings
	API *API // nil for an MCP server

	url    string
	header http.Header
	oauth  config.OAuth // for its Params and AssumePKCE, which are not stored: they end when the entry drops them
	store  auth.TokenStore
	note   func(secret string)
}

// Open returns the account at the server of an entry, which messages call label. Note hears of each token.
// It costs one look for a missing file if the user never logged in there.
func Open(ctx context.Context, store auth.TokenStore, s config.Server, label string, note func(secret string)) (*Account, error) {
	acct := &Account{url: s.URL, header: s.Header, store: store, note: note}
	record, err := store.Load(ctx, acct.key())
	if err != nil {
		return nil, err
	}
	var stored storedSettings
	if record != nil && (rawjson.Unmarshal(record, &stored) != nil || stored.Version != settingsVersion) {
		return nil, fmt.Errorf("the login settings for %s are from a newer toolbus; upgrade this one", label)
	}
	acct.Settings = stored.Settings
	if s.OAuth != nil {
		acct.oauth = *s.OAuth
		acct.adopt(s.OAuth)
	}
	return acct, nil
}

// OpenStore opens the user's tokens.
func OpenStore() (auth.TokenStore, error) {
	dir, err := files.HomePath("tokens")
	if err != nil { // A server that needs no login needs no home either.
		return homeless{err}, nil
	}
	return auth.OpenStore(dir)
}

// adopt puts what the config says in place of the stored settings.
func (s *Settings) adopt(o *config.OAuth) {
	s.UseClient(cmp.Or(o.Issuer, s.Issuer), cmp.Or(o.ClientID, s.ClientID))
	s.ClientSecret = cmp.Or(o.ClientSecret, s.ClientSecret)
	if len(o.Scopes) > 0 {
		s.Scopes = o.Scopes
	}
	if o.CallbackPort != 0 {
		s.CallbackPort = o.CallbackPort
		s.CallbackHost = cmp.Or(s.CallbackHost, "localhost") // as in the hosts that such entries are written for
	}
}

// UseClient drops the secret if either changes, since it is for one client at one issuer.
func (s *Settings) UseClient(issuer, id string) {
	if issuer != s.Issuer || id != s.ClientID {
		s.Issuer = issuer
		s.ClientID = id
		s.ClientSecret = ""
	}
}

// A Transport authorizes requests by an account, which it opens on first use: a
// keychain may be slow. After a demand for a login it opens it anew, to get that login's settings.
type Transport struct {
	Open    func(context.Context) (*Account, error)
	opening sync.Mutex
	client  atomic.Pointer[auth.Client]
}

func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	c, err := t.current(req.Context())
	if err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	res, err := c.RoundTrip(req)
	if errors.Is(err, auth.ErrLoginRequired) && t.client.CompareAndSwap(c, nil) {
		c.CloseIdleConnections()
	}
	return res, err
}

func (t *Transport) current(ctx context.Context) (*auth.Client, error) {
	t.opening.Lock()
	defer t.opening.Unlock()
	if c := t.client.Load(); c != nil {
		return c, nil
	}
	acct, err := t.Open(ctx)
	if err != nil {
		return nil, err
	}
	c := acct.client(nil)
	t.client.Store(c)
	return c, nil
}

func (t *Transport) CloseIdleConnections() {
	if c := t.client.Load(); c != nil {
		c.CloseIdleConnections()
	}
}

// key is the same for the spellings of a URL that share their tokens.
func (acct *Account) key() string {
	u, _ := url.Parse(acct.url)
	host := strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	return "settings " + u.Scheme + "://" + host + strings.TrimSuffix(u.EscapedPath(), "/") + "?" + u.RawQuery
}

// client returns the account's transport. With no browser it never waits for the user.
func (acct *Account) client(browser *auth.Browser) *auth.Client {
	c := &auth.Client{
		ServerURL: acct.url, Store: acct.store, Issuer: acct.Issuer,
		ClientID: acct.ClientID, ClientSecret: acct.ClientSecret, Scopes: acct.Scopes, OnSecret: acct.note,
		Params: acct.oauth.Params, AssumePKCE: acct.oauth.AssumePKCE, Header: acct.header,
	}
	if acct.ClientCredentials {
		c.Grant = auth.ClientCredentials{}
	}
	if acct.API != nil {
		acct.API.adapt(c)
	}
	if c.Grant == nil && browser != nil {
		browser.Host, browser.Port = acct.CallbackHost, int(acct.CallbackPort)
		c.Browser = browser
	}
	return c
}

// LogIn logs in, and stores the settings.
func (acct *Account) LogIn(ctx context.Context, browser *auth.Browser) error {
	if h, ok := acct.store.(homeless); ok {
		return h.err
	}
	c := acct.client(browser)
	if acct.API != nil {
		if err := acct.API.check(c); err != nil {
			return err
		}
	}
	if err := c.LogIn(ctx); err != nil {
		return fmt.Errorf("the login failed: %w%s", err, scopeAdvice(err))
	}
	return acct.writeSettings(ctx, rawjson.MustMarshal(storedSettings{settingsVersion, acct.Settings}))
}

// scopeAdvice goes by the description too, since some issuers call a missing scope an invalid_request.
func scopeAdvice(err error) string {
	refusal, ok := errors.AsType[*auth.IssuerError](err)
	if !ok || !strings.Contains(strings.ToLower(refusal.Code+" "+refusal.Description), "scope") {
		return ""
	}
	return "\nChoose the scopes with toolbus login --scope. Those of earlier logins are asked for too, until toolbus logout."
}

// LogOut forgets the tokens and the settings.
func (acct *Account) LogOut(ctx context.Context) error {
	err := acct.client(nil).LogOut(ctx)
	return errors.Join(err, acct.writeSettings(ctx, nil))
}

func (acct *Account) writeSettings(ctx context.Context, record []byte) error {
	return acct.store.Update(ctx, acct.key(), func([]byte) ([]byte, error) { return record, nil })
}

// homeless is the store of a user with no folder for it.
type homeless struct{ err error }

func (homeless) Load(context.Context, string) ([]byte, error) { return nil, nil }

func (h homeless) Update(context.Context, string, func([]byte) ([]byte, error)) error { return h.err }
