package cli_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/toolbus-mcp/toolbus/internal/testkit/authtest"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
)

// browserMain is a $BROWSER whose user agrees at once.
func browserMain() {
	if err := authtest.Visit(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

// TestLogin gives each script an $issuer, and these servers and commands:
//
//	$locked        desk, where a call needs the scope write and all else read
//	$midway        desk, where only the answer to a question needs a login
//	$keyed         refuses every request, and quotes its keys
//	$parrot        needs a login, and has a tool that returns the token it was sent
//	expire         ends the access tokens
//	asked KIND     prints the issuer's requests of a kind
//	paste ARG...   runs toolbus, and pastes where its login page leads
func TestLogin(t *testing.T) {
	type issuerKey struct{}
	issuerOf := func(ts *testscript.TestScript) *authtest.Issuer { return ts.Value(issuerKey{}).(*authtest.Issuer) }
	testscript.Run(t, testscript.Params{
		Dir: "testdata/login",
		Setup: func(env *testscript.Env) error {
			isolate(env)
			issuer := authtest.Start(t)
			env.Values[issuerKey{}] = issuer
			env.Setenv("issuer", issuer.URL)
			env.Setenv("BROWSER", "browser")
			desk := &mcphttp.Server{Handler: desk()}
			for name, handler := range map[string]http.Handler{
				"locked": byBody("tools/call", issuer.Protect(desk, "write"), issuer.Protect(desk, "read")),
				"midway": byBody("inputResponses", issuer.Protect(desk), byBody("jsonrpc", desk, issuer.Protect(desk))),
				"parrot": issuer.Protect(http.HandlerFunc(parrot)),
				"keyed": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					http.Error(w, "bad keys: "+r.Header.Get("Authorization")+" "+r.Header.Get("X-Key"), http.StatusUnauthorized)
				}),
			} {
				web := httptest.NewServer(handler)
				env.Defer(web.Close)
				env.Setenv(name, web.URL+"/mcp")
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":  func(ts *testscript.TestScript, _ bool, args []string) { exits(ts, args[0], args[1], args[2:]) },
			"expire": func(ts *testscript.TestScript, _ bool, _ []string) { issuerOf(ts).Expire() },
			"asked": func(ts *testscript.TestScript, _ bool, args []string) {
				out := ts.Stdout()
				for _, form := range issuerOf(ts).Requests(args[0]) {
					fmt.Fprintln(out, form.Encode())
				}
			},
			"paste": paste,
		},
	})
}

// isolate keeps a script away from the user's own tokens and keyring.
func isolate(env *testscript.Env) {
	env.Setenv("GORACE", "atexit_sleep_ms=0")
	env.Setenv("TOOLBUS_HOME", filepath.Join(env.WorkDir, ".toolbus"))
	env.Setenv("TOOLBUS_KEYRING", "off")
	env.Defer(func() {
		if err := stopKeepers(env.WorkDir); err != nil {
			env.T().Fatal(err)
		}
	})
}

func parrot(w http.ResponseWriter, r *http.Request) {
	s := server.New("parrot", server.Config{})
	s.Add(server.Tool("say", func(context.Context, struct{}) (string, error) { return "got " + r.Header.Get("Authorization"), nil }).Describe("Repeat."))
	(&mcphttp.Server{Handler: s}).ServeHTTP(w, r)
}

func byBody(text string, with, without http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte(text)) {
			with.ServeHTTP(w, r)
		} else {
			without.ServeHTTP(w, r)
		}
	})
}

func paste(ts *testscript.TestScript, _ bool, args []string) {
	cmd := exec.Command("toolbus", args...)
	for _, name := range []string{"GORACE", "TOOLBUS_HOME", "TOOLBUS_KEYRING", "SYSTEMROOT"} {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	cmd.Env = append(cmd.Env, "BROWSER=no-such-browser")
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StderrPipe()
	ts.Check(cmd.Start())
	defer cmd.Process.Kill()
	for lines := bufio.NewScanner(io.TeeReader(out, ts.Stderr())); lines.Scan(); {
		if page := strings.TrimSpace(lines.Text()); strings.HasPrefix(page, "http") {
			req, _ := http.NewRequest(http.MethodGet, page, nil)
			resp, err := http.DefaultTransport.RoundTrip(req)
			ts.Check(err)
			resp.Body.Close()
			io.WriteString(in, "something else\r\n\r\n"+resp.Header.Get("Location"))
			in.Close()
		}
	}
	ts.Check(cmd.Wait())
}
