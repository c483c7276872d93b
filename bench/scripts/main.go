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
	"time"

	"github.com/toolbus-mcp/toolbus/bench/internal/program"
)

var (
	gitea  = flag.String("gitea", "gitea", "the `PATH` of Gitea")
	seed   = flag.Uint64("seed", 1, "the seed of the servers' data")
	rounds = flag.Int("rounds", 5, "time each task `N` times")
)

// settle is the pause before each solution, in which the one before finishes its cleaning up.
const settle = 20 * time.Millisecond

func main() { program.Main(run) }

func run(ctx context.Context, folders program.Folders) error {
	if *rounds < 1 {
		return errors.New("-rounds must be 1 or more")
	}
	s := &stage{company: newCompany(*seed), built: folders.Built, home: folders.Home}
	defer s.close()
	log.Print("filling the servers")
	if err := s.open(ctx, *gitea); err != nil {
		return err
	}

	costs := make([][ways]cost, len(tasks))
	for i, t := range tasks {
		log.Print(t.name)
		measured, err := s.measure(ctx, t, *rounds, settle, direct, alone, script, transform, tuned)
		if err != nil {
			return err
		}
		costs[i] = measured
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
