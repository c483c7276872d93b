package main

import (
	"bufio"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"
)

//go:embed client.mjs
var nodeScript string

// nodeWarmUp gives Node's compiler time to work.
const nodeWarmUp = 2 * time.Second

func nodeClient(over transport, inFlight int) setup {
	return foreignClient(over, inFlight, nodeWarmUp, "node", "--no-warnings", "--input-type=module", "--eval", nodeScript)
}

func rustClient(threads string, over transport, inFlight int) setup {
	return foreignClient(over, inFlight, 0, filepath.Join(*builtDir, "cargo/release/rmcp-client"), threads)
}

// faster tries the settings of a peer by turns, and keeps the one with the quickest round.
func faster(settings ...setup) setup {
	return func(ctx context.Context, s *stage, size int) (round, error) {
		var started []round
		for _, start := range settings {
			run, err := start(ctx, s, size)
			if err != nil {
				return nil, err
			}
			started = append(started, run)
		}
		var best round
		quickest := time.Duration(math.MaxInt64)
		for _, run := range slices.Repeat(started, 2) {
			took, err := run(ctx, *roundTime)
			if err != nil {
				return nil, err
			}
			if took < quickest {
				best = run
				quickest = took
			}
		}
		return best, nil
	}
}

// foreignClient has a program in another language run the rounds itself. Its last argument is the plan.
// It reads a length, and prints the time of one call, both in nanoseconds.
func foreignClient(over transport, inFlight int, warmUp time.Duration, command ...string) setup {
	return func(ctx context.Context, s *stage, size int) (round, error) {
		t, err := over(ctx, s, s.server(toolbusName, 0))
		if err != nil {
			return nil, err
		}
		plan, err := json.Marshal(map[string]any{
			"url": t.url, "command": t.command, "inFlight": inFlight,
			"call": map[string]any{"name": searchTool, "arguments": amount{size}}, "want": searchText(size),
		})
		if err != nil {
			return nil, err
		}
		cmd := s.command(ctx, slices.Concat(command, []string{string(plan)})...)
		cmd.Dir = filepath.Join(*builtDir, "ts") // Node finds its packages from here.
		cmd.Stderr = os.Stderr
		lengths, err := cmd.StdinPipe()
		if err != nil {
			return nil, err
		}
		out, err := cmd.StdoutPipe()
		if err != nil {
			return nil, err
		}
		times := bufio.NewReader(out)
		run := func(_ context.Context, length time.Duration) (t time.Duration, err error) {
			fmt.Fprintln(lengths, length.Nanoseconds())
			_, err = fmt.Fscanln(times, &t)
			return t, err
		}
		if err := s.start(cmd); err != nil {
			return nil, err
		}
		_, err = run(ctx, warmUp)
		return run, err
	}
}
