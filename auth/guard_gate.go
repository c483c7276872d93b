package auth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/httpclient"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	maxBearerBytes = 32 << 10

	// recheckTime bounds a stream, since a token can be revoked long before it expires.
	recheckTime = time.Hour
)

// A tokenDigest stands for a token in a map. The time that a lookup takes then tells nothing of any token.
type tokenDigest [sha256.Size]byte

// A tokenFault is why a token is refused, in words that are fit for a header and quote nothing of it.
type tokenFault string

func (f tokenFault) Error() string { return string(f) }

// A gate is a [Guard] at work.
type gate struct {
	scopes      []string
	firstScopes []string
	implies     map[string][]string
	metadataURL string
	static      map[tokenDigest]mcp.Caller
	verify      func(context.Context, string) (mcp.Caller, error) // may be nil
	jwts        *jwtVerifier                                      // may be nil
	broker      *Broker                                           // may be nil
	logger      func() *slog.Logger
}

func newGate(g Guard, logger func() *slog.Logger) *gate {
	gate := &gate{
		scopes: slices.Clone(g.Scopes), firstScopes: g.firstScopes(), implies: maps.Clone(g.Implies),
		static: map[tokenDigest]mcp.Caller{}, verify: g.Verify, broker: g.Broker, logger: logger,
	}
	for token, caller := range g.Tokens {
		gate.static[sha256.Sum256([]byte(token))] = caller
	}
	if g.Issuer != "" && g.Verify == nil {
		client := g.HTTPClient
		if client == nil {
			client = &http.Client{Transport: httpclient.NewTransport()}
		}
		gate.jwts = &jwtVerifier{
			issuer: g.Issuer, audience: cmp.Or(g.Audience, g.Resource), groupsClaim: g.GroupsClaim,
			keys: newKeySource(g.Issuer, client, logger),
		}
	}
	return gate
}

func (g *gate) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(r.Header["Authorization"]) > 1 {
			g.refuse(w, http.StatusBadRequest, "invalid_request", "send one Authorization header")
			return
		}
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			g.refuse(w, http.StatusUnauthorized, "", "this server needs a token: send Authorization: Bearer TOKEN")
			return
		}
		caller, err := g.identify(r.Context(), strings.TrimSpace(token))
		if fault, ok := errors.AsType[tokenFault](err); ok {
			g.refuse(w, http.StatusUnauthorized, "invalid_token", string(fault))
			return
		} else if err != nil {
			w.Header().Set("Retry-After", "5")
			writeOAuthError(w, http.StatusServiceUnavailable, "temporarily_unavailable",
				"the token cannot be checked, since the authorization server is unavailable; try again later. The server's log has the cause")
			return
		}
		caller.Scopes = g.withImplied(caller.Scopes)
		ctx := mcp.WithCaller(r.Context(), caller)
		if mcp.CheckScopes(ctx, g.scopes...) != nil {
			g.refuse(w, http.StatusForbidden, "insufficient_scope", "this server needs a token with the scope "+strings.Join(g.scopes, " "))
			return
		}
		if g.broker != nil && caller.Issuer != "" {
			g.broker.presented.keep(caller, strings.TrimSpace(token))
		}
		r = r.WithContext(ctx)
		r.Header = maps.Clone(r.Header)
		delete(r.Header, "Authorization")
		next.ServeHTTP(w, r)
	})
}

// identify returns a token's caller. Its error is a tokenFault, unless the token could not be checked.
func (g *gate) identify(ctx context.Context, token string) (caller mcp.Caller, err error) {
	if token == "" || len(token) > maxBearerBytes {
		return caller, tokenFault("the token is empty, or longer than 32 KiB")
	}
	digest, now := sha256.Sum256([]byte(token)), time.Now()
	caller, isStatic := g.static[digest]
	switch {
	case isStatic:
	case g.jwts != nil:
		caller, err = g.jwts.verify(ctx, token, digest, now)
	case g.verify != nil:
		caller, err = g.askVerifier(ctx, token)
	default:
		err = tokenFault(ErrInvalidToken.Error())
	}
	if err != nil {
		return mcp.Caller{}, err
	}
	if !caller.Expires.IsZero() && !now.Before(caller.Expires) {
		return mcp.Caller{}, errTokenExpired
	}
	if recheck := now.Add(recheckTime); !isStatic && (caller.Expires.IsZero() || caller.Expires.After(recheck)) {
		caller.Expires = recheck
	}
	return caller, nil
}

func (g *gate) askVerifier(ctx context.Context, token string) (mcp.Caller, error) {
	caller, err := g.verify(ctx, token)
	if errors.Is(err, ErrInvalidToken) {
		return caller, tokenFault(ErrInvalidToken.Error())
	}
	if err == nil && caller.Subject == "" {
		err = errors.New("it returned a Caller with no Subject")
	}
	if err != nil && ctx.Err() == nil {
		g.logger().ErrorContext(ctx, "could not verify a token", "error", withoutToken(err.Error(), token))
	}
	return caller, err
}

// withImplied returns the scopes, and all that follow from them.
func (g *gate) withImplied(scopes []string) []string {
	if len(g.implies) == 0 {
		return slices.Clip(scopes)
	}
	scopes = union(scopes) // So that each keeps its place below.
	for i := 0; i < len(scopes); i++ {
		if implied := g.implies[scopes[i]]; implied != nil {
			scopes = union(scopes, implied)
		}
	}
	return scopes
}

// scopeChallenge names the endpoint's own scopes too, since some clients ask for exactly what it lists.
func (g *gate) scopeChallenge(scopes []string) string {
	return g.challenge("insufficient_scope", "", union(g.scopes, scopes))
}

// challenge returns a WWW-Authenticate header (RFC 6750, section 3).
func (g *gate) challenge(code, description string, scopes []string) string {
	var params []string
	add := func(name, value string) {
		if value != "" {
			params = append(params, name+`="`+strings.Map(quotable, value)+`"`)
		}
	}
	add("error", code)
	add("resource_metadata", g.metadataURL)
	add("scope", strings.Join(scopes, " "))
	if code != "" {
		add("error_description", description)
	}
	if params == nil {
		add("realm", "mcp") // The scheme needs at least one parameter.
	}
	return "Bearer " + strings.Join(params, ", ")
}

func quotable(r rune) rune {
	if r < ' ' || r > '~' || r == '"' || r == '\\' {
		return '?'
	}
	return r
}

func (g *gate) refuse(w http.ResponseWriter, status int, code, description string) {
	w.Header().Set("WWW-Authenticate", g.challenge(code, description, g.firstScopes))
	writeOAuthError(w, status, cmp.Or(code, "unauthorized"), description)
}

func writeOAuthError(w http.ResponseWriter, status int, code, description string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	w.Write(rawjson.MustMarshal(map[string]string{"error": code, "error_description": description}))
}

// withoutToken hides a token in a text, also where that quotes a URL with the token in its query.
func withoutToken(text, token string) string {
	return strings.NewReplacer(token, "[token]", url.QueryEscape(token), "[token]").Replace(text)
}
