package auth

import (
	"cmp"
	"context"
	"crypto"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolbus-mcp/toolbus/internal/access"
	"github.com/toolbus-mcp/toolbus/internal/httpclient"
	"github.com/toolbus-mcp/toolbus/internal/reach"
)

// ErrLoginRequired is wrapped by the error of a request that needs a user to
// log in, when there is no way to ask one. The request has not run.
var ErrLoginRequired error = &userError{errors.New("the server requires a login")}

// A userError lasts until a user acts, so package client does not poll on after one.
type userError struct{ error }

func (*userError) NeedsUser()      {}
func (e *userError) Unwrap() error { return e.error }

// A Client is an [http.RoundTripper] that authorizes the requests to one MCP
// server. It sends the stored token, refreshes it, and logs in when the server
// asks for that. Requests to another origin, and those that have an
// Authorization header, pass through unchanged.
//
// Only ServerURL is required. Do not change the fields after first use. The
// methods are safe for concurrent use.
type Client struct {
	// ServerURL is the address of the MCP endpoint.
	ServerURL string

	// Store keeps tokens and registrations. Nil keeps them in this Client's memory.
	Store TokenStore

	// Browser asks the user to log in. Nil means that nobody can be asked.
	Browser *Browser

	// Grant obtains tokens without a user, in place of Browser.
	Grant Grant

	// Issuer names the authorization server, whichever the server advertises. Its
	// addresses are trusted. Without it, ClientID and its credentials are bound
	// to the first issuer that accepts them, until LogOut.
	Issuer string

	// Endpoints, if set, take the place of the server's metadata, for an HTTP API that is no MCP server.
	Endpoints *Endpoints

	// ClientID is that of a client registered beforehand. It proves itself with
	// ClientSecret or PrivateKey, if it has either.
	ClientID     string
	ClientSecret string

	// PrivateKey signs the client's assertions (private_key_jwt). It is an RSA,
	// ECDSA or Ed25519 key, which the issuer knows by KeyID if that is set.
	PrivateKey crypto.Signer
	KeyID      string

	// ClientMetadataURL is the https address of the client's metadata document.
	// It is the client's id at issuers that take one; at others the client registers.
	ClientMetadataURL string

	// Name is what a client that registers calls itself. The default is "Toolbus".
	Name string

	// Scopes are asked for in place of those in the server's metadata. Any that
	// the server demands in a challenge are added.
	Scopes []string

	// Params are added to the address of the login page, and an empty value takes one out.
	// A "resource" also holds for the requests for that login's tokens. Those that keep
	// the login safe, such as state, redirect_uri and PKCE's, are refused.
	Params map[string]string

	// AssumePKCE allows a login at an issuer whose metadata lists no PKCE methods. Set it only
	// if the issuer checks S256 all the same. Microsoft Entra ID and Amazon Cognito need no setting.
	AssumePKCE bool

	// Header is added to the requests to the server's origin, those of a login included, and
	// to no others. It is for a proxy in front of the server. Its Authorization is not used.
	Header http.Header

	// DPoP binds tokens to a key even if the server does not say that it takes such tokens.
	DPoP bool

	// OnSecret hears of each token and client secret before it is used, so that a
	// program can keep them out of its output. It may hear of one again, and must not block.
	OnSecret func(secret string)

	// Base sends the requests. Nil means a copy of [http.DefaultTransport]
	// that also trusts the certificates in NODE_EXTRA_CA_CERTS.
	Base http.RoundTripper

	prepare    sync.Once
	invalid    error // what is wrong with the settings
	server     *url.URL
	key        string // of the server's record
	store      TokenStore
	policy     reach.Policy
	direct     http.RoundTripper
	restricted *reach.Transport // for addresses that the server supplies
	cookies    *httpclient.Jar  // of a login's own requests
	isForMany  bool             // It acts for many people, so it keeps no cookies.

	held                  atomic.Pointer[credential] // nil until the store has been read
	refreshes, challenges flight
	nonces                sync.Map // the latest DPoP nonce, by nonceKey
}

func (c *Client) ready() error {
	c.prepare.Do(func() {
		if c.invalid = c.checkSettings(); c.invalid != nil {
			return
		}
		c.key = recordKey(c.server)
		c.store = cmp.Or[TokenStore](c.Store, new(MemoryStore))
		c.cookies = httpclient.NewJar(c.server)
		c.direct = c.Base
		if c.direct == nil {
			c.direct = httpclient.NewTransport()
		}
		c.restricted = c.policy.Transport(c.server, c.direct)
	})
	return c.invalid
}

func (c *Client) checkSettings() (err error) {
	if c.server, err = parseWebURL(c.ServerURL); err != nil {
		return fmt.Errorf("the server's address %w", err)
	}
	if _, err := parseWebURL(c.Issuer); err != nil && c.Issuer != "" {
		return fmt.Errorf("the issuer %w", err)
	}
	for name := range c.Params {
		if err := access.CheckLoginParam(name); err != nil {
			return fmt.Errorf("in the login's parameters, %w", err)
		}
	}
	document, err := parseWebURL(c.ClientMetadataURL)
	switch {
	case c.ClientMetadataURL != "" && (err != nil || document.Scheme != "https" || len(document.Path) < 2):
		return errors.New("the client metadata URL must be https and have a path, such as https://host/client.json")
	case c.ClientSecret != "" && c.ClientID == "":
		return errors.New("a client secret needs its client id")
	case c.PrivateKey != nil && c.ClientID == "" && c.ClientMetadataURL == "":
		return errors.New("a private key needs its client id or client metadata URL")
	case c.Grant != nil:
		return c.Grant.check(c)
	}
	return nil
}

// LogIn obtains and stores a new token now, whether or not there is one.
func (c *Client) LogIn(ctx context.Context) error {
	if err := c.ready(); err != nil {
		return err
	}
	demand, err := c.provoke(ctx)
	if err != nil {
		return err
	}
	found, err := c.discover(ctx, demand)
	if err != nil {
		return err
	}
	return c.logIn(ctx, found, demand)
}

// provoke returns the server's challenge to a request with no token. Some servers make one only for certain methods.
func (c *Client) provoke(ctx context.Context) (demand, error) {
	if c.Endpoints != nil { // An API may act on a POST.
		return demand{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, exchangeTime)
	defer cancel()
	ping := strings.NewReader(`{"jsonrpc":"2.0","id":0,"method":"ping"}`)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.server.String(), ping)
	if err != nil {
		return demand{}, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	resp, err := originTransport{c, c.direct}.RoundTrip(req.WithContext(c.restricted.Watch(req)))
	if err != nil {
		return demand{}, fmt.Errorf("cannot reach %s: %w", originOf(c.server), httpclient.Explain(err))
	}
	resp.Body.Close()
	return demandOf(resp), nil
}

// LogOut forgets the server's tokens and registrations. It also asks each
// issuer to revoke its token, and warns through [log/slog] if one does not.
func (c *Client) LogOut(ctx context.Context) error {
	err := c.logOut(ctx)
	if errors.Is(err, ErrNotRevoked) {
		slog.WarnContext(ctx, "logged out here only", "error", err)
		return nil
	}
	return err
}

func (c *Client) logOut(ctx context.Context) error {
	if err := c.ready(); err != nil {
		return err
	}
	var forgotten record
	err := c.store.Update(ctx, c.key, func(data []byte) ([]byte, error) {
		forgotten, _ = decodeRecord(data) // Logging out is the cure for a damaged record.
		return nil, nil
	})
	if err != nil {
		return err
	}
	c.held.Store(new(credential))
	for _, l := range forgotten.Logins {
		err = errors.Join(err, c.revoke(ctx, l))
	}
	return err
}

// CloseIdleConnections closes those of the transport that sends the requests.
func (c *Client) CloseIdleConnections() {
	if c.ready() == nil {
		(&http.Client{Transport: c.direct}).CloseIdleConnections()
	}
}
