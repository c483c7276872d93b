package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/share"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/store"
)

// An Option is a setting of a server. Of two [Config] or [Validator] options, the last counts. [Docs], [Union] and [Extension] options add up.
type Option interface {
	apply(*Server)
}

// Config is the [Option] that holds a server's settings. A zero field means its default.
type Config struct {
	// These describe the server to hosts. Version is 0.0.0 by default.
	Version     string
	Title       string
	Description string
	WebsiteURL  string
	Icons       []mcp.Icon

	// Instructions tell a model how to use the server as a whole.
	Instructions string

	// Logger takes the panics of handlers, the failures of the Bus and the limits that are reached.
	// It is for the operator; the function [Logger] is for the client. Nil means [slog.Default].
	Logger *slog.Logger

	// PageSize is the most items in one page of a list; 4,000.
	PageSize int

	// ListCache is how clients may keep lists and the answer to server/discover.
	// A list that may differ by caller is never public.
	ListCache Cache

	// NoOutputSchema leaves every tool's output schema out of its definition. See [ToolDef.NoOutputSchema].
	NoOutputSchema bool

	// Extensions are declared in the server's capabilities, and their methods served.
	Extensions []Extension

	// AnswerTime is how long a user has to answer a question; 15 minutes.
	AnswerTime time.Duration

	// StateKey seals what a client carries between the rounds of a call: at
	// least 32 random bytes, kept secret. By default each Server makes its own.
	// Replicas of one endpoint need the same key and name.
	StateKey []byte

	// SharedKey, if set, takes the place of StateKey, for a key that is not at hand from the start. It is
	// called for each round of a question, which is refused if it fails. Other requests do not need it.
	SharedKey func(context.Context) ([]byte, error)

	// Store holds tasks, and the tickets that let a confirmation be used only once. The default
	// is memory: 256 MiB for tasks and 32 MiB for tickets, so that neither crowds out the other.
	// A [store.Memory] keeps a share for each caller. Other stores do not tell callers apart.
	Store store.Store

	// Bus carries change notices to the clients that listen. The default reaches
	// those of this Server; replicas of one endpoint share one.
	Bus store.Bus

	// Tasks are the settings of tools that run as tasks.
	Tasks TaskConfig
}

func (c Config) apply(s *Server) { s.config = c }

// configure fills in the defaults of the settings, and prepares what follows from them.
func (s *Server) configure(name string) {
	c := &s.config
	if name == "" {
		s.mistakes = append(s.mistakes, errors.New("the server has no name: pass one to server.New"))
	}
	if c.PageSize < 0 || c.AnswerTime < 0 || c.ListCache.TTL < 0 {
		s.mistakes = append(s.mistakes, errors.New("the Config's PageSize, AnswerTime and ListCache.TTL cannot be negative"))
	}
	c.PageSize = cmp.Or(c.PageSize, 4000)
	c.AnswerTime = cmp.Or(c.AnswerTime, 15*time.Minute)
	s.types.Warn = s.warnOfTag
	s.limitLog = share.NewLog(c.Logger)
	s.sharesStore = c.Store != nil
	if s.taskStore = c.Store; c.Store == nil {
		c.Store, s.taskStore = &store.Memory{MaxBytes: 32 << 20}, &store.Memory{MaxBytes: 256 << 20}
	}
	if c.Bus == nil {
		c.Bus = &store.MemoryBus{}
	}
	s.topicPrefix = strconv.Quote(name) + " "
	var err error
	if s.sealer, err = newSealer(c, "server "+name); err != nil {
		s.mistakes = append(s.mistakes, fmt.Errorf("the Config's StateKey: %w", err))
	}
	s.meta = mcp.Object{{Name: mcp.MetaServerInfo, Value: rawjson.MustMarshal(mcp.Implementation{
		Name: name, Version: cmp.Or(c.Version, "0.0.0"),
		Title: c.Title, Description: c.Description, WebsiteURL: c.WebsiteURL, Icons: c.Icons,
	})}}
	s.extend()
}
