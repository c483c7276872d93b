package auth

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

const (
	recordVersion = 1
	maxKept       = 8 // logins in a record
)

// A record holds one server's logins, newest first: one for each issuer, resource and configured client.
// It is found by the address that the user gave, so nothing that a server claims can lead to another's tokens.
type record struct {
	Version int      `json:"version"`
	Logins  []*login `json:"logins"`
}

// A login is a token with all that it takes to renew it.
type login struct {
	Provider provider     `json:"provider"`
	Resource string       `json:"resource"`
	Grant    string       `json:"grant,omitzero"` // empty for a user's login
	Client   registration `json:"client"`
	Scopes   []string     `json:"scopes,omitempty"` // that were asked for
	Wanted   []string     `json:"wanted,omitempty"` // that the server has demanded since
	ProofKey []byte       `json:"proof_key,omitempty"`
	Token    token        `json:"token,omitzero"`

	// ResourceParam, if set, is sent to the issuer in place of Resource. If it is empty, nothing is.
	ResourceParam *string `json:"resource_param,omitzero"`
}

type token struct {
	AccessToken  string    `json:"access_token"`
	RefreshToken string    `json:"refresh_token,omitzero"`
	IsBound      bool      `json:"bound,omitzero"` // to the login's ProofKey
	IsRefreshed  bool      `json:"refreshed,omitzero"`
	Obtained     time.Time `json:"obtained"`
	RenewAt      time.Time `json:"renew_at,omitzero"`
}

// is goes by the time too, since a refresh may return the same access token.
func (t token) is(other token) bool {
	return t.AccessToken == other.AccessToken && t.Obtained.Equal(other.Obtained)
}

// recordKey hides the path and query, where people put keys.
func recordKey(server *url.URL) string {
	rest := sha256.Sum256([]byte(strings.TrimSuffix(server.EscapedPath(), "/") + "?" + server.RawQuery))
	return fmt.Sprintf("%s %x", originOf(server), rest[:16])
}

func decodeRecord(data []byte) (r record, err error) {
	if data == nil {
		return r, nil
	}
	err = rawjson.Unmarshal(data, &r) // Its error could quote a token.
	switch {
	case r.Version > recordVersion:
		return record{}, errors.New("the stored login is from a newer version of Toolbus; upgrade, or log out and in again")
	case err != nil || r.Version != recordVersion || slices.Contains(r.Logins, nil):
		return record{}, errors.New("the stored login is damaged; log out and in again")
	}
	return r, nil
}

func (r *record) put(l *login) {
	others := slices.DeleteFunc(r.Logins, func(old *login) bool {
		return old.isFor(l) && (old.Client.ID == l.Client.ID || !old.Client.IsConfigured && !l.Client.IsConfigured)
	})
	r.Logins = append([]*login{l}, others[:min(len(others), maxKept-1)]...)
}

func (l *login) isFor(other *login) bool {
	return l.Provider.Issuer == other.Provider.Issuer && l.Resource == other.Resource && l.Grant == other.Grant
}

// suits reports whether the settings allow the use of a login.
func (c *Client) suits(l *login) bool {
	return l.Grant == c.grantName() &&
		(c.fixedIssuer() == "" || c.fixedIssuer() == l.Provider.Issuer) &&
		(c.ClientID == "" || c.ClientID == l.Client.ID)
}

// current returns the login in use, or nil.
func (c *Client) current(r *record) *login {
	if i := slices.IndexFunc(r.Logins, c.suits); i >= 0 {
		return r.Logins[i]
	}
	return nil
}

// earlier returns the login that l follows, or an empty one.
func (c *Client) earlier(r *record, l *login) *login {
	for _, old := range r.Logins {
		if c.suits(old) && old.isFor(l) {
			return old
		}
	}
	return new(login)
}

func (c *Client) load(ctx context.Context) (*record, error) {
	data, err := c.store.Load(ctx, c.key)
	if err != nil {
		return nil, err
	}
	r, err := decodeRecord(data)
	return &r, err
}

// reload takes up the stored token.
func (c *Client) reload(ctx context.Context) (*credential, error) {
	before := c.held.Load()
	r, err := c.load(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := c.takeUp(c.current(r))
	if err != nil {
		return nil, err
	}
	c.held.CompareAndSwap(before, stored) // What an update has put there meanwhile is newer.
	return c.held.Load(), nil
}

// update changes the newest record under the store's lock, and takes up its token.
func (c *Client) update(ctx context.Context, change func(*record) error) error {
	return c.store.Update(ctx, c.key, func(data []byte) ([]byte, error) {
		r, err := decodeRecord(data)
		if err == nil {
			err = change(&r)
		}
		if err != nil {
			return nil, err
		}
		stored, err := c.takeUp(c.current(&r))
		if err != nil {
			return nil, err
		}
		if c.held.Store(stored); len(r.Logins) == 0 {
			return nil, nil
		}
		r.Version = recordVersion
		return rawjson.Marshal(r)
	})
}

// takeUp returns a login's credential, once OnSecret knows of it.
func (c *Client) takeUp(l *login) (*credential, error) {
	if l != nil && c.OnSecret != nil {
		for _, secret := range []string{l.Token.AccessToken, l.Token.RefreshToken, l.Client.Secret, c.ClientSecret} {
			if secret != "" {
				c.OnSecret(secret)
			}
		}
	}
	return newCredential(l)
}

// A credential is a login's token, ready to send. It never changes. The zero value sends nothing.
type credential struct {
	token
	authorization    string
	prover           jose.Signer // nil for a bearer token
	issuer, resource string
	scopes           []string
	renewable        bool
}

func newCredential(l *login) (c *credential, err error) {
	if l == nil || l.Token.AccessToken == "" {
		return new(credential), nil
	}
	c = &credential{
		token:         l.Token,
		authorization: "Bearer " + l.Token.AccessToken,
		issuer:        l.Provider.Issuer,
		resource:      l.Resource,
		scopes:        l.Scopes,
		renewable:     l.Token.RefreshToken != "" || l.Grant != "",
	}
	if l.Token.IsBound {
		c.authorization = "DPoP " + l.Token.AccessToken
		c.prover, err = newProver(l.ProofKey)
	}
	return c, err
}

func (c *credential) isDue() bool {
	return c.renewable && !c.RenewAt.IsZero() && !time.Now().Before(c.RenewAt)
}
