package e2e_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/zitadel/oidc/v3/example/server/exampleop"
	"github.com/zitadel/oidc/v3/example/server/storage"
	"github.com/zitadel/oidc/v3/pkg/op"

	"github.com/toolbus-mcp/toolbus/auth"
	"github.com/toolbus-mcp/toolbus/internal/testkit/redistest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/server"
)

// exchangingStorage lets every user's token be exchanged, where the example lets only an administrator's.
type exchangingStorage struct{ jwtStorage }

func (exchangingStorage) ValidateTokenExchangeRequest(context.Context, op.TokenExchangeRequest) error {
	return nil
}

// protectedWhoami runs a server that takes an issuer's tokens for itself alone, and names their subject.
func protectedWhoami(t *testing.T, issuer string) string {
	s := server.New("whoami", server.Config{})
	web := httptest.NewUnstartedServer(nil)
	endpoint, resource := &mcphttp.Server{Handler: s}, "http://"+web.Listener.Addr().String()+"/mcp"
	err := s.Add(server.Tool("whoami", func(ctx context.Context, _ struct{}) (string, error) {
		return "I am " + mcp.CallerFrom(ctx).Subject, nil
	}).Describe("Say who calls."))
	if err == nil {
		err = auth.Protect(endpoint, auth.Guard{Issuer: issuer, Resource: resource})
	}
	if err != nil {
		t.Fatal(err)
	}
	web.Config.Handler = endpoint
	web.Start()
	t.Cleanup(web.Close)
	t.Cleanup(func() { endpoint.Close() })
	return resource
}

func TestCallersOwnCredentialsBehindARealProvider(t *testing.T) {
	t.Run("alone", func(t *testing.T) { checkOwnCredentials(t, "") })
	t.Run("redis", func(t *testing.T) { checkOwnCredentials(t, fmt.Sprintf(`"redis": %q,`, startRedis(t).URL)) })
}

func checkOwnCredentials(t *testing.T, settings string) {
	addr := redistest.FreeAddr(t)
	origin := "http://" + addr
	provider := httptest.NewUnstartedServer(nil)
	issuer := "http://" + provider.Listener.Addr().String()
	accounts := storage.NewStorageWithClients(storage.NewUserStore(issuer), map[string]*storage.Client{
		clientID:  storage.NativeClient(clientID, "http://127.0.0.1/callback"),
		"gateway": storage.WebClient("gateway", "gateway-secret", origin+auth.CallbackPath),
	})
	provider.Config.Handler = exampleop.SetupServer(issuer, exchangingStorage{jwtStorage{accounts}}, slog.New(slog.DiscardHandler), false)
	provider.Start()
	t.Cleanup(provider.Close)

	home := t.TempDir()
	config := fmt.Sprintf(`{%[4]s
		"auth": {"issuer": %[1]q, "resource": "%[2]s/mcp", "scopes": ["openid"], "clientId": "gateway", "clientSecret": "gateway-secret"},
		"mcpServers": {
			"traded": {"url": %[3]q, "perCaller": "exchange", "audience": %[3]q},
			"own": {"url": %[3]q, "perCaller": "login", "oauth": {"clientId": "gateway", "clientSecret": "gateway-secret", "scopes": "openid"}}
		}}`, issuer, origin, protectedWhoami(t, issuer), settings)
	if err := os.WriteFile(filepath.Join(home, "toolbus.json"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	gateway := listenAs(t, cliAtHome(home).with("serve", "--http", addr)).url

	jar, _ := cookiejar.New(nil)
	browser := &http.Client{Jar: jar}
	// browse signs in at each of the provider's forms that a link leads to.
	browse := func(_ context.Context, link string) error {
		page, err := browser.Get(link)
		for forms := 0; err == nil; forms++ {
			page.Body.Close()
			id := page.Request.URL.Query().Get("authRequestID")
			if id == "" || forms == 2 {
				break
			}
			page, err = browser.PostForm(page.Request.URL.String(), url.Values{"id": {id}, "username": {"test-user2"}, "password": {"verysecure"}})
		}
		return err
	}
	user := &auth.Client{ServerURL: gateway, ClientID: clientID, Browser: &auth.Browser{Open: browse}}
	conn := (&mcphttp.Dialer{Client: &http.Client{Transport: user}}).Dial(gateway)
	defer conn.Close()
	call := func(tool, want string) string {
		t.Helper()
		res, err := conn.ServeMCP(deadline(t), &mcp.Request{Method: mcp.MethodCallTool, Name: tool})
		if err != nil {
			t.Fatal(err)
		}
		got := string(res.Fields.JSON())
		if !strings.Contains(got, want) {
			t.Fatalf("%s gave %s, want %q", tool, got, want)
		}
		return got
	}
	call("traded__whoami", "I am id2")
	if err := browse(t.Context(), regexp.MustCompile(`http://[^"]+`).FindString(call("own__toolbus_login", "open this link"))); err != nil {
		t.Fatal(err)
	}
	call("own__whoami", "I am id2")
}
