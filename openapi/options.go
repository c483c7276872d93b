package openapi

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/toolbus-mcp/toolbus/internal/httpclient"
	"github.com/toolbus-mcp/toolbus/openapi/internal/exchange"
)

// Options are the settings of an [API]. The zero Options serve every operation, at the document's server.
type Options struct {
	// BaseURL is what the operations' paths are added to. By default it is the document's first server.
	// Header, Credentials, Client and Handler are for its origin alone. So if it is not set,
	// a document at a URL is fetched without them.
	BaseURL string

	// Client sends the requests. Set it for a private CA, a client certificate or OAuth.
	Client *http.Client

	// Handler, if set, answers the requests in process, in place of Client. It needs no BaseURL.
	Handler http.Handler

	// Header is added to every request. A header parameter that it supplies is no argument.
	Header http.Header

	// Credentials are sent as the document's security schemes say. They are never arguments.
	Credentials Credentials

	// Select chooses the operations to serve.
	Select Selection

	// ReadOnly serves only the operations whose method is GET, HEAD, OPTIONS or QUERY.
	ReadOnly bool

	// OutputSchemas lists the schema of each operation's response, where there is room for it.
	OutputSchemas bool

	// Fetch, if set, gets the document at a URL and the files that it refers to, in place of
	// [Download]. It is for a cache, and is asked only for URLs within the document's origin.
	Fetch func(ctx context.Context, url string) ([]byte, error)

	// Logger takes panics and the limits that are reached. Nil means [slog.Default].
	Logger *slog.Logger
}

// Credentials are the secrets for an API's security schemes.
type Credentials struct {
	Token              string            // for a bearer token, OAuth or OpenID Connect
	Username, Password string            // for basic authentication
	Keys               map[string]string // API keys, by the name of their scheme in the document
}

func (o Options) credentials() exchange.Credentials {
	return exchange.Credentials{
		Token:    o.Credentials.Token,
		Username: o.Credentials.Username,
		Password: o.Credentials.Password,
		Keys:     o.Credentials.Keys,
		Header:   o.Header,
	}
}

func (o Options) hasCredentials() bool {
	c := o.Credentials
	return len(o.Header) > 0 || len(c.Keys) > 0 || c.Token != "" || c.Username != "" || c.Password != ""
}

// httpClient returns the client for the API's own origin.
func (o Options) httpClient() *http.Client {
	switch {
	case o.Handler != nil:
		return &http.Client{Transport: exchange.InProcess(o.Handler, o.Logger)}
	case o.Client != nil:
		return o.Client
	}
	return &http.Client{Transport: httpclient.NewTransport()}
}
