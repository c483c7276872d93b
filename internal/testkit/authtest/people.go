package authtest

import (
	"crypto/ed25519"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
)

// UserCookie names the cookie that says who is signed in at a browser.
const UserCookie = "user"

// Mint returns a JWT access token, which the issuer also takes in an exchange.
func (i *Issuer) Mint(user, audience string, claims map[string]any) string {
	token := i.sign(user, audience, claims)
	i.mu.Lock()
	defer i.mu.Unlock()
	i.minted[token] = user
	return token
}

// User returns whose token a request to a protected server has.
func (i *Issuer) User(r *http.Request) string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")].Get("user")
}

func (i *Issuer) sign(user, audience string, more map[string]any) string {
	claims := map[string]any{"iss": i.URL, "sub": user, "aud": audience, "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, more)
	payload, _ := json.Marshal(claims)
	signer, _ := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: i.key}, nil)
	signed, _ := signer.Sign(payload)
	token, _ := signed.CompactSerialize()
	return token
}

func (i *Issuer) keySet() map[string]any {
	return map[string]any{"keys": []jose.JSONWebKey{{Key: i.key.Public().(ed25519.PublicKey)}}}
}

// exchanged returns the grant that a token exchange earns, or nil.
func (i *Issuer) exchanged(form url.Values) url.Values {
	if user, ok := i.minted[form.Get("subject_token")]; ok {
		return url.Values{"user": {user}, "resource": form["resource"], "scope": form["scope"]}
	}
	return nil
}
