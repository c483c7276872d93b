package legacy

import (
	"encoding/json"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/jsonrpc"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// capabilityOf names the capability of each question that has variants.
var capabilityOf = map[string]string{mcp.MethodElicit: "elicitation", mcp.MethodSample: "sampling"}

// receiveRequest finds who answers a server's request: a call in flight, or the callback given when dialling.
func (u *Upstream) receiveRequest(msg *jsonrpc.Message, during json.RawMessage) {
	offer := mcp.Request{Meta: mcp.Object{{Name: mcp.MetaClientCapabilities, Value: u.offered.JSON()}}}
	refusal := offer.Capabilities().Check(question(msg))
	switch {
	case msg.Invalid != nil:
		u.respond(msg.Fail(msg.Invalid))
	case msg.Method == ping:
		u.respond(&jsonrpc.Message{ID: msg.ID})
	case refusal != nil && u.offered.Get(capabilityOf[msg.Method]) != nil:
		u.respond(msg.Fail(mcp.Errorf(mcp.CodeInvalidParams, "this client takes %s, but not in this mode or with tools", msg.Method)))
	case refusal != nil:
		u.respond(msg.Fail(mcp.Errorf(mcp.CodeMethodNotFound, "this client does not take %.40q", msg.Method)))
	case u.ride(msg, during):
	case u.options.Answer == nil:
		u.respond(msg.Fail(mcp.Errorf(mcp.CodeInvalidRequest, "this client takes %s only during a call", msg.Method)))
	default:
		u.reply(func() *jsonrpc.Message {
			answer, err := u.options.Answer(u.ctx, question(msg))
			if err != nil {
				return msg.Fail(hop.Public(u.ctx, err))
			}
			return answerTo(msg, mcp.Split(answer))
		})
	}
}

// ride adds a question to the call that caused it. Where the transport does not
// say, that is the oldest call that a request attends: a parked one may never be retried.
func (u *Upstream) ride(msg *jsonrpc.Message, during json.RawMessage) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.calls) == 0 {
		return false
	}
	i := slices.IndexFunc(u.calls, func(c *call) bool { return string(c.id) == string(during) })
	if i < 0 {
		i = slices.IndexFunc(u.calls, func(c *call) bool { return c.expiry == nil })
	}
	c := u.calls[max(i, 0)]
	if len(c.questions) >= maxQuestions {
		return false
	}
	if c.questions == nil {
		c.questions = map[string]*jsonrpc.Message{}
	}
	c.questions["q"+string(jsonrpc.NewID())] = msg
	c.wake()
	return true
}

// withdraw forgets a question that the server has cancelled.
func (u *Upstream) withdraw(id json.RawMessage) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, c := range u.calls {
		for key, msg := range c.questions {
			if string(msg.ID) == string(id) {
				delete(c.questions, key)
			}
		}
	}
}

func (u *Upstream) respond(response *jsonrpc.Message) {
	u.reply(func() *jsonrpc.Message { return response })
}

// reply makes and sends a response without blocking. A server that floods us gets none.
func (u *Upstream) reply(response func() *jsonrpc.Message) {
	if u.replying.Add(1) > maxReplies {
		u.replying.Add(-1)
		return
	}
	go func() {
		defer u.replying.Add(-1)
		u.link.Send(u.ctx, response())
	}()
}
