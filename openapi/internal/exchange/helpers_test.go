package exchange_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/openapi/internal/exchange"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

const secret = "s3cret/Value+42"

// An api is a client, with the document and the operation that it is given.
type api struct {
	exchange.Client
	doc    *spec.Document
	op     spec.Operation
	header http.Header
}

func at(origin string, client *http.Client) *api {
	u, _ := url.Parse(origin)
	return &api{Client: exchange.Client{HTTP: client, Origin: u}, doc: new(spec.Document)}
}

func overSocket(t testing.TB, h http.HandlerFunc) *api {
	srv := httptest.NewServer(h)
	t.Cleanup(srv.Close)
	return at(srv.URL, srv.Client())
}

func inProcess(h http.HandlerFunc) *api {
	return at("http://api.test", &http.Client{Transport: exchange.InProcess(h, nil)})
}

// bothWays runs a test over a socket and in process.
func bothWays(t *testing.T, h http.HandlerFunc, test func(*testing.T, *api)) {
	t.Run("socket", func(t *testing.T) { test(t, overSocket(t, h)) })
	t.Run("in process", func(t *testing.T) { test(t, inProcess(h)) })
}

func (a *api) try(ctx context.Context, method, target, body string) (*mcp.ToolResult, error) {
	req, err := http.NewRequestWithContext(ctx, method, a.Origin.String()+target, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if a.header != nil {
		req.Header = a.header.Clone()
	}
	op := a.op
	op.Method = method
	return a.Do(a.doc, &op, req)
}

func (a *api) call(t testing.TB, method, target string) *mcp.ToolResult {
	t.Helper()
	result, err := a.try(t.Context(), method, target, "")
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// withQueryKey makes the secret a key in the query.
func (a *api) withQueryKey() *api {
	a.doc.Schemes = map[string]spec.SecurityScheme{"k": {Type: "apiKey", In: spec.InQuery, Name: "key"}}
	a.Credentials.Keys = map[string]string{"k": secret}
	return a
}

// reply answers with a status, a body, and headers as names and values.
func reply(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Add(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		io.WriteString(w, body)
	}
}

func query(name, kind string) spec.Parameter {
	return spec.Parameter{Name: name, Argument: name, In: spec.InQuery, Schema: spec.Schema(`{"type":"` + kind + `"}`)}
}

func wantResult(t *testing.T, result *mcp.ToolResult, isError bool, parts ...string) {
	t.Helper()
	if result.IsError != isError {
		t.Errorf("IsError = %v: %s", result.IsError, result.Text())
	}
	for _, part := range parts {
		if !strings.Contains(result.Text(), part) {
			t.Errorf("%q is missing from %q", part, result.Text())
		}
	}
	wantNoSecret(t, result.Text())
}

func wantNoSecret(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(text, "s3cret") {
		t.Errorf("the secret is in %q", text)
	}
}
