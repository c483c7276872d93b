package hub_test

import (
	"context"
	"errors"
	"testing"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const oneGreetingAnHour = `"mcpServers": {"desk": {"command": "desk"}}, "rateLimits": [{"tool": "desk__greet", "calls": 1, "per": "1h"}]`

func TestAHeldCallIsApprovedWhateverItsRefusalSaysAndCountsOnce(t *testing.T) {
	rewording := func(_ config.Server, next mcp.Handler) mcp.Handler {
		return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
			res, err := next.ServeMCP(ctx, req)
			if err == nil && string(res.Fields.Get("isError")) == "true" {
				return nil, mcp.Errorf(mcp.CodeInternal, "no")
			}
			return res, err
		})
	}
	approve := func(context.Context, guard.Approval) error { return nil }
	f := open(t, `{`+oneGreetingAnHour+`, "rules": [{"tool": "desk__greet", "action": "ask"}]}`,
		hub.Options{Mode: hub.Direct, Outer: rewording, Approve: approve})
	desk := f.server("desk")
	wantIn(t, call(t, desk, "greet"), "hello")
	wantIn(t, call(t, desk, "greet"), "rate limit")
}

func TestAWrapperThatReplacesTheContextLiftsNoRateLimit(t *testing.T) {
	replacing := func(_ config.Server, next mcp.Handler) mcp.Handler {
		return mcp.HandlerFunc(func(_ context.Context, req *mcp.Request) (*mcp.Result, error) {
			return next.ServeMCP(t.Context(), req)
		})
	}
	desk := open(t, `{`+oneGreetingAnHour+`}`, hub.Options{Mode: hub.Direct, Outer: replacing}).server("desk")
	wantIn(t, call(t, desk, "greet"), "hello")
	wantIn(t, call(t, desk, "greet"), "rate limit")
}

func TestAPersonsCallsAreAudited(t *testing.T) {
	approve := func(context.Context, guard.Approval) error { return nil }
	f := open(t, `{"mcpServers": {"desk": {"command": "desk"}, "free": {"command": "desk", "env": {"API_TOKEN": "`+apiToken+`"}}}, "audit": {"arguments": true},
		"rules": [{"tool": "desk__greet", "action": "ask"}, {"tool": "desk__fail", "action": "deny"}]}`, hub.Options{Mode: hub.Direct, Approve: approve})
	call(t, f.server("desk"), "greet")
	call(t, f.server("desk"), "fail")
	getenv(t, f.server("free"), "getenv", apiToken)
	wantIn(t, getenv(t, f.server("free"), "getenv", "API_TOKEN"), apiToken)
	wantIn(t, f.auditLines("desk__greet"), `"decision":"approved","outcome":"ok"`)
	wantNotIn(t, f.auditLines("desk__greet"), "refused")
	wantIn(t, f.auditLines("desk__fail"), `"decision":"deny","outcome":"none"`)
	wantIn(t, f.auditLines("free__getenv"), "API_TOKEN")
	wantNotIn(t, f.auditLines("free__getenv"), apiToken)
}

func TestOuterWrapsAServerWithOrWithoutRules(t *testing.T) {
	closed := func(config.Server, mcp.Handler) mcp.Handler {
		return mcp.HandlerFunc(func(context.Context, *mcp.Request) (*mcp.Result, error) {
			return nil, errors.New("closed for lunch")
		})
	}
	for _, rules := range []string{"", `{"tool": "desk__crash", "action": "deny"}`} {
		desk := open(t, deskWith(rules), hub.Options{Mode: hub.Direct, Outer: closed}).server("desk")
		wantIn(t, call(t, desk, "greet"), "closed for lunch")
	}
}
