package script

import (
	"cmp"
	"fmt"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// notifier returns the function that passes the notices of the script's calls on to req.
// Each call counts its progress from zero, while that of req must grow. So it counts the notices instead.
func (x *run) notifier(req *mcp.Request) func(mcp.Notification) {
	if req.Notify == nil {
		return nil
	}
	return func(n mcp.Notification) {
		if n.Method == mcp.NotifyProgress {
			if !req.WantsProgress {
				return
			}
			x.progress++
			n.Params = n.Params.With("progress", rawjson.MustMarshal(x.progress))
		}
		req.Notify(n)
	}
}

// listenerFor returns the Notify of a call to the named tool. It moves the call's own figures into the message.
func (x *run) listenerFor(tool string) func(mcp.Notification) {
	return func(n mcp.Notification) {
		if n.Method == mcp.NotifyProgress {
			figures := string(n.Params.Get("progress"))
			if total := n.Params.Get("total"); total != nil {
				figures += "/" + string(total)
			}
			n = progressNotice(fmt.Sprintf("%s: %s", tool, cmp.Or(n.Params.Text("message"), figures)))
		}
		x.notices.Put(n)
	}
}

func progressNotice(message string) mcp.Notification {
	return mcp.Notification{Method: mcp.NotifyProgress, Params: mcp.Object{{Name: "message", Value: rawjson.Quote(message)}}}
}
