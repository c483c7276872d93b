package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/toolbus-mcp/toolbus/bench/results"
)

// A goal is a measured figure beside its target.
type goal struct {
	what, target string
	got          float64
	met          bool
}

func under(what string, got, limit float64) goal {
	return goal{what, fmt.Sprint("under ", limit), got, got < limit}
}

func atLeast(what string, got, limit float64) goal {
	return goal{what, fmt.Sprint("at least ", limit), got, got >= limit}
}

// reportSavings prints the tokens and turns of each task. The costs are in the order of tasks.
func reportSavings(costs [][ways]cost) []goal {
	fmt.Println("\n| Task | Direct calls | Direct turns | Script turns | Direct tokens | Script tokens | Times fewer tokens |\n|---|--:|--:|--:|--:|--:|--:|")
	var tokens, turns []float64
	for i, c := range costs {
		tokens = append(tokens, float64(c[direct].tokens)/float64(c[script].tokens))
		turns = append(turns, float64(c[direct].turns)/float64(c[script].turns))
		fmt.Printf("| %s | %d | %d | %d | %d | %d | %.1f |\n",
			tasks[i].name, c[direct].calls, c[direct].turns, c[script].turns, c[direct].tokens, c[script].tokens, tokens[i])
	}
	return []goal{atLeast("times fewer tokens, at the median", median(tokens), 10), atLeast("times fewer turns, at the median", median(turns), 5)}
}

// reportDefinitions prints the tokens of the tools that scripts add to the list.
func (s *stage) reportDefinitions(ctx context.Context) error {
	added := 0
	for tool, err := range s.toolbus.Tools(ctx) {
		if err != nil {
			return err
		}
		if strings.Contains(tool.Name, "__") {
			continue
		}
		n, err := encoding.Count(encode(tool))
		if err != nil {
			return err
		}
		added += n
	}
	fmt.Printf("\nTokens are %s's, and leave out definitions. Those of the gateway's own tools take %d.\n", encoding.GetName(), added)
	return nil
}

// reportTimes prints the time of each task. The costs are in the order of tasks.
func reportTimes(costs [][ways]cost) []goal {
	fmt.Println("\n| Milliseconds | Servers alone | Toolbus | FastMCP | FastMCP, tuned |\n|---|--:|--:|--:|--:|")
	for i, c := range costs {
		fmt.Printf("| %s | %.1f | %.1f | %.1f | %.1f |\n", tasks[i].name, c[alone].ms(), c[script].ms(), c[transform].ms(), c[tuned].ms())
	}
	ratio := func(slow, quick way) float64 {
		var ratios []float64
		for _, c := range costs {
			ratios = append(ratios, results.OverBest(results.Rates(c[quick].times), results.Rates(c[slow].times)).Median)
		}
		return median(ratios)
	}
	fmt.Printf("\nAt the median, Toolbus takes %.2f times the servers' own time, FastMCP %.2f times, and tuned FastMCP %.2f times.\n",
		ratio(script, alone), ratio(transform, alone), ratio(tuned, alone))
	return []goal{
		atLeast("times as quick as FastMCP, at the median", ratio(transform, script), 5),
		atLeast("times as quick as tuned FastMCP, at the median", ratio(tuned, script), 5),
	}
}

// reportGoals prints the goals, and fails if one is missed.
func reportGoals(goals []goal) error {
	fmt.Println()
	missed := 0
	for _, g := range goals {
		verdict := "met"
		if !g.met {
			verdict = "MISSED"
			missed++
		}
		fmt.Printf("%-6s  %.3g %s (goal: %s)\n", verdict, g.got, g.what, g.target)
	}
	if missed > 0 {
		return fmt.Errorf("missed %d of %d goals", missed, len(goals))
	}
	return nil
}
