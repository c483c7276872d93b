// Scripts compares direct tool calls with run_script, and with FastMCP's code mode, on tasks for real servers.
//
//	bench/run scripts
//
// It prints tokens, turns and times as Markdown tables, and exits with 1 if an answer is wrong or a goal is missed.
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
	"time"
)

var (
	dir    = flag.String("dir", ".", "the `FOLDER` into which bench/run has put the programs")
	gitea  = flag.String("gitea", "gitea", "the `PATH` of Gitea")
	seed   = flag.Uint64("seed", 1, "the seed of the servers' data")
	rounds = flag.Int("rounds", 5, "time each task `N` times")
)

// settle is the pause before each solution, in which the one before finishes its cleaning up.
const settle = 20 * time.Millisecond

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	if *rounds < 1 {
		return errors.New("-rounds must be 1 or more")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	built, err := filepath.Abs(*dir)
	if err != nil {
		return err
	}
	home, err := os.MkdirTemp("", "toolbus-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	s := &stage{company: newCompany(*seed), built: built, home: home}
	defer s.close()
	log.Print("filling the servers")
	if err := s.open(ctx, *gitea); err != nil {
		return err
	}

	costs := make([][ways]cost, len(tasks))
	for i, t := range tasks {
		log.Print(t.name)
		if costs[i], err = s.measure(ctx, t, *rounds, settle, direct, alone, script, transform, tuned); err != nil {
			return err
		}
	}
	goals := reportSavings(costs)
	if err := s.reportDefinitions(ctx); err != nil {
		return err
	}
	fmt.Println("The solutions are model-written in advance. This does not measure how often a model writes a right script.")
	goals = append(goals, reportTimes(costs)...)
	overhead, err := s.reportOverhead(ctx)
	if err != nil {
		return err
	}
	return reportGoals(append(goals, overhead...))
}
