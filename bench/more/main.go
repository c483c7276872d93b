// More times what the yardstick does not: clients, resources, prompts, large and
// nested messages, progress, the proxy and the command line. Each case runs at
// its usual size and at ten times that, and every reply is checked.
//
//	go -C bench run ./more
//	go -C bench run ./more -cases '^client'
//
// It prints a Markdown table of the time that one operation takes. The servers
// and relays that it needs are this same program, started in another role.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"time"
)

var (
	chosen    = flag.String("cases", "", "run only the cases whose name fits this `REGEXP`")
	only      = flag.String("only", "", "run only the contenders whose name fits this `REGEXP`")
	roundTime = flag.Duration("round", 150*time.Millisecond, "the length of one round")
	dataDir   = flag.String("data", "../../shared/data", "a `FOLDER` with catalogs/*.jsonl of real tools; without it, tools are generated")
	nodeDir   = flag.String("node", "../build/bench/ts", "a `FOLDER` whose node_modules has @modelcontextprotocol/client; bench/run installs it")
)

func main() {
	log.SetFlags(0)
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		if err := roles[os.Args[1]](os.Args[2:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	wantedCases, err := regexp.Compile(*chosen)
	if err != nil {
		return fmt.Errorf("-cases: %w", err)
	}
	wantedContenders, err := regexp.Compile(*only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	dir, err := os.MkdirTemp("", "toolbus-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	s := stage{toolbus: filepath.Join(dir, "toolbus.exe"), yardstick: filepath.Join(dir, "yardstick.exe"), dir: dir}
	if s.self, err = os.Executable(); err != nil {
		return err
	}
	if err := build(ctx, s.toolbus, "cmd/toolbus"); err != nil {
		return err
	}
	if err := build(ctx, s.yardstick, "internal/fixture/yardstick"); err != nil {
		return err
	}

	if _, err := os.Stat(filepath.Join(*nodeDir, "node_modules", "@modelcontextprotocol", "client")); err != nil {
		log.Printf("the TypeScript client is left out, since %s does not have it; see -node", *nodeDir)
		*nodeDir = ""
	}

	printHeader()
	for _, c := range cases() {
		if !wantedCases.MatchString(c.name) {
			continue
		}
		for _, size := range []int{c.size, 10 * c.size} {
			times, err := c.measure(ctx, s, size, wantedContenders)
			if err != nil {
				return fmt.Errorf("%s at %d %s: %w", c.name, size, c.unit, err)
			}
			printRow(c, size, times)
		}
	}
	fmt.Print(footnote)
	return nil
}

// build compiles a program of the main module, which is the folder above.
func build(ctx context.Context, to, pkg string) error {
	if out, err := exec.CommandContext(ctx, "go", "-C", "..", "build", "-o", to, "./"+pkg).CombinedOutput(); err != nil {
		return fmt.Errorf("building %s (run this from the bench folder): %w\n%s", pkg, err, out)
	}
	return nil
}
