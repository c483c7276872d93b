package cli

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/config"
	"github.com/toolbus-mcp/toolbus/internal/redact"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// withoutCredentials takes what s was handed out of next's results, questions and
// notifications, and changes nothing else. Errors are left to [app.explain].
func (a *app) withoutCredentials(s config.Server, flagged http.Header, next mcp.Handler) mcp.Handler {
	handed := &redact.Secrets{}
	handed.Add(s.Credentials...)
	for name, values := range flagged {
		for _, value := range values {
			handed.Add(config.CredentialsIn(name, value)...)
		}
	}
	a.shareTokens(handed.Add)

	hide := func(o mcp.Object) mcp.Object {
		o = slices.Clone(o)
		for i, m := range o {
			if m.Name != "nextCursor" { // It is the server's own to read.
				o[i].Name, o[i].Value = handed.Text(m.Name), handed.JSON(m.Value)
			}
		}
		return o
	}
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		watched := *req
		if req.Notify != nil {
			watched.Notify = func(n mcp.Notification) {
				n.Params = hide(n.Params)
				req.Notify(n)
			}
		}
		res, err := next.ServeMCP(ctx, &watched)
		if err != nil {
			return nil, err
		}
		clean := *res
		clean.Fields, clean.Meta, clean.Questions = hide(res.Fields), hide(res.Meta), maps.Clone(res.Questions)
		for key, q := range res.Questions {
			q.Params = hide(q.Params)
			clean.Questions[key] = q
		}
		return &clean, nil
	})
}
