package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolbus-mcp/toolbus/auth"
	"github.com/toolbus-mcp/toolbus/internal/roots"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	loginWait  = 45 * time.Second // of one request; many hosts give up after a minute
	loginPause = time.Minute      // after a login, in case the server refuses its token too
)

func (a *app) proxyCommand() *cobra.Command {
	var at endpoint
	cmd := &cobra.Command{
		Use:   "proxy SERVER",
		Short: "Serve one server, unchanged, on stdio or HTTP",
		Example: `  toolbus proxy https://mcp.example.com/mcp
  toolbus proxy --http :8080 -- go run ./examples/shop`,
		ValidArgsFunction: a.completeServer,
		RunE: func(cmd *cobra.Command, args []string) error {
			return classify(a.proxy(cmd.Context(), &at, args, cmd.ArgsLenAtDash()))
		},
	}
	a.dial.register(cmd)
	at.register(cmd)
	return cmd
}

func (a *app) proxy(ctx context.Context, at *endpoint, args []string, dash int) error {
	header, err := a.dial.header() // First, since a header without its quotes leaves a key among args.
	if err != nil {
		return err
	}
	t, rest, err := a.splitTarget(args, dash)
	if err != nil {
		return err
	}
	if len(rest) > 0 {
		return usagef("too many arguments; usage: toolbus proxy SERVER\nWith -- COMMAND, leave SERVER out.")
	}
	given, err := a.rootsFor(t)
	if err != nil {
		return err
	}
	conn, err := a.connect(t, answerRoots(given))
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var h mcp.Handler = conn
	if t.config != nil {
		h = a.withoutCredentials(t.entry, header, h)
	}
	if given != nil {
		h = roots.Replace(h, given)
	}
	if t.url != "" && at.addr == "" { // An HTTP caller may be far from this machine's browser.
		h = &browserLogin{next: h, logIn: func() error { return a.logIn(ctx, t, a.unattendedBrowser(t)) }}
	}
	if h = a.tellingWhy(t, h); t.isRestricted() {
		if h, _, err = a.restrict(t, h, t.config.Limits); err != nil {
			return err
		}
	}
	return a.serveAt(ctx, at, h)
}

// tellingWhy lets the client know why t gave no answer, which a transport would keep from it.
func (a *app) tellingWhy(t target, next mcp.Handler) mcp.Handler {
	return mcp.HandlerFunc(func(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
		res, err := next.ServeMCP(ctx, req)
		if err == nil || ctx.Err() != nil {
			return res, err
		}
		err = a.explain(t, err)
		if _, refused := errors.AsType[*mcp.Error](err); refused {
			return nil, err
		}
		failure := mcp.Errorf(mcp.CodeInternal, "the server %q is unavailable: %v", t.label, err)
		a.screen.say("%s", failure.Message)
		return nil, failure
	})
}

// A browserLogin logs in when the server demands it, and then repeats the requests that were turned away.
type browserLogin struct {
	next  mcp.Handler
	logIn func() error

	mu     sync.Mutex
	latest *loginAttempt
}

type loginAttempt struct {
	done  chan struct{} // closed once the other fields are set
	err   error
	ended time.Time
}

func (b *browserLogin) ServeMCP(ctx context.Context, req *mcp.Request) (*mcp.Result, error) {
	res, err := b.next.ServeMCP(ctx, req)
	if !errors.Is(err, auth.ErrLoginRequired) || errors.Is(err, mcp.ErrInterrupted) {
		return res, err
	}
	attempt := b.attempt()
	select {
	case <-attempt.done:
	case <-time.After(loginWait):
		return nil, fmt.Errorf("%w, and its page is open in the browser", err)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if attempt.err != nil {
		return nil, fmt.Errorf("%w (%v)", err, attempt.err)
	}
	return b.next.ServeMCP(ctx, req)
}

// attempt returns the login to wait for. After one that failed there is no other, so that a host that retries opens no more pages.
func (b *browserLogin) attempt() *loginAttempt {
	b.mu.Lock()
	defer b.mu.Unlock()
	if last := b.latest; last != nil {
		select {
		case <-last.done:
			if last.err != nil || time.Since(last.ended) < loginPause {
				return last
			}
		default:
			return last
		}
	}
	attempt := &loginAttempt{done: make(chan struct{})}
	go func() {
		defer close(attempt.done)
		attempt.err = b.logIn()
		attempt.ended = time.Now()
	}()
	b.latest = attempt
	return attempt
}
