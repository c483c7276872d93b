// Package toolbus is the short way into the Model Context Protocol: [Main] runs
// a server, and [Connect] calls one.
//
// Package server builds a server from typed Go functions, package client makes
// typed calls, and packages stdio and mcphttp are the transports. All of them
// meet in one interface, [mcp.Handler].
package toolbus

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/internal/serving"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcphttp"
	"github.com/toolbus-mcp/toolbus/stdio"
)

// Main is the body of a server's main function. It parses the command line, and
// serves h on stdio, or with -http ADDR over HTTP at /mcp. On a failure it prints
// the reason and exits. A program with settings or flags of its own uses a [Program].
func Main(h mcp.Handler) {
	var p Program
	p.RegisterFlags(flag.CommandLine)
	flag.Parse()
	budget.TellCollector()
	err := p.Run(h)
	if flagged, ok := errors.AsType[serving.DeclarationError](err); ok {
		exit(2, flagged)
	} else if err != nil {
		exit(1, err)
	}
}

func exit(status int, err error) {
	fmt.Fprintf(os.Stderr, "%s: %v\n", filepath.Base(os.Args[0]), err)
	os.Exit(status)
}

// A Program is [Main] in steps.
type Program struct {
	// Addr is where to serve HTTP; a bare ":PORT" means loopback. If it is empty, the program serves stdio.
	Addr string

	// HTTP holds the settings for HTTP. Its Limits and Logger apply to stdio too, and Run sets its Handler.
	HTTP mcphttp.Server
}

// RegisterFlags defines the flags -http, -allow-host, -allow-origin and -allow-anyone.
func (p *Program) RegisterFlags(flags *flag.FlagSet) {
	addTo := func(list *[]string) func(string) error {
		return func(value string) error {
			*list = append(*list, value)
			return nil
		}
	}
	flags.StringVar(&p.Addr, "http", p.Addr, "serve HTTP at `ADDR`/mcp instead of stdio; a bare :PORT means this machine only")
	flags.Func("allow-host", "accept `NAME` as the Host of a request, such as a reverse proxy's (repeatable)", addTo(&p.HTTP.AllowedHosts))
	flags.Func("allow-origin", "let web pages from `ORIGIN` call the server (repeatable)", addTo(&p.HTTP.AllowedOrigins))
	flags.BoolVar(&p.HTTP.AllowAnyone, "allow-anyone", p.HTTP.AllowAnyone, "let anyone who can reach -http call every tool, without authorization")
}

// Run serves h until its input ends, or until an interrupt or SIGTERM, and lets
// running calls and tasks finish. If h has a method Err that returns an error, as a
// server with mistakes in its declarations does, Run returns that at once. To find such a
// server behind middleware, Run first sends any other h one ping whose context is cancelled.
func (p *Program) Run(h mcp.Handler) error {
	if err := declarationMistakes(h); err != nil {
		return serving.DeclarationError{Err: err}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	if p.Addr == "" {
		return (&stdio.Server{Handler: h, Limits: p.HTTP.Limits, Logger: p.HTTP.Logger}).Serve(ctx)
	}
	p.HTTP.Handler = h
	l, err := p.HTTP.Listen(p.Addr)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "serving MCP at http://%s%s\n", l.Addr(), mcphttp.Path)
	return p.HTTP.Serve(ctx, l)
}

// declarationMistakes returns the mistakes of h, or of the server that h wraps.
func declarationMistakes(h mcp.Handler) error {
	if checked, ok := h.(interface{ Err() error }); ok {
		return checked.Err()
	}
	ctx, cancel := context.WithCancel(context.Background())
	cancel() // A handler that forwards to another process must not wait for it.
	_, err := h.ServeMCP(ctx, &mcp.Request{Method: "ping"})
	mistakes, _ := errors.AsType[serving.DeclarationError](err)
	return mistakes.Err
}

// Connect returns a client for the server at an http or https URL, or else for
// the one that a command starts. It connects on first use. Close the client when done.
//
// A command inherits ordinary settings, but no credentials; to give it some, use [stdio.Dialer].
func Connect(urlOrCommand string, args ...string) *client.Client {
	var c *client.Client
	options := mcp.DialOptions{Answer: func(ctx context.Context, q mcp.Question) (json.RawMessage, error) { return c.Answer(ctx, q) }}
	if strings.Contains(urlOrCommand, "://") {
		c = client.New((&mcphttp.Dialer{DialOptions: options}).Dial(urlOrCommand))
	} else {
		c = client.New((&stdio.Dialer{DialOptions: options}).Dial(urlOrCommand, args...))
	}
	return c
}
