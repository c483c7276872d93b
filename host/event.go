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
	Text string

	// These are set for EventCall, EventProgress and EventResult.
	ID        string          // of the call
	Tool      string          // SERVER__NAME, or [ReadResultTool]
	Arguments json.RawMessage // as the server gets them

	Progress mcp.Progress  // of EventProgress
	IsError  bool          // of EventResult
	Duration time.Duration // of EventResult, less the call's waits for a person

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
)

func (c *Conversation) emit(e Event) {
	if hear := c.host.config.OnEvent; hear != nil {
		c.emitting.Lock()
		defer c.emitting.Unlock()
		e.Conversation = c.ID()
		hear(e)
	}
}
