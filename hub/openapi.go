package hub

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"sync/atomic"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/internal/httpclient"
	"github.com/toolbus-mcp/toolbus/internal/lifetime"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/openapi"
)

var errAPIClosed = errors.New("the connection to the API is closed")

// dialOpenAPI reads nothing until the first request.
func (h *Hub) dialOpenAPI(s config.Server, options mcp.DialOptions) (mcp.Conn, error) {
	c := &apiConn{loading: make(chan struct{}, 1)}
	c.life, c.stop = context.WithCancelCause(context.Background())
	c.load = func(ctx context.Context) (*loadedAPI, error) { return h.loadAPI(ctx, s, options.Logger) }
	return c, nil
}

// An apiConn loads its document on first use, and again after a failure.
type apiConn struct {
	load    func(context.Context) (*loadedAPI, error)
	loading chan struct{} // holds a token while a request loads
	api     atomic.Pointer[loadedAPI]
	outcome lifetime.Outcome // of the latest load

	life context.Context // ends at Close
	stop context.CancelCauseFunc
}

func (c *apiConn) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	if err := context.Cause(c.life); err != nil {
		return nil, err
	}
	c.outcome.Report(ctx)
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	defer context.AfterFunc(c.life, func() { end(errAPIClosed) })()
	api, err := c.loaded(ctx)
	if err != nil {
		return nil, err
	}
	res, err := api.ServeMCP(ctx, req)
	if ctx.Err() != nil { // A tool reports that as its result, and the layers above look for an error.
		return nil, context.Cause(ctx)
	}
	return res, err
}

func (c *apiConn) loaded(ctx context.Context) (*loadedAPI, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	if api := c.api.Load(); api != nil {
		return api, nil
	}
	select {
	case c.loading <- struct{}{}:
		defer func() { <-c.loading }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if api := c.api.Load(); api != nil {
		return api, nil
	}
	api, err := c.load(ctx)
	c.outcome.Set(ctx, err)
	if err != nil {
		return nil, err
	}
	c.api.Store(api)
	return api, nil
}

func (c *apiConn) Close() error {
	c.stop(errAPIClosed)
	if api := c.api.Load(); api != nil {
		api.close()
	}
	return nil
}

// A loadedAPI is an entry's document, ready to call.
type loadedAPI struct {
	*openapi.API
	client *http.Client      // of its calls
	direct http.RoundTripper // has the entry's "tls", and no login
}

func (a *loadedAPI) close() { (&http.Client{Transport: a.direct}).CloseIdleConnections() }

// loadAPI returns the API of s for calling. The caller closes it.
func (h *Hub) loadAPI(ctx context.Context, s config.Server, logger *slog.Logger) (*loadedAPI, error) {
	api, err := h.readAPI(ctx, s, ReadAPIOptions{Logger: logger})
	if err != nil {
		return nil, err
	}
	if o := s.OpenAPI; o.IsFetched() && o.BaseURL == "" && !httpclient.SameOriginText(o.Document, api.BaseURL()) {
		api.close()
		return nil, setupErrorf(`the document of %q sends its calls to another origin than its own; if you trust that one, add "baseUrl": %q to the entry`, s.Name, api.BaseURL())
	}
	api.client.Transport = h.authorizing(s, api)
	return api, nil
}

// readAPI reads the document of s, wherever it sends its calls. The caller closes the result.
func (h *Hub) readAPI(ctx context.Context, s config.Server, read ReadAPIOptions) (*loadedAPI, error) {
	o := s.OpenAPI
	direct, err := httpclient.NewTLSTransport(o.TLS.CA, o.TLS.Cert, o.TLS.Key)
	if err != nil {
		return nil, setupErrorf(`in the "tls" of %q: %w`, s.Name, err)
	}
	api := &loadedAPI{client: &http.Client{Transport: direct}, direct: direct}
	options := openapi.Options{
		BaseURL:       o.BaseURL,
		Client:        api.client,
		Header:        h.headerOf(s),
		Credentials:   openapi.Credentials(o.Credentials),
		Select:        openapi.Selection(o.Operations),
		ReadOnly:      s.ReadOnly,
		OutputSchemas: o.OutputSchemas,
		Logger:        read.Logger,
	}
	if o.IsFetched() {
		api.API, err = loadOrUseCopy(ctx, s, options, read.DryRun)
	} else if api.API, err = openapi.Load(ctx, o.Document, options); err != nil && ctx.Err() == nil {
		err = &SetupError{err}
	}
	if err != nil {
		api.close()
		return nil, err
	}
	return api, nil
}

// apiFilesStamp differs when the document's file, or one in "tls", has changed. It is "" for other kinds of server.
func apiFilesStamp(s config.Server) (stamp string) {
	o := s.OpenAPI
	if o == nil {
		return ""
	}
	for _, path := range []string{o.Document, o.TLS.CA, o.TLS.Cert, o.TLS.Key} {
		if info, err := os.Stat(path); err == nil {
			stamp += fmt.Sprintf(" %d %d", info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamp
}
