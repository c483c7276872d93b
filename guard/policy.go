package guard

import (
	"encoding/json"
	"io"
	"time"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Policy says which calls may be made, and how often. The zero Policy allows all.
type Policy struct {
	Rules  []Rule  // the first that matches decides
	Limits []Limit // all that match apply
}

// An Action is what a [Rule] does with the calls that it matches.
type Action string

// The three actions.
const (
	Allow Action = "allow"
	Ask   Action = "ask"
	Deny  Action = "deny"
)

// A Rule decides about tool calls, prompts and reads. In its patterns, * stands for any text.
type Rule struct {
	// Tool matches SERVER__NAME, the gateway's alias for that, or SERVER__URI. Empty matches all.
	Tool string `json:"tool,omitzero"`

	// Caller matches a caller's subject, ISSUER#SUBJECT, or #SUBJECT where there is no issuer. Empty matches all.
	Caller string `json:"caller,omitzero"`

	// Group and Scope, unless empty, match one of the caller's groups and one of its scopes.
	Group string `json:"group,omitzero"`
	Scope string `json:"scope,omitzero"`

	// Args has a pattern for each argument that must match: a string with *, a list
	// of alternatives, an object of further patterns, or a value to be equal to.
	// A value that is missing, of another type or ambiguous never satisfies
	// [Allow], and always satisfies [Ask] and [Deny].
	Args map[string]json.RawMessage `json:"args,omitzero"`

	Action Action `json:"action"`
}

// A Limit lets each caller make so many calls in a time, to all that it matches together.
type Limit struct {
	Tool, Caller string // as in a [Rule]
	Calls        int
	Per          time.Duration
	Group, Scope string // as in a [Rule]
}

// A Label says what a tool, prompt or resource does with data. Labels combine with |.
type Label uint8

// Once a caller has received both untrusted text and private data, an outbound call needs approval, unless its [Route] keeps it on this machine.
const (
	Untrusted Label = 1 << iota // returns text that a stranger may have written
	Private                     // returns data that strangers must not see
	Outbound                    // sends its arguments where strangers can see them
)

// A Labeling gives labels to the tools, prompts and resources whose own name or URI fits a pattern.
type Labeling struct {
	Pattern string
	Labels  Label
	Route   *Route // for an [Outbound] tool or prompt; nil means that it can send anywhere
}

// A Server is how one server is guarded.
type Server struct {
	Name     string
	ReadOnly bool // offer only the tools that are pinned as read-only
	Unpinned bool // pass definitions on as they come

	// PerCaller pins the server for each caller apart, since it may show each something else. See Options.PerCaller in package pin.
	PerCaller bool

	// Labels are tried in order, and the first that matches gives all of a call's labels.
	Labels []Labeling

	// Overrides rename tools, and fix or hide their arguments. Rules, limits and the audit log know a renamed
	// tool by both names, and Labels and pins by the server's own. The map must not be changed afterwards.
	Overrides Overrides

	// QuietOverrides keeps mistakes in the Overrides out of the log, for a program that reports [Overrides.Check] itself.
	QuietOverrides bool

	// Closer is closed with the guarded server. Nil means the Handler that is guarded, if that is
	// an io.Closer. Set it wherever Middleware stands between the guard and a connection.
	Closer io.Closer
}

// A Catalog is what one server offers, under its own names.
type Catalog struct {
	Tools   []mcp.Tool
	Prompts []mcp.Prompt
}

// An Approval is a call that needs a person's yes.
type Approval struct {
	ID        string          `json:"id"` // for [Guard.ApproveCall]
	Caller    string          `json:"caller,omitzero"`
	Server    string          `json:"server"`
	Name      string          `json:"name"` // without the server's prefix, or a URI
	Method    string          `json:"method"`
	Arguments json.RawMessage `json:"arguments"`
	Reason    string          `json:"reason"`
	Flow      bool            `json:"flow,omitzero"`      // It is outbound, after untrusted text and private data.
	Unmatched bool            `json:"unmatched,omitzero"` // No rule matches it. It may be a question about Flow as well.
	Time      time.Time       `json:"time"`

	// Change, if set, makes this a question about a withheld tool's new definition: a yes pins that, and runs no call.
	// It is a diff with text that is not approved yet. Neither it nor the Question may reach a model.
	Change string `json:"change,omitzero"`

	// Destinations are what a person can allow to a greater [Extent] than [Once].
	// There are none unless the question is about Flow, and it is certain where the call sends data.
	Destinations []string `json:"destinations,omitzero"`

	// Script is the ID of the script that makes the call, if one does: see [Approval.AllowForScript].
	Script string `json:"script,omitzero"`

	extent *Extent // of the answer, while [Conversation.Approve] runs
}
