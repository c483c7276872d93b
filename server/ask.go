package server

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"reflect"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server/internal/form"
)

// An AskOption is a [Key] or a [FormSchema]. Of two of a kind, the last counts.
type AskOption interface {
	askOption()
}

// A Key names a question on the wire, for clients that know it by name. Where
// one run uses a Key again, it gets _2, _3 and so on. The default is a digest.
type Key string

// A FormSchema is the JSON Schema of a form, sent as it is written in place of
// the one that the Go type gives. It is an object of plain fields and lists of choices.
type FormSchema string

func (Key) askOption()        {}
func (FormSchema) askOption() {}

func lastKey(keys []Key) Key {
	if len(keys) == 0 {
		return ""
	}
	return keys[len(keys)-1]
}

// Ask has the user fill in a form. Form is a struct of strings, numbers, booleans
// and slices of strings with an enum, with the tags of a tool's arguments; with a
// [FormSchema] it may be a map. The answer is checked, and has its defaults applied.
// If the user will not answer, the error is [ErrDeclined] or [ErrDismissed].
//
// The first time, Ask returns an error that the function must pass up. The client
// then asks the user, and the function runs again from the top: so ask before
// any effect, and word the question the same in each run. Questions that one run
// asks go out together. Inside a task, Ask waits for the answer instead.
//
// If the client cannot ask its user, the error is the protocol's [mcp.MissingCapability].
// A client may answer unasked, or twice: for consent, use [Confirm].
func Ask[Form any](ctx context.Context, message string, options ...AskOption) (Form, error) {
	var filled, zero Form
	var key Key
	var raw json.RawMessage
	for _, option := range options {
		switch option := option.(type) {
		case Key:
			key = option
		case FormSchema:
			raw = json.RawMessage(option)
		}
	}
	c := callFrom(ctx)
	if c == nil {
		return zero, errCannotAsk
	}
	f, err := form.New(&c.server.types, reflect.TypeFor[Form](), raw, c.server.docs.fields())
	if err != nil {
		return zero, misuse("the form %v: %w", reflect.TypeFor[Form](), err)
	}
	err = elicit(ctx, mcp.Elicitation{Message: message, Schema: f.Schema}, question{key: key}, func(content mcp.Object) error {
		filled = zero
		return f.Decode(content, &filled)
	})
	if err != nil {
		return zero, err
	}
	return filled, nil
}

// AskURL asks the user to open a web page, for what must not pass through the
// client: a password, a payment, a login. Nil means only that the user agreed to
// open it, so check for yourself what they did there. It asks as [Ask] does.
func AskURL(ctx context.Context, message, address string, key ...Key) error {
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return misuse("AskURL needs a whole http or https URL")
	}
	e := mcp.Elicitation{Mode: "url", Message: message, URL: address}
	return elicit(ctx, e, question{key: lastKey(key)}, func(mcp.Object) error { return nil })
}

// elicit asks e with the key and consent of q, and passes what the user accepted to accept.
func elicit(ctx context.Context, e mcp.Elicitation, q question, accept func(content mcp.Object) error) error {
	params, err := mcp.ObjectOf(e)
	if err != nil {
		return misuse("encoding a question: %w", err)
	}
	var refused error
	q.Question = mcp.Question{Method: mcp.MethodElicit, Params: params}
	q.read = func(answer json.RawMessage) error {
		var result mcp.ElicitResult
		if err := rawjson.Unmarshal(answer, &result); err != nil {
			return errors.New(`want an object with an "action", and an object as its "content"`)
		}
		switch result.Action {
		case mcp.Accept:
			return accept(result.Content)
		case mcp.Decline:
			refused = ErrDeclined
		case mcp.Cancel:
			refused = ErrDismissed
		default:
			return errors.New(`its "action" must be accept, decline or cancel`)
		}
		return nil
	}
	if err := ask(ctx, q); err != nil {
		return err
	}
	return refused
}

// Sample has the client's model continue a conversation. It asks as [Ask] does.
func Sample(ctx context.Context, s mcp.Sampling, key ...Key) (*mcp.SamplingResult, error) {
	if len(s.Messages) == 0 || s.MaxTokens <= 0 {
		return nil, misuse("Sample needs Messages and MaxTokens")
	}
	if err := checkTurns(s.Messages); err != nil {
		return nil, err
	}
	params, err := mcp.ObjectOf(s)
	if err != nil {
		return nil, misuse("encoding a question: %w", err)
	}
	var result *mcp.SamplingResult
	err = ask(ctx, question{
		Question: mcp.Question{Method: mcp.MethodSample, Params: params},
		key:      lastKey(key),
		read: func(answer json.RawMessage) error {
			var r mcp.SamplingResult
			if err := rawjson.Unmarshal(answer, &r); err != nil || r.Role == "" || r.Content == nil {
				return errors.New(`want an object with a "role" and "content"`)
			}
			result = &r
			return nil
		},
	})
	return result, err
}

// checkTurns returns an error unless each message has a role, and each use of a tool has its result in the next.
func checkTurns(messages []mcp.SamplingMessage) error {
	const rule = "Sample: a message that uses tools must be followed by a user's message with one result for each use, and nothing else"
	var open []string
	for i, m := range messages {
		if m.Role != mcp.User && m.Role != mcp.Assistant {
			return misuse("Sample: Messages[%d] needs the Role mcp.User or mcp.Assistant", i)
		}
		var uses, results []string
		for _, block := range m.Content {
			switch block.Type {
			case mcp.ContentToolUse:
				uses = append(uses, block.ID)
			case mcp.ContentToolResult:
				results = append(results, block.ToolUseID)
			}
		}
		slices.Sort(uses)
		slices.Sort(results)
		if !slices.Equal(results, open) || results != nil && (m.Role != mcp.User || len(results) < len(m.Content)) {
			return misuse("%s; Messages[%d] is not", rule, i)
		}
		open = uses
	}
	if open != nil {
		return misuse("%s; the last one is not", rule)
	}
	return nil
}

// Roots returns the folders and files that the client wants the server to work
// in. They are the client's word, and grant nothing. It asks as [Ask] does.
func Roots(ctx context.Context, key ...Key) ([]mcp.Root, error) {
	var roots []mcp.Root
	err := ask(ctx, question{
		Question: mcp.Question{Method: mcp.MethodListRoots, Params: mcp.Object{}},
		key:      lastKey(key),
		read: func(answer json.RawMessage) error {
			var r struct {
				Roots []mcp.Root `json:"roots"`
			}
			err := rawjson.Unmarshal(answer, &r)
			if err != nil || r.Roots == nil || slices.ContainsFunc(r.Roots, func(r mcp.Root) bool { return r.URI == "" }) {
				return errors.New(`want an object whose "roots" each have a "uri"`)
			}
			roots = r.Roots
			return nil
		},
	})
	return roots, err
}

// Askable says which questions a client takes.
type Askable struct {
	Form          bool // [Ask] and [Confirm]
	URL           bool // [AskURL]
	Sampling      bool // [Sample]
	SamplingTools bool // [Sample] with Tools
	Roots         bool // [Roots]
}

// CanAsk returns what the client of the running call can be asked.
func CanAsk(ctx context.Context) Askable {
	c := callFrom(ctx)
	if c == nil {
		return Askable{}
	}
	capabilities := c.req.Capabilities()
	can := func(method, params string) bool {
		return capabilities.Check(mcp.Question{Method: method, Params: mcp.Split(json.RawMessage(params))}) == nil
	}
	return Askable{
		Form:          can(mcp.MethodElicit, `{}`),
		URL:           can(mcp.MethodElicit, `{"mode":"url"}`),
		Sampling:      can(mcp.MethodSample, `{}`),
		SamplingTools: can(mcp.MethodSample, `{"tools":[]}`),
		Roots:         can(mcp.MethodListRoots, `{}`),
	}
}
