package console

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/toolbus-mcp/toolbus/config"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
)

type serverState struct {
	Name  string        `json:"name"`
	State gateway.State `json:"state"`
	Error string        `json:"error"`

	Check      checkState `json:"check"`
	CheckError string     `json:"checkError"`
	Checked    time.Time  `json:"checked,omitzero"` // when the latest check began
	Reviews    []string   `json:"reviews"`          // the ids of what that found to approve
	Changed    bool       `json:"changed"`          // something waits for approval, by a check or by what a gateway has seen
}

// A checkState is empty for a server that has not been checked.
type checkState string

const (
	checking    checkState = "checking"
	checkFailed checkState = "failed"
	checkPassed checkState = "passed"
)

// servers starts none, except that it repeats an outdated check: the operator has asked about that server.
func (c *console) servers(ctx context.Context) []serverState {
	var all []serverState
	for _, status := range c.Hub.Status() {
		shown := serverState{Name: status.Name, State: status.State, Error: c.describe(status.Err)}
		s, _ := c.Hub.Config().Server(status.Name)
		sighted, _ := c.Hub.Sighted(ctx, s) // The waiting calls are in the same store, and tell of a failure.
		latest, checked := c.checks.latest(s.Name)
		if (latest.ended || latest.isSilent()) && c.checks.isOutdated(latest, s, sighted) {
			c.startCheck(s)
			latest, checked = c.checks.latest(s.Name)
		}
		if checked {
			c.showCheck(&shown, latest)
		} else {
			shown.Changed = len(sighted) > 0
		}
		all = append(all, shown)
	}
	return all
}

func (c *console) showCheck(shown *serverState, latest check) {
	shown.Checked = latest.began
	for _, review := range latest.reviews {
		shown.Reviews = append(shown.Reviews, review.id)
	}
	shown.Changed = len(shown.Reviews) > 0
	err := latest.err
	if latest.isSilent() {
		err = catalog.ErrSilent
	}
	switch {
	case err != nil:
		shown.Check = checkFailed
		shown.CheckError = c.describe(err)
	case latest.ended:
		shown.Check = checkPassed
	default:
		shown.Check = checking
	}
	if err != nil && shown.State == gateway.Idle { // The next call would fail as the check did.
		shown.State = gateway.Unavailable
		shown.Error = shown.CheckError
	}
}

type serverRequest struct {
	Server string `json:"server"` // for a check, empty means all
}

// check does not wait. The state tells what comes of it.
func (c *console) check(_ context.Context, in serverRequest) (struct{}, error) {
	found := in.Server == ""
	for _, status := range c.Hub.Status() {
		if s, ok := c.Hub.Config().Server(status.Name); ok && (in.Server == "" || in.Server == s.Name) {
			c.startCheck(s)
			found = true
		}
	}
	if !found {
		return struct{}{}, fmt.Errorf("the gateway has no server %.100q", in.Server)
	}
	return struct{}{}, nil
}

// startCheck also brings back a server that turns out to be mended, without waiting for the gateway's next try.
func (c *console) startCheck(s config.Server) (over <-chan struct{}) {
	return c.checks.start(s, func() {
		isDown := slices.ContainsFunc(c.Hub.Status(), func(status gateway.Status) bool {
			return status.Name == s.Name && status.State == gateway.Unavailable
		})
		if isDown && s.PerCaller.Mode == "" { // The check of a perCaller server may pass without reaching it.
			c.Hub.Restart(operator(c.checks.life), s.Name) // After a failure it stays unavailable, with its reason.
		}
	})
}

func (c *console) restart(ctx context.Context, in serverRequest) (struct{}, error) {
	c.checks.forgetFailure(in.Server)
	return struct{}{}, c.Hub.Restart(operator(ctx), in.Server)
}
