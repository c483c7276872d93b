package console

import (
	"context"
	"strings"

	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/internal/catalog"
)

type shownReview struct {
	ID         string        `json:"id"`
	FirstSight bool          `json:"firstSight"`
	Changes    []shownChange `json:"changes"`
	PerCaller  bool          `json:"perCaller"`
	Callers    []string      `json:"callers"` // "" is the operator
}

type shownChange struct {
	Kind        string         `json:"kind"`
	Name        string         `json:"name"`
	Difference  pin.Difference `json:"difference"`
	Diff        string         `json:"diff"`
	Findings    []pin.Finding  `json:"findings"`
	Consequence string         `json:"consequence"`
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
		shown.Changes = append(shown.Changes, shownChange{c.Kind, c.Name, c.Difference, c.Diff(), c.Findings, consequence(review, c)})
	}
	return shown
}

// consequence stands beside the word for the difference, and so does not repeat that.
func consequence(review *pin.Review, c pin.Change) string {
	text := strings.TrimPrefix(review.Consequence(c), string(c.Difference))
	if text == "" && !review.FirstSight {
		return "withheld until approved"
	}
	return strings.TrimLeft(text, "; ")
}

// reviewNow checks a server, and returns what there is to approve. It gives up on one that is slow to start.
func (c *console) reviewNow(ctx context.Context, server string) (shown []shownReview) {
	s, ok := c.Hub.Config().Server(server)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, catalog.SlowStart)
	defer cancel()
	select {
	case <-c.startCheck(s):
	case <-ctx.Done():
		return nil
	}
	latest, _ := c.checks.latest(server)
	for _, kept := range latest.reviews {
		shown = append(shown, show(kept.id, kept.Review))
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
