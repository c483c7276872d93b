package main

import (
	"bufio"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"time"
)

//go:embed client.mjs
var nodeScript string

// nodeClient has Node run the rounds itself: it reads a length, and prints the time of one call, both in nanoseconds.
func nodeClient(over transport, inFlight int) setup {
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
		cmd := s.command(ctx, "node", "--no-warnings", "--input-type=module", "--eval", nodeScript, string(plan))
		cmd.Dir, cmd.Stderr = *nodeDir, os.Stderr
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
		_, err = run(ctx, time.Second) // Its compiler needs a longer warm-up.
		return run, err
	}
}
