package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/internal/results"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// The limits of a [Config] that sets none.
const (
	DefaultMaxTurns    = 50
	DefaultMaxTokens   = 5_000_000
	DefaultResultBytes = results.Limit
	DefaultCallTimeout = 10 * time.Minute
)

const (
	minResultBytes = 256

	// listWait is long, because a server that is late has no tools for a whole conversation.
	listWait = 30 * time.Second
)

// Config is the settings of a [Host]. Only Model is required.
type Config struct {
	Model  Model
	System string // goes first in the system prompt

	// Servers are put behind Guard. If that is nil, it is one with Rules that pins in memory.
	Servers []Server
	Guard   *guard.Guard
	Rules   []guard.Rule

	// Search says when the model finds the tools of Servers, and is not offered them all. Nil means
	// [gateway.SearchAuto], which here also searches when there are more tools than the model takes.
	Search *gateway.Search

	// Tools are offered beside those of Servers, whatever their Always says. Package script has one.
	// They need no approval, but the calls that they make to Servers do.
	Tools []gateway.Tool

	// Guarded takes the place of those five, for a program that runs a gateway of its own.
	Guarded *Guarded

	// Approve asks a person about a call, or about a server's use of the model (Method is then
	// [mcp.MethodSample]). If it is nil, both are refused. Its error ends [Conversation.Send].
	// In one conversation, only one of Approve, Elicit and ElicitURL runs at a time.
	// Each must return once its context is done.
	Approve func(context.Context, guard.Approval) (Verdict, error)

	// AskAboutChanges has Approve also decide on a withheld tool's new definition, which a yes pins. Set it only if a person answers.
	AskAboutChanges bool

	// Elicit and ElicitURL put a server's question to the user, as those of a [client.Client] do.
	// Servers are told which of them are set.
	Elicit    func(ctx context.Context, server string, e *mcp.Elicitation) (*mcp.ElicitResult, error)
	ElicitURL func(ctx context.Context, server string, e *mcp.Elicitation) (mcp.ElicitAction, error)

	// OnEvent hears what a conversation does, one event at a time, also while a person is being asked.
	OnEvent func(Event)

	MaxTurns    int           // replies of the model in one Send
	MaxTokens   int           // input and output in one Send, servers' sampling included
	ReplyTokens int           // of one reply; zero means the provider's default
	ResultBytes int           // text of one result; a longer one becomes a summary with a handle
	CallTimeout time.Duration // of one call, less the time that a person is being asked

	// Logger hears of servers that fail, tools that are left out and panics. Nil means [slog.Default].
	Logger *slog.Logger
}

// A Server is one server of a [Host].
type Server struct {
	Name    string      // goes before the names of its tools and prompts, as NAME__TOOL
	Handler mcp.Handler // a connection, or a server in this process
	Closer  io.Closer   // closed with the Host; nil means Handler, if that is an io.Closer
	Roots   []mcp.Root  // the folders that it is told to work in

	ReadOnly bool             // as in a [guard.Server]
	Labels   []guard.Labeling // likewise
}

// Guarded is a gateway, or a profile of one, in which every server is behind [guard.Guard.Server].
// Approval is the guard's work, so the tools of any other server would run unasked.
type Guarded struct {
	Handler mcp.Handler
	Servers []string // their names
}

// A Verdict is a person's answer to a [guard.Approval].
type Verdict int

// The answers.
const (
	No Verdict = iota
	Once

	// Always also approves later calls of that tool in that conversation, where they are
	// asked about for the same reason. To a question about flow it means Once.
	Always

	// Unasked refuses as No does, where there is no person to ask. The model is told so.
	Unasked

	// AllowDestinations also ends that conversation's questions about flow to the
	// [guard.Approval]'s Destinations. It lifts no rule. Where there are none, it means Once.
	AllowDestinations

	// ForScript also approves a script's later calls of that tool, as [guard.ForScript] says.
	// It means Once unless [guard.Approval.CanAllowForScript].
	ForScript
)

// A Host holds conversations between one model and some servers. It is safe for concurrent use.
type Host struct {
	config  Config
	servers []string // sorted
	client  *client.Client
	gateway *gateway.Gateway // nil if it is the caller's
}

// New returns a Host. It contacts neither the model nor a server.
func New(c Config) (*Host, error) {
	switch {
	case c.Model == nil:
		return nil, errors.New("host: Config.Model is nil; get one from package host/models")
	case c.Guarded != nil && (c.Guarded.Handler == nil || c.Servers != nil || c.Guard != nil || c.Rules != nil || c.Search != nil || c.Tools != nil):
		return nil, errors.New("host: Config.Guarded needs a Handler, and takes the place of Servers, Guard, Rules, Search and Tools")
	case c.Guard != nil && c.Rules != nil:
		return nil, errors.New("host: Config has both a Guard and Rules; give the rules to the Guard's SetPolicy")
	case min(c.MaxTurns, c.MaxTokens, c.ReplyTokens, c.ResultBytes) < 0 || c.CallTimeout < 0:
		return nil, errors.New("host: a limit in Config is negative; zero means its default")
	}
	c.MaxTurns, c.MaxTokens = cmp.Or(c.MaxTurns, DefaultMaxTurns), cmp.Or(c.MaxTokens, DefaultMaxTokens)
	c.ResultBytes = max(cmp.Or(c.ResultBytes, DefaultResultBytes), minResultBytes)
	c.CallTimeout, c.Logger = cmp.Or(c.CallTimeout, DefaultCallTimeout), cmp.Or(c.Logger, slog.Default())

	h := &Host{config: c}
	if c.Guarded != nil {
		h.client = h.newClient(c.Guarded.Handler)
		h.servers = slices.Clone(c.Guarded.Servers)
	} else if err := h.mount(); err != nil {
		return nil, fmt.Errorf("host: %w", err)
	}
	if slices.Contains(h.servers, "") {
		return nil, errors.New("host: a server has no name")
	}
	slices.Sort(h.servers)
	return h, nil
}

func (h *Host) mount() error {
	c, g := h.config, h.config.Guard
	if g == nil {
		g = guard.New(guard.Config{Logger: c.Logger})
		if err := g.SetPolicy(guard.Policy{Rules: c.Rules}); err != nil {
			return err
		}
	}
	for _, s := range c.Servers {
		if s.Name == "" || s.Handler == nil || slices.Contains(h.servers, s.Name) {
			return fmt.Errorf("the server %q needs a Handler and a Name of its own", s.Name)
		}
		h.servers = append(h.servers, s.Name)
	}
	search := cmp.Or(c.Search, &gateway.Search{Mode: gateway.SearchAuto})
	h.gateway = gateway.New(gateway.Config{ListWait: listWait, Logger: c.Logger, Search: *search})
	h.client = h.newClient(h.gateway)
	tools := slices.Clone(c.Tools)
	for i := range tools {
		tools[i].Always = true
	}
	if err := h.gateway.SetTools(tools...); err != nil {
		h.gateway.Close()
		return err
	}
	for _, s := range c.Servers {
		guarded := g.Protect(guard.Server{Name: s.Name, ReadOnly: s.ReadOnly, Labels: s.Labels, Closer: s.Closer}, s.Handler)
		readOnly := func(string) bool { return s.ReadOnly }
		if err := h.gateway.Mount(gateway.Server{Name: s.Name, Handler: guarded, Closer: guarded, Roots: s.Roots, ReadOnly: readOnly}); err != nil {
			h.gateway.Close()
			return err
		}
	}
	return nil
}

// newClient keeps no results, since one that came from a cache would pass the guards unseen.
// Nor has it time limits: the conversation's own know when a person is being asked.
func (h *Host) newClient(source mcp.Handler) *client.Client {
	c := client.New(source)
	c.CacheBytes, c.IdleTimeout, c.Timeout, c.Logger = -1, -1, -1, h.config.Logger
	if h.config.Elicit != nil {
		c.Elicit = relay(h.config.Elicit)
	}
	if h.config.ElicitURL != nil {
		c.ElicitURL = relay(h.config.ElicitURL)
	}
	if h.config.Approve != nil {
		c.Sample = sample
	}
	return c
}

// Close closes Config.Servers: see [Server.Closer].
func (h *Host) Close() error {
	if h.gateway == nil {
		return nil
	}
	return h.gateway.Close()
}

// checkServer returns an error unless the Host has a server of that name.
func (h *Host) checkServer(name string) error {
	if !slices.Contains(h.servers, name) {
		return fmt.Errorf("there is no server %q; the servers are %q", name, h.servers)
	}
	return nil
}
