// More times what the yardstick does not: clients, resources, prompts, large and
// nested messages, progress, the proxy, the gateway's features and the command line.
// Each case runs at its usual size and at ten times that, and every reply is checked.
//
//	bench/run more
//	bench/run more -cases '^client'
//
// It prints Markdown tables of the time that one operation takes. The servers
// and relays that it needs are this same program, started in another role.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"time"
)

var (
	chosen    = flag.String("cases", "", "run only the cases whose name fits this `REGEXP`")
	only      = flag.String("only", "", "run only the contenders whose name fits this `REGEXP`")
	roundTime = flag.Duration("round", 150*time.Millisecond, "the length of one round")
	rounds    = flag.Int("rounds", 5, "rounds for each size of a case; contenders take turns and the median counts")
	dataDir   = flag.String("data", "", "a `FOLDER` with catalogs/*.jsonl of real tools; without it, tools are generated")
	builtDir  = flag.String("dir", "", "the `FOLDER` in which bench/run builds and installs")
	software  = flag.String("software", runtime.Version(), "`TEXT` that names the compilers and runtimes in the results")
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
	if !filepath.IsAbs(*builtDir) {
		return errors.New("-dir needs a full path; bench/run more builds the programs and sets it")
	}
	if *rounds < 1 {
		return errors.New("-rounds must be above zero")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	dir, err := os.MkdirTemp("", "toolbus-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	s := stage{toolbus: filepath.Join(*builtDir, "toolbus"), yardstick: filepath.Join(*builtDir, "yardstick"), dir: dir}
	if s.self, err = os.Executable(); err != nil {
		return err
	}

	var out table
	for _, c := range cases() {
		if !wantedCases.MatchString(c.name) {
			continue
		}
		var measured []timing
		for _, size := range []int{c.size, 10 * c.size} {
			times, err := c.measure(ctx, s, size, wantedContenders)
			if err != nil {
				return fmt.Errorf("%s at %d %s: %w", c.name, size, c.unit, err)
			}
			measured = append(measured, times)
		}
		out.add(c, measured[0], measured[1])
	}
	fmt.Printf(footnote, *software, *rounds, *roundTime)
	return nil
}
