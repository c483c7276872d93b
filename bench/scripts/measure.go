package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"
)

// A way is one way to do a task.
type way int

const (
	direct    way = iota // direct calls through Toolbus
	alone                // the scripts' calls, straight to the servers
	script               // run_script
	transform            // FastMCP's CodeMode transform
	tuned                // FastMCP's CodeModeClient, with a kept sandbox
	ways
)

var wayNames = [ways]string{"direct calls", "servers alone", "Toolbus", "FastMCP", "FastMCP, tuned"}

// A cost is what a task takes in one way.
type cost struct {
	tokens, turns, calls int
	times                []time.Duration
}

func (c cost) ms() float64 { return median(c.times).Seconds() * 1000 }

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// measure does a task in each of the chosen ways by turns. A round of warm-up comes first, and gives the counts.
func (s *stage) measure(ctx context.Context, t task, rounds int, pause time.Duration, chosen ...way) ([ways]cost, error) {
	var costs [ways]cost
	for round := range 1 + rounds {
		for _, w := range chosen {
			time.Sleep(pause)
			m, err := s.solve(ctx, t, w)
			if err != nil {
				return costs, fmt.Errorf("%s (%s): %w", t.name, wayNames[w], err)
			}
			if round > 0 {
				costs[w].times = append(costs[w].times, m.waited)
				continue
			}
			costs[w] = cost{turns: m.turns, calls: len(m.calls)}
			if costs[w].tokens, err = m.tokens(); err != nil {
				return costs, err
			}
		}
	}
	return costs, nil
}

// solve does a task once, and fails unless the answer is right.
func (s *stage) solve(ctx context.Context, t task, w way) (*model, error) {
	m := &model{ctx: ctx}
	var answer any
	switch w {
	case direct:
		m.callTool = s.toolbus.CallTool
		answer = t.direct(m)
	case alone:
		m.callTool = s.callServer
		m.pageByPage = true
		answer = t.direct(m)
	case script:
		answer = m.runScript(s.toolbus, "run_script", t.javaScript)
	case transform:
		answer = m.runScript(s.transform, "execute", t.python)
	case tuned:
		answer = m.runScript(s.tuned, "execute", t.python)
	}
	if m.err != nil {
		return nil, m.err
	}
	if t.stored != nil {
		var err error
		if answer, err = t.stored(s); err != nil {
			return nil, err
		}
		if err := s.reset(); err != nil {
			return nil, err
		}
	}
	return m, compare(answer, t.want(s.company))
}

// compare fails unless two values are the same as JSON.
func compare(got, want any) error {
	var values [2]any
	for i, value := range []any{got, want} {
		if err := json.Unmarshal([]byte(encode(value)), &values[i]); err != nil {
			return err
		}
	}
	if !reflect.DeepEqual(values[0], values[1]) {
		return fmt.Errorf("the answer is %.500s, and should be %.500s", encode(got), encode(want))
	}
	return nil
}
