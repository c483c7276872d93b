package main

import (
	"context"
	"fmt"
	"strconv"
	"time"
)

const (
	echoCalls = 100
	thinking  = 200 * time.Millisecond // a pause between scripts, in which the processes go idle
)

var nothing = task{
	name:       "A script that does nothing",
	want:       func(*company) any { return 1 },
	javaScript: "return 1;",
	python:     "return 1",
}

var echoes = task{
	name: "Calls of echo, one after another",
	want: func(*company) any { return echoCalls },
	direct: func(m *model) any {
		right := 0
		for i := range echoCalls {
			if text := "call " + strconv.Itoa(i); m.call("up__echo", object{"text": text}) == text {
				right++
			}
		}
		return right
	},
	javaScript: fmt.Sprintf(`let right = 0;
for (let i = 0; i < %d; i++) if (await tools.up.echo({text: "call " + i}) === "call " + i) right++;
return right;`, echoCalls),
	python: fmt.Sprintf(`right = 0
for i in range(%d):
    if await call_tool("up_echo", {"text": f"call {i}"}) == f"call {i}":
        right += 1
return right`, echoCalls),
}

// reportOverhead prints what a script and an inner call cost in themselves, and returns the goals that go with that.
func (s *stage) reportOverhead(ctx context.Context) ([]goal, error) {
	var backToBack [ways]cost
	for _, w := range []way{script, transform, tuned} {
		// Each runs by itself, or the others' turns would be a pause.
		costs, err := s.measure(ctx, nothing, 100, 0, w)
		if err != nil {
			return nil, err
		}
		backToBack[w] = costs[w]
	}
	paused, err := s.measure(ctx, nothing, 15, thinking, script, transform, tuned)
	if err != nil {
		return nil, err
	}
	// With the same pause, a script's start takes as long as in paused, and that time is taken off.
	calls, err := s.measure(ctx, echoes, 11, thinking, direct, alone, script, transform, tuned)
	if err != nil {
		return nil, err
	}
	inner := func(w way) float64 { return (calls[w].ms() - paused[w].ms()) / echoCalls }
	outer := func(w way) float64 { return calls[w].ms() / echoCalls }

	fmt.Println("\n| Milliseconds | Toolbus | FastMCP | FastMCP, tuned |\n|---|--:|--:|--:|")
	fmt.Printf("| %s, back to back | %.2f | %.2f | %.2f |\n", nothing.name, backToBack[script].ms(), backToBack[transform].ms(), backToBack[tuned].ms())
	fmt.Printf("| The same, after a pause of %v | %.2f | %.2f | %.2f |\n", thinking, paused[script].ms(), paused[transform].ms(), paused[tuned].ms())
	fmt.Printf("| An inner call of `echo` | %.3f | %.3f | %.3f |\n", inner(script), inner(transform), inner(tuned))
	fmt.Printf("\nA direct call of echo takes %.3f ms through Toolbus, and %.3f ms straight to the server.\n", outer(direct), outer(alone))
	return []goal{
		under("ms for a script that does nothing, back to back", backToBack[script].ms(), 5),
		under("ms for a script that does nothing, after a pause", paused[script].ms(), 5),
		under("ms that an inner call adds to a direct call through Toolbus", inner(script)-outer(direct), 0.1),
	}, nil
}
