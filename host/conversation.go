package host

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/internal/names"
)

// A Conversation is one exchange with the model. Its system prompt and its tools are fixed
// by its first message, and its history only grows. It is safe for concurrent use,
// but takes one [Conversation.Send] at a time.
type Conversation struct {
	host     *Host
	busy     atomic.Bool
	person   person
	emitting sync.Mutex
	memo     sync.Map // the model's

	mu    sync.Mutex
	state state
	offer *offer
}

// Options are the settings of one conversation.
type Options struct {
	Off []string // servers that start switched off, so their tools are not offered
}

// Start lists the servers' tools and begins a conversation. It does not contact the model.
func (h *Host) Start(ctx context.Context, o Options) (*Conversation, error) {
	for _, name := range o.Off {
		if err := h.checkServer(name); err != nil {
			return nil, err
		}
	}
	c := h.conversation(state{ID: strings.ToLower(rand.Text()), Flow: new(guard.Flow)})
	if err := c.list(ctx, slices.Clone(o.Off)); err != nil {
		return nil, err
	}
	return c, nil
}

func (h *Host) conversation(s state) *Conversation {
	s.Version, s.Model = formatVersion, h.config.Model.Info().Name
	return &Conversation{host: h, state: s, person: person{turn: make(chan struct{}, 1)}}
}

// snapshot returns the state as it is now. Its slices are only ever appended to or replaced.
func (c *Conversation) snapshot() state {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state
}

func (c *Conversation) update(change func(*state)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.state)
}

// ID returns a random name for the conversation, which stays when it is resumed.
func (c *Conversation) ID() string { return c.snapshot().ID }

// Messages returns the history, in which every call has its result. The caller must not change the messages.
func (c *Conversation) Messages() []Message { return slices.Clone(c.snapshot().Messages) }

// Usage returns the tokens of the whole conversation, servers' sampling included.
func (c *Conversation) Usage() Usage { return c.snapshot().Usage }

// A ServerState is one server as a conversation has it.
type ServerState struct {
	Name  string
	On    bool
	Tools []string // those that the model is offered or can find, as SERVER__NAME
}

// Servers returns the servers in the order of their names.
func (c *Conversation) Servers() []ServerState {
	s := c.snapshot()
	var tools []string
	for _, t := range s.Tools {
		tools = append(tools, t.Source.Name)
	}
	byPrefix := map[string][]string{}
	for _, tool := range append(tools, s.Findable...) {
		if prefix, _, found := strings.Cut(tool, names.Separator); found {
			byPrefix[prefix] = append(byPrefix[prefix], tool)
		}
	}
	var all []ServerState
	for _, name := range c.host.servers {
		server := ServerState{Name: name, On: !slices.Contains(s.Off, name), Tools: byPrefix[name]}
		if short := names.Short(name); short != name {
			server.Tools = slices.Concat(server.Tools, byPrefix[short])
		}
		all = append(all, server)
	}
	return all
}

// SetServer switches a server on or off. Before the first message, that decides whether its tools are offered.
// After it the tools stay as they are: calls to a server that is off get an error,
// and one that was off at first gives only its resources and prompts, unless the model searches.
func (c *Conversation) SetServer(ctx context.Context, name string, on bool) error {
	if err := c.host.checkServer(name); err != nil {
		return err
	}
	switched := func(off []string) []string {
		if off = slices.DeleteFunc(slices.Clone(off), func(s string) bool { return s == name }); !on {
			off = append(off, name)
		}
		return off
	}
	if c.isNew() && c.busy.CompareAndSwap(false, true) {
		defer c.busy.Store(false)
		if c.isNew() { // A Send may have come and gone meanwhile.
			return c.list(ctx, switched(c.snapshot().Off))
		}
	}
	var searches bool
	c.update(func(s *state) { s.Off, searches = switched(s.Off), c.offer.searches })
	if on && searches {
		return c.findAgain(ctx, name)
	}
	return nil
}

func (c *Conversation) isNew() bool { return len(c.snapshot().Messages) == 0 }

// checkOn returns an error if a server is switched off.
func (c *Conversation) checkOn(server string) error {
	if slices.Contains(c.snapshot().Off, server) {
		return switchedOff(server)
	}
	return nil
}

func switchedOff(server string) error {
	return noticef("the user has switched off the server %q in this conversation", server)
}
