package host_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/guard"
	"github.com/toolbus-mcp/toolbus/host"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
)

func taking(name string, d time.Duration) server.Feature {
	return tool(name, func(ctx context.Context) (string, error) {
		select {
		case <-time.After(d):
			return "slept " + d.String(), nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	})
}

func TestCallsRunInParallelAndAnswerInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ended []string
		c := start(t, host.Config{Model: play(calls("s__slow", "s__quick")), Rules: allowAll(), OnEvent: func(e host.Event) {
			if e.Kind == host.EventResult {
				ended = append(ended, fmt.Sprint(e.Tool, " ", e.Duration))
			}
		}}, serving("s", taking("slow", 3*time.Second), taking("quick", time.Second)))
		began := time.Now()
		wantResults(t, send(t, c), "slept 3s", "slept 1s")
		if took := time.Since(began); took != 3*time.Second || !slices.Equal(ended, []string{"s__quick 1s", "s__slow 3s"}) {
			t.Errorf("took %v, with %q", took, ended)
		}
	})
}

func TestEveryCallGetsOneResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		events := map[string][]host.EventKind{}
		m := play(calls("a__ok", "a__denied", "a__hang", "a__fail", "a__okk", `a__ok "oops"`, `a__ok {"x":`, `a__ok {"x":1,"x":2}`, "s__t", `s__t {"deaf":1}`, `s__t {"error":1}`))
		c := start(t, host.Config{
			Model: m, Rules: append([]guard.Rule{{Tool: "a__denied", Action: guard.Deny}}, allowAll()...), CallTimeout: time.Minute,
			OnEvent: func(e host.Event) { events[e.ID] = append(events[e.ID], e.Kind) },
		}, serving("a", giving("ok", "fine"), giving("denied", ""), taking("hang", time.Hour),
			tool("fail", func(context.Context) (string, error) { return "", errors.New("jammed") }),
		), answering(func(_ context.Context, req *mcp.Request) (*mcp.Result, error) {
			switch string(req.Arguments()) {
			case "{}":
				panic("boom")
			case `{"deaf":1}`:
				<-t.Context().Done()
			}
			return nil, mcp.Errorf(mcp.CodeInternal, "broken")
		}))
		const badJSON = "!not a valid JSON object"
		results := send(t, c)
		wantResults(t, results, "fine", "!rule 1 denies it", "!timed out after 1m0s", "!jammed", `!did you mean "a__ok"`, badJSON, badJSON, badJSON, "!crashed", "!timed out", "!>\nbroken")
		for _, r := range results {
			if !slices.Equal(events[r.ID], []host.EventKind{host.EventCall, host.EventResult}) {
				t.Errorf("%s had the events %v", r.ID, events[r.ID])
			}
		}
		send(t, resume(t, c, host.Config{Model: m}))
	})
}

func TestCancellingKeepsWhatHasFinished(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := start(t, host.Config{Model: play(calls("s__hang", "s__ok")), Rules: allowAll()}, serving("s", giving("ok", "fine"), taking("hang", time.Hour)))
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, func() {
			_, err := c.Send(ctx, "meanwhile")
			wantError(t, err, "busy")
			cancel()
		})
		if _, err := c.Send(ctx, "go"); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		wantResults(t, send(t, c), "!interrupted, and may have run", "fine")
	})
}

func TestTheHistoryOutlastsEachWayToStop(t *testing.T) {
	full := fmt.Errorf("test: %w", host.ErrContextFull)
	for name, test := range map[string]struct {
		config   host.Config
		steps    []step
		err      error
		messages int
		results  []string
	}{
		"length":          {steps: []step{replies(host.StopLength, calling("s__t"))}, messages: 3, results: []string{"!not run: the reply reached"}},
		"refusal":         {steps: []step{replies(host.StopRefusal, calling("s__t"))}, messages: 3, results: []string{"!not run: the reply was refused"}},
		"empty refusal":   {steps: []step{replies(host.StopRefusal, host.Message{Native: []byte("[]")})}},
		"pause":           {steps: []step{replies(host.StopPause, host.Message{Native: []byte("[1]")})}, messages: 3},
		"calls at an end": {steps: []step{replies(host.StopEnd, calling("s__t"))}, messages: 4, results: []string{"ran"}},
		"full at once":    {steps: []step{fails(full)}, err: host.ErrContextFull},
		"full later":      {steps: []step{calls("s__t"), fails(full)}, err: host.ErrContextFull, messages: 3, results: []string{"ran"}},
		"turns":           {host.Config{MaxTurns: 2}, []step{calls("s__t"), calls("s__t")}, host.ErrBudget, 5, []string{"!2 turns"}},
		"tokens":          {host.Config{MaxTokens: 150}, []step{calls("s__t"), calls("s__t")}, host.ErrBudget, 5, []string{"!150 tokens"}},
	} {
		t.Run(name, func(t *testing.T) {
			m := play(test.steps...)
			test.config.Model, test.config.Rules = m, allowAll()
			c := start(t, test.config, serving("s", giving("t", "ran")))
			answer, err := c.Send(t.Context(), "go")
			before := c.Messages()
			if !errors.Is(err, test.err) || len(before) != test.messages || answer.Usage != c.Usage() || answer.Usage.Output != 10*answer.Turns {
				t.Errorf("got %+v, %v and %d messages", answer, err, len(before))
			}
			wantResults(t, send(t, c), test.results...)
			if len(before) > 0 && !reflect.DeepEqual(m.last().Messages[:len(before)], before) {
				t.Error("the history has changed")
			}
		})
	}
}

func TestAnEmptyMessageGoesOnAfterAFailure(t *testing.T) {
	c := start(t, host.Config{Model: play(calls("s__t"), fails(errors.New("overloaded"))), Rules: allowAll()}, serving("s", giving("t", "ran")))
	_, err := c.Send(t.Context(), " ")
	wantError(t, err, "empty")
	_, err = c.Send(t.Context(), "go")
	wantError(t, err, "overloaded")
	if answer, err := c.Send(t.Context(), ""); err != nil || answer.Text != "done" || len(c.Messages()) != 4 {
		t.Errorf("got %+v, %v", answer, err)
	}
}

func TestToolsAreAdaptedOrLeftOutByName(t *testing.T) {
	m := play(calls(`alias {"_top":1}`))
	m.info.MaxTools = 3
	config, s := host.Config{Model: m, Rules: allowAll()}, serving("s", echo("a"), echo("odd"), echo("top"), echo("z"))
	c := start(t, config, s)
	wantResults(t, send(t, c), `{"$top":1}`)
	want := []host.LeftOut{{"s__odd", "its schema is too odd"}, {"s__z", "test/script takes 3 tools and there are 5; switch off a server to make room"}}
	if got := toolNames(m.last()); got != "read_result s__a alias" || !slices.Equal(c.LeftOut(), want) {
		t.Errorf("offered %s, left out %v", got, c.LeftOut())
	}
	m.then(calls(`alias {"_top":2}`))
	wantResults(t, send(t, resume(t, c, config, s)), `{"$top":2}`)
}

func TestMistakesInAConfig(t *testing.T) {
	s, m := serving("s"), play()
	for want, config := range map[string]host.Config{
		"Model is nil":     {},
		"Name of its own":  {Model: m, Servers: []host.Server{s, s}},
		"takes the place":  {Model: m, Servers: []host.Server{s}, Guarded: &host.Guarded{Handler: s.Handler}},
		"a Guard and Rule": {Model: m, Guard: guard.New(guard.Config{}), Rules: allowAll()},
		"negative":         {Model: m, MaxTurns: -1},
		"permit":           {Model: m, Rules: []guard.Rule{{Action: "permit"}}},
	} {
		_, err := host.New(config)
		wantError(t, err, want)
	}
}
