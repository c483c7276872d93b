package console

import (
	"context"

	"github.com/toolbus-mcp/toolbus/guard/pin"
)

type shownReview struct {
	ID         string        `json:"id"`
	FirstSight bool          `json:"firstSight"`
	Changes    []shownChange `json:"changes"`
	PerCaller  bool          `json:"perCaller"`
	Callers    []string      `json:"callers"` // "" is the operator
}

type shownChange struct {
	Kind       string         `json:"kind"`
	Name       string         `json:"name"`
	Difference pin.Difference `json:"difference"`
	Diff       string         `json:"diff"`
	Findings   []pin.Finding  `json:"findings"`
	Late       bool           `json:"late"`
}

func (c *console) review(_ context.Context, in choice) (shownReview, error) {
	review, err := c.checks.review(in.ID)
	if err != nil {
		return shownReview{}, err
	}
	return show(in.ID, review), nil
}

func show(id string, review *pin.Review) shownReview {
	shown := shownReview{ID: id, FirstSight: review.FirstSight, PerCaller: review.PerCaller}
	for _, caller := range review.Callers {
		shown.Callers = append(shown.Callers, caller.Subject)
	}
	for _, c := range review.Changes {
		shown.Changes = append(shown.Changes, shownChange{c.Kind, c.Name, c.Difference, c.Diff(), c.Findings, c.Late})
	}
	return shown
}

type pinned struct {
	Restarted bool `json:"restarted"`
}

func (c *console) approvePins(ctx context.Context, in choice) (pinned, error) {
	review, err := c.checks.review(in.ID)
	if err != nil {
		return pinned{}, err
	}
	restarted, err := c.Hub.Approve(operator(ctx), review)
	if err == nil {
		c.checks.drop(in.ID)
	}
	return pinned{restarted}, err
}
