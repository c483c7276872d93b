// Shell times a warm tool call from the command line, from the command's start to its exit,
// for Toolbus and for mcporter. Each keeps its own process of the same Node server alive.
//
//	bench/run shell
//
// It prints each one's median, and exits with 1 if Toolbus misses a target.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/toolbus-mcp/toolbus/bench/internal/program"
	"github.com/toolbus-mcp/toolbus/bench/results"
)

const (
	warmUps = 3
	hits    = 3 // that each call asks for
)

var (
	calls    = flag.Int("calls", 50, "time `N` calls of each")
	maxTime  = flag.Duration("max", 15*time.Millisecond, "the target for Toolbus's median")
	minRatio = flag.Float64("need", 10, "the target for mcporter's time over Toolbus's, at the median")
)

func main() { program.Main(run) }

func run(ctx context.Context, folders program.Folders) error {
	if *calls < 1 {
		return errors.New("-calls must be 1 or more")
	}
	toolbus := &contender{name: "toolbus", command: []string{filepath.Join(folders.Built, "toolbus")}, stop: []string{"stop", "--all"}}
	mcporter := &contender{name: "mcporter", command: []string{"node", filepath.Join(folders.Built, "mcporter/node_modules/mcporter/dist/cli.js")}, stop: []string{"daemon", "stop"}}
	toolbus.tool = []string{"up", "search_logbook"}
	mcporter.tool = []string{"up.search_logbook"}
	mcporter.entry.Lifecycle = "keep-alive"
	contenders := []*contender{toolbus, mcporter}
	for _, c := range contenders {
		if err := c.configure(filepath.Join(folders.Home, c.name), filepath.Join(folders.Built, "ts/server.mjs")); err != nil {
			return err
		}
		defer c.run(context.WithoutCancel(ctx), c.stop...)
	}
	if err := measure(ctx, contenders); err != nil {
		return err
	}

	fmt.Println("| Command | Median | Fastest | 90th percentile |\n|---|--:|--:|--:|")
	for _, c := range contenders {
		fmt.Printf("| %s | %.1f ms | %.1f ms | %.1f ms |\n", c.name, ms(c.percentile(50)), ms(c.percentile(0)), ms(c.percentile(90)))
	}
	ratio := results.OverBest(results.Rates(toolbus.times), results.Rates(mcporter.times))
	fmt.Printf("\nmcporter takes %s as long, over %d calls each.\n", ratio, *calls)
	if toolbus.percentile(50) >= *maxTime || ratio.Median < *minRatio {
		return fmt.Errorf("missed: the targets are under %v, and %g times", *maxTime, *minRatio)
	}
	return nil
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

// measure has the contenders take turns, so that a busy moment is not one's alone.
func measure(ctx context.Context, contenders []*contender) error {
	for i := range warmUps + *calls {
		for _, c := range contenders {
			if err := c.call(ctx, fmt.Sprintf("case-%d-stalled", i), i >= warmUps); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	return nil
}

// A contender is a command with a home folder of its own, in which it also runs.
type contender struct {
	name    string
	command []string
	tool    []string // how it names the tool
	stop    []string // the arguments that end what it keeps
	entry   entry

	home  string
	times []time.Duration
}

type entry struct {
	Command   string   `json:"command"`
	Args      []string `json:"args"`
	Lifecycle string   `json:"lifecycle,omitempty"`
}

func (c *contender) configPath() string { return filepath.Join(c.home, "servers.json") }

// startsPath names a file that grows by a line whenever the server starts.
func (c *contender) startsPath() string { return filepath.Join(c.home, "starts") }

func (c *contender) configure(home, server string) error {
	c.home = home
	c.entry.Command = "sh"
	c.entry.Args = []string{"-c", `echo >>"$1" && exec node "$2"`, "sh", c.startsPath(), server}
	config := map[string]any{"mcpServers": map[string]entry{"up": c.entry}}
	if c.entry.Lifecycle != "" {
		config["imports"] = []string{} // mcporter would look for seven editors' settings on each call.
	}
	text, err := json.Marshal(config)
	if err != nil {
		return err
	}
	if err := os.Mkdir(home, 0o700); err != nil {
		return err
	}
	return os.WriteFile(c.configPath(), text, 0o600)
}

// call checks the reply. A timed call must also find the server running.
func (c *contender) call(ctx context.Context, query string, timed bool) error {
	before, _ := os.ReadFile(c.startsPath()) // There is none before the first call.
	start := time.Now()
	out, err := c.run(ctx, slices.Concat([]string{"call"}, c.tool, []string{"query=" + query, fmt.Sprint("limit=", hits)})...)
	took := time.Since(start)
	if err != nil {
		return err
	}
	if strings.Count(out, query) != hits {
		return fmt.Errorf("want %d hits for %s, got %.500s", hits, query, out)
	}
	after, err := os.ReadFile(c.startsPath())
	if err != nil || !timed {
		return err
	}
	if len(after) != len(before) {
		return errors.New("the server was started again, so the call was not warm")
	}
	c.times = append(c.times, took)
	return nil
}

// run passes on none of the user's settings, and so no CI, with which Toolbus keeps nothing.
func (c *contender) run(ctx context.Context, args ...string) (string, error) {
	line := slices.Concat(c.command, []string{"--config", c.configPath()}, args)
	cmd := exec.CommandContext(ctx, line[0], line[1:]...)
	cmd.Dir = c.home
	cmd.Env = []string{"HOME=" + c.home, "PATH=" + os.Getenv("PATH")}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%w\n%.500s", err, &stderr)
	}
	return string(out), nil
}

func (c *contender) percentile(p int) time.Duration {
	return slices.Sorted(slices.Values(c.times))[len(c.times)*p/100]
}
