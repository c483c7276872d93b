// Package lifetime says when the process or session of a server is stopped, and tells the model of a restart.
package lifetime

import (
	"encoding/json"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Reason says why a server's process or session was replaced. It follows the word "because".
type Reason string

// The reasons for a restart.
const (
	Idle    Reason = "it was idle"
	Failed  Reason = "it had ended or stopped answering"
	Changed Reason = "its program changed"
	Evicted Reason = "too many were running"
	Revoked Reason = "your access had been removed"
)

func (r Reason) notice() string {
	return "Toolbus: this server was restarted before this call, because " + string(r) + ". What it held in memory from earlier calls is gone."
}

var notices = []string{Idle.notice(), Failed.notice(), Changed.notice(), Evicted.notice(), Revoked.notice()}

// IsNotice reports whether text is, word for word, one that [WithNotice] adds.
func IsNotice(text string) bool { return slices.Contains(notices, text) }

// WithNotice returns the result of req with a last block of text that tells the model of a restart.
// The server's own blocks keep their places, and structured content is untouched.
// If res has no place for text, as only a tool's final result has, it returns res and false.
func WithNotice(req *mcp.Request, res *mcp.Result, reason Reason) (*mcp.Result, bool) {
	return WithText(req, res, reason.notice())
}

// WithText is [WithNotice] for any text.
func WithText(req *mcp.Request, res *mcp.Result, text string) (*mcp.Result, bool) {
	if !CanCarryNotice(req, res) {
		return res, false
	}
	var blocks []json.RawMessage
	for block := range rawjson.Elements(res.Fields.Get("content")) {
		blocks = append(blocks, block)
	}
	if structured := res.Fields.Get("structuredContent"); blocks == nil && structured != nil {
		// Hosts show structured content when there is no other, and the notice must not take its place.
		blocks = append(blocks, textBlock(string(structured)))
	}
	noted := *res
	noted.Fields = res.Fields.With("content", rawjson.MustMarshal(append(blocks, textBlock(text))))
	return &noted, true
}

// CanCarryNotice reports whether [WithNotice] would add to res.
func CanCarryNotice(req *mcp.Request, res *mcp.Result) bool {
	return req.Method == mcp.MethodCallTool && res != nil && res.Type == mcp.Complete
}

func textBlock(text string) json.RawMessage {
	return mcp.Object{{Name: "type", Value: rawjson.Quote("text")}, {Name: "text", Value: rawjson.Quote(text)}}.JSON()
}
