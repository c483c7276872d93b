package gateway

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/gateway/internal/replica"
	"github.com/toolbus-mcp/toolbus/internal/results"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// The gateway remembers so many tasks that were started through its own tools, for so long after it last heard of them.
// The results of others pass whole.
const (
	maxFoundTasks = 10_000
	foundTaskLife = time.Hour
)

// A task's id at the gateway is SERVER__TAG.ID. A server may take all of the
// gateway's callers for one, so the tag binds the task to the caller that made it.
// Where callers are not told apart the tag is empty, and the id outlasts a restart.
// Among replicas the tag also names the one that holds the task.

func (u *upstream) taskID(ctx context.Context, own string) string {
	var tag string
	if node := u.gateway.node; node != nil {
		holder := node.Name
		if u.Shared {
			holder = replica.Everyone
		}
		tag = node.Tag(ctx, holder, "task", u.Name, own)
	} else if caller := mcp.CallerFrom(ctx).ID(); caller != "" {
		mac := hmac.New(sha256.New, []byte(u.gateway.taskKey))
		mac.Write(rawjson.MustMarshal([]string{u.Name, caller, own}))
		tag = hex.EncodeToString(mac.Sum(nil)[:16])
	}
	return u.short + separator + tag + "." + own
}

// A task is one of a caller's, found by the gateway's id.
type task struct {
	server *upstream
	own    string // the server's id for it
	holder string // its replica
}

func (p profile) findTask(ctx context.Context, id string) (t task, err error) {
	prefix, rest, _ := strings.Cut(id, separator)
	tag, own, _ := strings.Cut(rest, ".")
	t = task{p.mounted.Load().byPrefix[prefix], own, p.name}
	switch {
	case !p.reaches(t.server):
	case p.node != nil:
		if t.holder, err = p.node.Holder(ctx, tag, "task", t.server.Name, own); err != replica.ErrForeign {
			return t, err
		}
	case hmac.Equal([]byte(id), []byte(t.server.taskID(ctx, own))):
		return t, nil
	}
	return task{}, mcp.Errorf(mcp.CodeInvalidParams, "unknown task %.200q", id)
}

// renameTask returns a task's fields with the gateway's id for it.
func (u *upstream) renameTask(ctx context.Context, fields mcp.Object) mcp.Object {
	if own := fields.Text("taskId"); own != "" {
		return fields.With("taskId", rawjson.Quote(u.taskID(ctx, own)))
	}
	return fields
}

func (v view) adoptTask(ctx context.Context, res *mcp.Result) *mcp.Result {
	v.Links.Learn(rawjson.Get(res.Fields.Get("result"), "content"))
	adopted := *res
	adopted.Fields = v.renameTask(ctx, res.Fields)
	return &adopted
}

func (p profile) serveTask(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	if err := checkTasks(req); err != nil {
		return nil, err
	}
	t, err := p.findTask(ctx, req.Name)
	if err != nil {
		return nil, err
	}
	own, v := *req, t.server.view(ctx)
	own.Name = t.own
	res, err := v.send(ctx, &own, nil)
	if err != nil {
		return nil, err
	}
	res = v.adoptTask(ctx, res)
	res.Fields = p.summarizeTask(ctx, res.Fields)
	return res, nil
}

// summarizeTask returns a task's fields, which have the gateway's id for it, with its result as the model is to get it.
func (g *Gateway) summarizeTask(ctx context.Context, fields mcp.Object) mcp.Object {
	result := fields.Get("result")
	if !g.foundTasks.renew(fields.Text("taskId"), foundTaskLife) || len(result) <= results.Limit {
		return fields
	}
	return fields.With("result", g.storeLarge(ctx, mcp.Split(result)).JSON())
}

// checkTasks returns the protocol's error unless the client has the tasks extension.
func checkTasks(req *mcp.Request) error {
	if req.Capabilities().Extensions.Get(mcp.ExtensionTasks) != nil {
		return nil
	}
	return mcp.MissingCapability(mcp.ClientCapabilities{Extensions: mcp.Object{{Name: mcp.ExtensionTasks, Value: []byte("{}")}}})
}
