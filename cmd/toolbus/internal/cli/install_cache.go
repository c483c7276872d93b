package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/auth"
	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/hosts"
	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/hub"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
)

// fillLimit leaves a launcher time to download its server.
const fillLimit = 2 * time.Minute

// A cacheJob is a server to list, in the way that the host will reach it.
type cacheJob struct {
	server string
	alone  bool // through proxy, and not the merged entry
}

func cacheJobs(edits []*hosts.Edit) (jobs []cacheJob) {
	add := func(servers []string, alone bool) {
		for _, name := range servers {
			if job := (cacheJob{name, alone}); !slices.Contains(jobs, job) {
				jobs = append(jobs, job)
			}
		}
	}
	for _, edit := range edits {
		add(edit.Wrapped, true)
		add(edit.Unwrapped, true)
		add(edit.Merged, false)
	}
	return jobs
}

// fillCache lists each installed server once, so that the host's first list waits for none.
// A server that fails is reported, and is no error: the host will try it again.
func (a *app) fillCache(ctx context.Context, c *config.Config, edits []*hosts.Edit) error {
	jobs := cacheJobs(edits)
	if len(jobs) == 0 {
		return nil
	}
	opts := a.hubOptions(hub.Inspect)
	opts.Logger = slog.New(slog.DiscardHandler) // Each failure gets one line below.
	h, err := hub.Open(ctx, c, opts)
	if err != nil {
		a.screen.Say("warning: no server was started: %v", err)
		return nil
	}
	defer h.Close()

	a.screen.Say("starting each server once, to cache its tools; the install is done, and Ctrl-C skips this")
	var mu sync.Mutex
	done := 0
	var merged []*checkup
	var wg sync.WaitGroup
	turns := make(chan struct{}, parallelChecks)
	for _, job := range jobs {
		turns <- struct{}{}
		wg.Go(func() {
			defer func() { <-turns }()
			s, _ := c.Server(job.server)
			outcome, probe := a.fillOne(ctx, h, s, job.alone)
			mu.Lock()
			defer mu.Unlock()
			done++
			if probe != nil {
				merged = append(merged, &checkup{Name: s.Name, pages: probe.Pages, uris: probe.URIs})
			}
			if ctx.Err() == nil {
				a.screen.Say("[%d/%d] %s: %s", done, len(jobs), safetext.Line(s.Name), outcome)
			}
		})
	}
	wg.Wait()
	slices.SortFunc(merged, func(a, b *checkup) int { return cmp.Compare(a.Name, b.Name) })
	for _, warning := range appWarnings(merged, nil) {
		a.screen.Say("warning: %s", safetext.Line(warning))
	}
	return ctx.Err()
}

// toolLister returns a function that starts a server, once at most, for the names of its tools. They are nil if that fails.
func (a *app) toolLister(ctx context.Context, c *config.Config) func(server string) []string {
	known := map[string][]string{}
	return func(server string) []string {
		if _, asked := known[server]; !asked {
			known[server] = a.toolNames(ctx, c, server)
		}
		return known[server]
	}
}

func (a *app) toolNames(ctx context.Context, c *config.Config, server string) []string {
	a.screen.Say("starting %s, to compare its tools with the host's rules", safetext.Line(server))
	ctx, cancel := context.WithTimeout(ctx, fillLimit)
	defer cancel()
	opts := a.hubOptions(hub.Inspect)
	opts.Logger = slog.New(slog.DiscardHandler) // Filling the cache reports a server that fails.
	h, err := hub.Open(ctx, c, opts)
	if err != nil {
		return nil
	}
	defer h.Close()
	s, _ := c.Server(server)
	probe, err := h.Probe(ctx, s, opts.Logger)
	if err != nil {
		return nil
	}
	return probe.Tools
}

// fillOne returns what became of a server, in words. The probe is nil unless the server is merged and was listed.
func (a *app) fillOne(ctx context.Context, h *hub.Hub, s config.Server, alone bool) (outcome string, probe *hub.Probe) {
	if s.Problem != nil && s.WrappedOnly {
		return "skipped, since only the host can start it", nil
	}
	ctx, cancel := context.WithTimeout(ctx, fillLimit)
	defer cancel()
	var err error
	if alone {
		err = h.FillCache(ctx, s, true)
	} else if probe, err = h.Probe(ctx, s, slog.New(slog.DiscardHandler)); err == nil {
		err = probe.CacheErr
	}
	switch {
	case err == nil:
		return "ready", probe
	case errors.Is(err, auth.ErrLoginRequired):
		return "needs a login; run: " + h.LoginCommand(s), probe
	}
	return "did not start; to see why, run: " + a.suggestion("doctor "+safetext.ShellWord(s.Name)), probe
}
