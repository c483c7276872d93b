package host

import (
	"encoding/json"
	"time"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// An Event is something that has happened in a conversation.
// Its texts are a model's or a server's, so escape them before showing them.
type Event struct {
	Kind         EventKind
	Conversation string // its ID

	// Text is a piece of a reply, or for EventResult the result's text, unmarked and whole.
	// For EventScriptCall it is the audit log's word for the outcome, or for the decision if the call was stopped.
	Text string

	// These are set for EventCall, EventProgress, EventScriptCall and EventResult.
	ID        string          // of the model's call
	Tool      string          // SERVER__NAME, or a tool such as [ReadResultTool]
	Arguments json.RawMessage // as the server gets them

	Progress mcp.Progress  // of EventProgress
	IsError  bool          // of EventResult and EventScriptCall
	Duration time.Duration // likewise, less the call's waits for a person

	Stop  Stop  // of EventReply
	Usage Usage // of EventReply
}

// An EventKind says which fields of an [Event] are set.
type EventKind string

// The kinds of event. Each call has one EventCall, and later one EventResult, even if it never runs.
const (
	EventText     EventKind = "text"
	EventThinking EventKind = "thinking"
	EventReply    EventKind = "reply" // The model has ended a message.
	EventCall     EventKind = "call"  // It comes before any approval.
	EventProgress EventKind = "progress"
	EventResult   EventKind = "result"

	// EventScriptCall says that a call by a script has ended. It comes between the script's EventCall and EventResult.
	EventScriptCall EventKind = "scriptCall"
)

func (c *Conversation) emit(e Event) {
	if hear := c.host.config.OnEvent; hear != nil {
		c.emitting.Lock()
		defer c.emitting.Unlock()
		e.Conversation = c.ID()
		hear(e)
	}
}
