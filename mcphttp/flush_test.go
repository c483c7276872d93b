package mcphttp_test

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
)

type (
	opaqueWriter     struct{ http.ResponseWriter }
	unwrappingWriter struct{ http.ResponseWriter }
	assertingWriter  struct{ http.ResponseWriter }
)

func (w unwrappingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
func (w assertingWriter) Flush()                       { w.ResponseWriter.(http.Flusher).Flush() }

// A bufferingWriter holds the body back, as a compressor does. Its Flush sends the headers at most.
type bufferingWriter struct {
	http.ResponseWriter
	body         bytes.Buffer
	sendsHeaders bool
}

func (w *bufferingWriter) Write(p []byte) (int, error) { return w.body.Write(p) }

func (w *bufferingWriter) Flush() {
	if w.sendsHeaders {
		http.NewResponseController(w.ResponseWriter).Flush()
	}
}

type middleware func(http.Handler) http.Handler

func wrapping(wrap func(http.ResponseWriter) http.ResponseWriter) middleware {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { next.ServeHTTP(wrap(w), r) })
	}
}

func buffering(sendsHeaders bool) middleware {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			held := &bufferingWriter{ResponseWriter: w, sendsHeaders: sendsHeaders}
			next.ServeHTTP(held, r)
			held.body.WriteTo(w)
		})
	}
}

// behind serves a slow tool and one that asks, and returns a client whose user takes a minute to answer.
func behind(t *testing.T, web *http.Server, wrap middleware, revision string, logger *slog.Logger) (*server.Server, *client.Client) {
	s := server.New("behind")
	s.Add(
		server.Tool("slow", func(ctx context.Context, _ struct{}) (string, error) {
			server.Progress(ctx, 1, 2, "")
			time.Sleep(3 * time.Second)
			return "done", nil
		}).Describe("Take a while."),
		server.Tool("ask", func(context.Context, struct{}) (string, error) { return "done", nil }).Describe("Ask.").Confirm("Sure?"),
	)
	endpoint := &mcphttp.Server{Handler: s, Logger: logger}
	web.Handler = wrap(endpoint)
	dialer := mcphttp.Dialer{Client: serveWeb(t, web), DialOptions: mcp.DialOptions{Protocol: revision, Logger: slog.New(slog.DiscardHandler)}}
	c := client.New(dialer.Dial("http://localhost/mcp"))
	c.OnProgress = func(mcp.Progress) {}
	c.Elicit = func(context.Context, *mcp.Elicitation) (*mcp.ElicitResult, error) {
		time.Sleep(time.Minute)
		return &mcp.ElicitResult{Action: mcp.Accept}, nil
	}
	t.Cleanup(func() {
		c.Close()
		endpoint.Close()
	})
	return s, c
}

func TestBehindMiddleware(t *testing.T) {
	const noFlush, buffers = "cannot flush", "buffers"
	for name, test := range map[string]struct {
		wrap  middleware
		cause string // empty if it can stream
	}{
		"Unwrap":         {wrapping(func(w http.ResponseWriter) http.ResponseWriter { return unwrappingWriter{w} }), ""},
		"Flush":          {wrapping(func(w http.ResponseWriter) http.ResponseWriter { return assertingWriter{w} }), ""},
		"no Flush":       {wrapping(func(w http.ResponseWriter) http.ResponseWriter { return opaqueWriter{w} }), noFlush},
		"TimeoutHandler": {func(h http.Handler) http.Handler { return http.TimeoutHandler(h, time.Hour, "") }, noFlush},
		"Flush panics":   {wrapping(func(w http.ResponseWriter) http.ResponseWriter { return assertingWriter{opaqueWriter{w}} }), buffers},
		"buffers all":    {buffering(false), buffers},
		"buffers body":   {buffering(true), buffers},
	} {
		for _, revision := range mcp.Versions()[:3] { // Those that have elicitation.
			t.Run(name+"/"+revision, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					s, c := behind(t, new(http.Server), test.wrap, revision, slog.New(slog.DiscardHandler))
					expect := func(what, cause string, try func() error) {
						t.Helper()
						began := time.Now()
						switch err := try(); {
						case cause == "" && err != nil, cause != "" && (err == nil || !strings.Contains(err.Error(), cause)):
							t.Errorf("%s gave %v, want the cause %q", what, err, cause)
						case err != nil && time.Since(began) > 30*time.Second:
							t.Errorf("%s failed only after %v", what, time.Since(began))
						}
					}
					call := func(tool string) func() error {
						return func() error {
							_, err := client.Call[string](t.Context(), c, tool, nil)
							return err
						}
					}
					expect("a slow call", "", call("slow"))
					if revision == mcp.Versions()[0] { // Its questions are results, and need no stream.
						expect("a question", "", call("ask"))
					} else {
						expect("a question", test.cause, call("ask"))
					}
					expect("a subscription", test.cause, func() error { return hearAnUpdate(t.Context(), s, c) })
				})
			})
		}
	}
}

// hearAnUpdate subscribes, and waits for an update that comes after a quiet minute.
func hearAnUpdate(ctx context.Context, s *server.Server, c *client.Client) error {
	for change, err := range c.Listen(ctx, mcp.Subscription{ResourceURIs: []string{"note://a"}}) {
		if err != nil || change.URI == "note://a" {
			return err
		}
		time.Sleep(time.Minute)
		s.ResourceUpdated("note://a")
	}
	return context.Canceled
}

func TestTheLogNamesAWriterThatHidesTheConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lines := make(logLines, 16)
		opaque := wrapping(func(w http.ResponseWriter) http.ResponseWriter { return opaqueWriter{w} })
		s, c := behind(t, &http.Server{WriteTimeout: time.Minute}, opaque, "", slog.New(slog.NewTextHandler(lines, nil)))
		for range 2 {
			hearAnUpdate(t.Context(), s, c)
		}
		if len(lines) != 2 {
			t.Fatalf("logged %d lines, want one for each fault", len(lines))
		}
		for _, fault := range []string{"WriteTimeout", "cannot flush"} {
			if line := <-lines; !strings.Contains(line, fault) || !strings.Contains(line, "opaqueWriter") {
				t.Errorf("want %q and the writer in %s", fault, line)
			}
		}
	})
}

func TestACallNamesTheDeadlineOfMiddleware(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, c := behind(t, new(http.Server), func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
				defer cancel()
				next.ServeHTTP(w, r.WithContext(ctx))
			})
		}, "", nil)
		s.Add(server.Resource("note://never", func(ctx context.Context, _ struct{}) (string, error) {
			<-ctx.Done()
			return "", ctx.Err()
		}))
		if _, err := c.ReadResource(t.Context(), "note://never"); err == nil || !strings.Contains(err.Error(), "deadline on the server") {
			t.Errorf("got %v", err)
		}
	})
}
