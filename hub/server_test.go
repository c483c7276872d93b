package hub_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/guard/redact"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/child"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
)

const apiToken = "sk-live-1234567890"

func TestOneServerHasTheGatewaysGuards(t *testing.T) {
	f := open(t, `{"mcpServers": {"desk": {"command": "desk", "env": {"API_TOKEN": "`+apiToken+`"}}, "off": {"command": "desk", "disabled": true}},
		"rules": [{"tool": "desk__fail", "action": "deny"}], "rateLimits": [{"tool": "desk__greet", "calls": 1, "per": "1h"}]}`, hub.Options{})
	one := f.server("desk")
	wantIn(t, call(t, one, "fail"), "rule 1 denies")
	wantIn(t, getenv(t, one, "getenv", "API_TOKEN"), redact.Mark)
	wantIn(t, call(t, one, "greet"), "hello")
	wantIn(t, call(t, f.Handler(""), "desk__greet"), "rate limit")
	lock, _ := os.ReadFile(f.config.LockPath())
	wantIn(t, string(lock), `"greet"`)

	_, err := f.Server("off")
	wantSetupError(t, err, "disabled")
	_, err = f.Server("nobody")
	wantSetupError(t, err, `no server "nobody"`)
	_, err = f.Connect(config.Server{Command: "desk"})
	wantSetupError(t, err, "needs a name")
	wantIn(t, f.auditLines("desk__fail"), `"decision":"deny"`)
}

func TestEveryModeAppliesRulesAndReadOnly(t *testing.T) {
	for _, mode := range []hub.Mode{hub.Serve, hub.Inspect, hub.Direct} {
		t.Run(fmt.Sprint(mode), func(t *testing.T) {
			f := open(t, `{"mcpServers": {"desk": {"command": "desk"}, "safe": {"command": "desk", "readOnly": true}},
				"rules": [{"tool": "desk__fail", "action": "deny"}]}`, hub.Options{Mode: mode})
			wantIn(t, call(t, f.server("desk"), "fail"), "rule 1 denies")
			listed := outcome(t.Context(), f.server("safe"), mcp.MethodListTools, "")
			if !strings.Contains(listed, "getenv") || strings.Contains(listed, "greet") {
				t.Errorf("a readOnly server lists %s", listed)
			}
		})
	}
}

func TestACommandThatWasTypedInheritsTheEnvironment(t *testing.T) {
	t.Setenv("SOME_SETTING", "inherited")
	f := open(t, deskWith(""), hub.Options{Mode: hub.Direct})
	typed, err := f.Connect(config.Server{Command: "desk"})
	if err != nil {
		t.Fatal(err)
	}
	defer typed.Close()
	wantIn(t, getenv(t, typed, "getenv", "SOME_SETTING"), "inherited")
	if got := getenv(t, f.server("desk"), "getenv", "SOME_SETTING"); strings.Contains(got, "inherited") {
		t.Error("a configured server inherited it too")
	}
}

func TestWrappersChangeNoGuard(t *testing.T) {
	var calls []string
	noting := func(layer string) func(config.Server, mcp.Handler) mcp.Handler {
		return func(_ config.Server, next mcp.Handler) mcp.Handler {
			return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
				if req.Method == mcp.MethodCallTool {
					calls = append(calls, layer)
				}
				return next.ServeMCP(ctx, req)
			})
		}
	}
	f := open(t, deskWith(""), hub.Options{Locked: true, Inner: noting("inner"), Outer: noting("outer")})
	wantIn(t, call(t, f.Handler(""), "desk__greet"), "toolbus approve")
	if want := []string{"outer"}; !slices.Equal(calls, want) {
		t.Errorf("a withheld call passed %q, want %q", calls, want)
	}
}

func TestAnAnswerThatIsTooLargeNamesTheSetting(t *testing.T) {
	web := httptest.NewServer(&mcphttp.Server{Handler: desk()})
	defer web.Close()
	for _, address := range []string{`"command": "desk"`, `"url": "` + web.URL + `/mcp"`} {
		for _, revision := range bothEras {
			f := open(t, fmt.Sprintf(`{"mcpServers": {"desk": {%s, "protocol": %q, "maxMessageMB": 1}}}`, address, revision), hub.Options{Mode: hub.Direct})
			conn := f.server("desk")
			_, err := conn.ServeMCP(t.Context(), &mcp.Request{Method: mcp.MethodCallTool, Name: "large"})
			conn.Close()
			if size, ok := errors.AsType[*mcp.TooLargeError](err); !ok || size.Limit != 1<<20 {
				t.Errorf("%s in %s: got %v, want a TooLargeError", address, revision, err)
			}
			wantIn(t, fmt.Sprint(err), `"maxMessageMB" in the config's entry "desk" raises the limit`)
		}
	}
}

func TestNoSecretReachesTheProgramsLogger(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	f := open(t, `{"mcpServers": {"leaky": {"command": "leaky", "env": {"KEY": "`+apiToken+`"}}}}`, hub.Options{Logger: slog.New(slog.NewJSONHandler(file, nil))})
	said := call(t, f.Handler(""), "leaky__x")
	f.Close()
	logged, _ := os.ReadFile(path)
	wantIn(t, string(logged), "bad key ***")
	if all := said + string(logged); strings.Contains(all, apiToken) {
		t.Errorf("the key is in %s", all)
	}
}

func TestProbe(t *testing.T) {
	f := open(t, `{"mcpServers": {"desk": {"command": "desk", "excludeTools": ["crash"]}, "gone": {"command": "no-such-command"}}}`, hub.Options{Mode: hub.Inspect})
	quiet := slog.New(slog.DiscardHandler)
	p, err := f.Probe(t.Context(), f.config.Servers[0], quiet)
	if err != nil {
		t.Fatal(err)
	}
	if len(p.Features) != 6 || slices.Contains(p.Tools, "crash") || !slices.Contains(p.UnfilteredTools, "crash") || p.Revision != bothEras[0] {
		t.Errorf("got %+v", p)
	}
	if _, err := f.Probe(t.Context(), f.config.Servers[1], quiet); !errors.Is(err, child.ErrStart) {
		t.Errorf("got %v, want an error that the child cannot start", err)
	}
}

func TestAProbeSaysWhyNothingWasCached(t *testing.T) {
	f := open(t, deskWith(""), hub.Options{Mode: hub.Inspect})
	cache := filepath.Join(f.home, "catalogs")
	if err := os.WriteFile(cache, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	p, err := f.Probe(t.Context(), f.config.Servers[0], slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	if cause, ok := errors.AsType[*fs.PathError](p.CacheErr); !ok || cause.Path != cache {
		t.Errorf("got %v, want an error about %s", p.CacheErr, cache)
	}
}

// A host starts Toolbus in one folder, and a person runs these commands in another.
func TestSuggestedCommandsNameTheConfigInFull(t *testing.T) {
	enterFolder(t)
	f := open(t, deskWith(""), hub.Options{ConfigFlag: "team.json"})
	path, err := filepath.Abs("team.json")
	if err != nil {
		t.Fatal(err)
	}
	wantIn(t, f.LoginCommand(f.config.Servers[0]), path)
	wantIn(t, f.ApproveCommand(), path)
}

func TestRulesAreCheckedAgainstEveryConnectionsLists(t *testing.T) {
	f := open(t, deskWith(`{"tool": "desk__gret", "action": "deny"}`), hub.Options{})
	all := f.Handler("")
	f.server("desk") // It lists nothing.
	wantIn(t, outcome(t.Context(), all, mcp.MethodListTools, ""), "desk__greet")
	warnings, err := f.CheckRules()
	if err != nil {
		t.Error(err)
	}
	wantIn(t, strings.Join(warnings, "\n"), "rule 1 (desk__gret) matches no tool")
}
