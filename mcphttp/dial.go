package mcphttp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/era"
	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/httpclient"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// Dial returns a connection to the server at a URL, with default settings: see [Dialer.Dial].
func Dial(url string) mcp.Conn {
	return new(Dialer).Dial(url)
}

// A Dialer holds the settings for connecting to servers. The zero value is ready for use.
type Dialer struct {
	mcp.DialOptions

	// Client sends the requests. Its Timeout would cut streams, so leave that
	// zero. Its CheckRedirect is not used: only a redirect that keeps the
	// origin, the method and the body is followed. Without a Jar, each caller
	// has their own cookies; all callers share a Jar that is set. Without a
	// Transport, the certificates in NODE_EXTRA_CA_CERTS are trusted too.
	Client *http.Client

	// Header is added to every request.
	Header http.Header
}

// Dial returns a connection to the server at a URL. It speaks Streamable HTTP,
// or the HTTP+SSE transport of the first revision if the server has only that.
func (d *Dialer) Dial(rawURL string) mcp.Conn {
	c := &conn{logger: cmp.Or(d.Logger, slog.Default()), closeIdle: func() {}}
	var client http.Client
	if d.Client != nil {
		client = *d.Client
	}
	if client.Transport == nil {
		client.Transport = httpclient.NewTransport()
		c.closeIdle = client.CloseIdleConnections
	}
	client.CheckRedirect = checkRedirect
	header := http.Header{}
	for name, values := range d.Header.Clone() {
		header[http.CanonicalHeaderKey(name)] = values
	}
	c.Conn = era.Dial(era.Transport{
		Open: func(ctx context.Context, options mcp.DialOptions, receive hop.Receiver) (hop.Link, error) {
			target, err := url.Parse(rawURL)
			if err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Host == "" {
				return nil, errors.New("the server's address must be a URL such as https://host/mcp") // It may hold a secret.
			}
			client := client
			if client.Jar == nil {
				client.Jar = httpclient.NewJar(target) // A link serves one caller.
			}
			return newLink(ctx, endpoint{&client, target, header, options}, receive), nil
		},
	}, d.DialOptions)
	return c
}

var errRedirect = errors.New("the server redirects")

func checkRedirect(req *http.Request, via []*http.Request) error {
	const maxRedirects = 5
	if first := via[0]; len(via) > maxRedirects || req.Method != first.Method || !httpclient.SameOrigin(req.URL, first.URL) {
		return fmt.Errorf("%w to %s, which would lose the request or take it to another origin; if you trust that address, use it instead", errRedirect, display(req.URL))
	}
	return nil
}

// display returns a URL without the parts that people put keys in: the user, the query, and long steps of the path.
func display(u *url.URL) string {
	const keyLength = 20
	steps := strings.Split(u.EscapedPath(), "/")
	for i, step := range steps {
		if len(step) >= keyLength {
			steps[i] = "..."
		}
	}
	return u.Scheme + "://" + u.Host + strings.Join(steps, "/")
}

// A conn adds to an [era.Conn] what modern HTTP asks of a client: the headers that mirror a tool's arguments.
type conn struct {
	*era.Conn
	headers   headerCache
	logger    *slog.Logger
	closeIdle func()
}

// paramsKey carries a call's params to the link.
type paramsKey struct{}

// ServeMCP implements [mcp.Handler].
func (c *conn) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	if req.Method != mcp.MethodListTools && req.Method != mcp.MethodCallTool || ctx.Err() != nil {
		return c.Conn.ServeMCP(ctx, req)
	}
	isModern, err := c.IsModern(ctx, req)
	switch {
	case err != nil:
		return nil, err
	case !isModern:
		return c.Conn.ServeMCP(ctx, req)
	case req.Method == mcp.MethodListTools:
		return c.list(ctx, req)
	}
	res, err := c.call(ctx, req)
	if refusal, ok := errors.AsType[*mcp.Error](err); ok && refusal.Code == mcp.CodeHeaderMismatch {
		c.headers.forget(ctx, req.Meta) // The tool has changed, and did not run.
		return c.call(ctx, req)
	}
	return res, err
}

func (c *conn) call(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	// If the list fails, the call may still work, or fail with a better reason.
	if params, _ := c.headers.lookup(ctx, c.Conn, req.Meta, req.Name); params != nil {
		ctx = context.WithValue(ctx, paramsKey{}, params)
	}
	return c.Conn.ServeMCP(ctx, req)
}

// list leaves out the tools whose marks are invalid, as the specification demands.
func (c *conn) list(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	res, err := c.Conn.ServeMCP(ctx, req)
	if err != nil {
		return nil, err
	}
	var index paramIndex
	isWhole := true
	var kept [][]byte
	for tool := range rawjson.Elements(res.Fields.Get("tools")) {
		if err := index.add(tool); err != nil {
			c.logger.Warn("left out a tool whose schema is invalid", "tool", rawjson.String(rawjson.Get(tool, "name")), "error", err)
			isWhole = false
			continue
		}
		kept = append(kept, tool)
	}
	if req.Params.Get("cursor") == nil && rawjson.IsNull(res.Fields.Get("nextCursor")) {
		c.headers.learn(ctx, req.Meta, index.byName())
	}
	if !isWhole {
		res.Fields = res.Fields.With("tools", rawjson.Array(kept))
	}
	return res, nil
}

// Close implements [mcp.Conn].
func (c *conn) Close() error {
	defer c.closeIdle()
	return c.Conn.Close()
}
