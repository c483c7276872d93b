package hub

import (
	"context"
	"errors"
	"time"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/guard/audit"
	"github.com/toolbus-mcp/toolbus/guard/redact"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/serving"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// An auditedConn writes one line for each call that a person makes. It is apart from the guard, which would also
// redact the person's results, and would write two lines for a call that is held and then approved at the terminal.
type auditedConn struct {
	mcp.Conn
	hub    *Hub
	server config.Server
}

type decisionKey struct{}

// noteDecision tells the audited call in ctx, if there is one, what was decided about it.
func noteDecision(ctx context.Context, decision string) {
	if noted, ok := ctx.Value(decisionKey{}).(*string); ok {
		*noted = decision
	}
}

func (c *auditedConn) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	if !isCall(req) {
		return c.Conn.ServeMCP(ctx, req)
	}
	log, err := c.hub.openAudit(c.hub.opened)
	if err != nil {
		return nil, err
	}
	record := audit.Record{Time: time.Now(), Caller: mcp.CallerFrom(ctx).Subject, Server: c.server.Name, Method: req.Method, Decision: audit.Allow}
	if script := serving.ScriptFrom(ctx); script != nil {
		record.Script = script.ID
	}
	res, err := c.Conn.ServeMCP(context.WithValue(ctx, decisionKey{}, &record.Decision), req)
	if err == nil && res.Type == mcp.InputRequired {
		return res, log.Close()
	}
	record.Duration = time.Since(record.Time)
	if _, limited := errors.AsType[*RateLimitError](err); limited {
		record.Decision = audit.Limited
	}
	if record.Decision == audit.Allow || record.Decision == audit.Approved {
		record.Outcome = audit.OutcomeOf(ctx, res, err)
	} else {
		record.Outcome = audit.None
	}
	var secrets redact.Secrets
	secrets.Add(c.hub.handedSecrets(c.server)...)
	for _, s := range c.hub.opened.Servers {
		secrets.Add(s.Credentials.Values()...)
	}
	record.Tool = secrets.Text(c.server.Name + names.Separator + req.Name)
	sent := activeOverrides(c.server).Apply(req)
	if sent.Name != req.Name {
		record.OriginalTool = secrets.Text(c.server.Name + names.Separator + sent.Name)
	}
	if log.KeepsArguments() && req.Method != mcp.MethodReadResource {
		record.Arguments = secrets.JSON(sent.Arguments())
	}
	log.Write(record)
	log.Close() // The call has been made, and the logger hears if its line is lost.
	return res, err
}
