// Package chat is the terminal side of toolbus chat: it reads messages and slash commands, shows the
// model's replies, asks for approvals, and saves the conversation. Package host runs the model.
package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/chats"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/observe"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/terminal"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/host"
	"github.com/toolbus-mcp/toolbus/host/models"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/setting"
)

// Newest is what --resume holds when it has no name. No conversation can be called that.
const Newest = "."

// Options are what one chat is run with.
type Options struct {
	In      *terminal.Input
	Out     *terminal.Output
	Screen  *terminal.Screen
	Version string // of the command, for telemetry

	// The command's flags.
	Model      string
	Question   string
	Resume     string
	Profile    string
	System     string
	Allow      []string
	MaxTurns   int
	MaxTokens  int
	ConfigFlag string

	Attended bool // a person is at the terminal

	// LoadConfig reads the config at path, or the default one if path is empty.
	LoadConfig func(path string) (*config.Config, error)

	// Suggestion returns a toolbus command for a message to suggest, which uses the config that LoadConfig read.
	Suggestion func(args string) string

	// OpenHub returns the servers. The observer is nil unless telemetry is on.
	OpenHub func(context.Context, *config.Config, *observe.Observer) (*hub.Hub, error)
}

// Run holds a conversation on the terminal, or answers once if nobody attends.
func Run(ctx context.Context, opts Options) error {
	return (&chat{Options: opts}).run(ctx)
}

// A chat is one run of toolbus chat.
type chat struct {
	Options

	config   *config.Config
	hub      *hub.Hub
	observer *observe.Observer
	agent    host.Config // all but the servers, which depend on a conversation's profile
	view     *view
	folder   chats.Folder

	talk     *host.Conversation
	file     *chats.File
	scope    chatScope
	refusals sync.Map // the lines already shown about what nobody was there to approve
}

func (c *chat) run(ctx context.Context) error {
	folder, err := files.HomePath("chats")
	if err != nil {
		return terminal.Usagef("%w", err)
	}
	c.folder = chats.Folder(folder)
	var saved []byte
	if c.Resume != "" {
		if c.file, saved, err = c.folder.Open(strings.TrimPrefix(c.Resume, Newest)); err != nil {
			return terminal.Usagef("%w", err)
		}
	}
	cfg, err := c.chooseConfig(saved)
	if err != nil {
		return err
	}
	c.config = cfg
	model, err := c.openModel(cfg, host.SavedModel(saved))
	if err != nil {
		return err
	}
	var flush func()
	c.observer, flush = observe.Start(c.Screen, c.Version)
	defer flush()
	if c.hub, err = c.OpenHub(ctx, cfg, c.observer); err != nil {
		return err
	}
	defer c.hub.Close()

	c.view = newView(c.Out, c.Screen, c.Attended)
	c.agent = host.Config{
		Model: c.observer.Model(model), System: c.System, MaxTurns: c.MaxTurns, MaxTokens: c.MaxTokens, Logger: c.Screen.Logger(),
		Approve: c.approve, AskAboutChanges: c.Attended, OnEvent: c.hear,
		CallTimeout: setting.Outlast(host.DefaultCallTimeout, cfg.LongestTimeout()),
	}
	if c.Attended {
		c.agent.Elicit = askFor(c, (*terminal.Asker).Elicit)
		c.agent.ElicitURL = askFor(c, (*terminal.Asker).Visit)
	}
	if c.Resume == "" {
		c.scope = c.scopeOf(c.Profile)
		err = c.start(ctx, nil)
	} else {
		err = c.restore(c.file, saved)
	}
	if err != nil {
		return err
	}
	c.warnOfIdleAllows()
	if !c.Attended {
		return c.answerOnce(ctx)
	}
	return c.converse(ctx, cfg)
}

// chooseConfig returns the config of --config, else that of a resumed conversation, else the default one, which may be empty.
func (c *chat) chooseConfig(resumed []byte) (*config.Config, error) {
	scope, _ := savedScope(resumed) // Restoring it reports any damage.
	cfg, err := c.LoadConfig(cmp.Or(c.ConfigFlag, scope.Config))
	if errors.Is(err, fs.ErrNotExist) && c.ConfigFlag == "" && scope.Config != "" {
		return nil, terminal.Usagef("the conversation was held with the config %s, which is gone; give another with --config", scope.Config)
	}
	if err != nil {
		return nil, err
	}
	return cfg, hub.Check(cfg, c.Profile)
}

// openModel lets a resumed conversation keep its model, unless --model names another.
func (c *chat) openModel(cfg *config.Config, resumed string) (host.Model, error) {
	c.Model = cmp.Or(c.Model, resumed, os.Getenv("TOOLBUS_MODEL"), cfg.Model)
	if c.Model == "" {
		return nil, terminal.Usagef(`no model is set. Give --model PROVIDER/NAME, set TOOLBUS_MODEL, or put "model": "PROVIDER/NAME" in %s.
  anthropic/NAME   with ANTHROPIC_API_KEY
  openai/NAME      with OPENAI_API_KEY
  gemini/NAME      with GEMINI_API_KEY
  ollama/NAME      a model that Ollama runs on this machine
  compatible/NAME  with OPENAI_BASE_URL, for llama.cpp, vLLM and the like`, cfg.Path)
	}
	model, err := models.Open(c.Model)
	if err != nil {
		return nil, terminal.Usagef("%w", err)
	}
	return model, nil
}

// newHost returns a Host for the servers that a profile chooses, or for all. It holds nothing that needs closing.
func (c *chat) newHost(profile string) (*host.Host, error) {
	settings := c.agent
	settings.Guarded = &host.Guarded{Handler: c.hub.Handler(profile)}
	for _, s := range c.config.Servers {
		if !s.Disabled {
			settings.Guarded.Servers = append(settings.Guarded.Servers, s.Name)
		}
	}
	return host.New(settings)
}

// start begins a conversation in the present scope.
func (c *chat) start(ctx context.Context, off []string) error {
	h, err := c.newHost(c.scope.Profile)
	if err != nil {
		return err
	}
	talk, err := h.Start(ctx, host.Options{Off: off})
	if err != nil {
		return err
	}
	c.talk = talk
	c.file = c.folder.New()
	return nil
}

// hear saves after each reply, so that even a program that is killed keeps the turns before.
func (c *chat) hear(e host.Event) {
	c.view.hear(e)
	if e.Kind == host.EventReply && e.Stop == host.StopCalls {
		c.save() // The save that ends the message reports a failure.
	}
}

func (c *chat) save() error {
	if len(c.talk.Messages()) == 0 {
		return nil
	}
	data, err := c.marshal()
	if err == nil {
		err = c.file.Write(data)
	}
	if err != nil {
		return fmt.Errorf("the conversation was not saved: %w", err)
	}
	return nil
}

// send gives the model a prompt, or text with the resources that its typed part mentions. Whatever comes of it, it saves.
func (c *chat) send(ctx context.Context, text, typed string) (answer *host.Answer, err error) {
	ctx, end := c.observer.Turn(ctx)
	defer func() { end(err) }()
	before := len(c.talk.Messages())
	if name, rest, ok := cutSlash(text, typed); ok {
		answer, err = c.runPrompt(ctx, name, rest)
	} else {
		uris := mentions(ctx, c.talk, typed)
		for _, uri := range uris {
			c.Screen.Show("+ " + terminal.OneLine(uri))
		}
		answer, err = c.talk.Send(ctx, text, uris...)
	}
	c.view.settle()
	if err := c.save(); err != nil {
		c.Screen.Say("%v", err)
	}
	switch {
	case errors.Is(err, host.ErrBudget):
		err = fmt.Errorf("%w; --max-turns and --max-tokens set it", err)
	case errors.Is(err, host.ErrContextFull):
	case err != nil:
		return answer, err
	case answer.Err() == nil:
		return answer, nil
	case len(c.talk.Messages()) == before:
		err = fmt.Errorf("%w; your message is not kept", answer.Err())
	default:
		err = answer.Err()
	}
	return answer, &terminal.ExitError{Status: terminal.StatusFailed, Err: err}
}
