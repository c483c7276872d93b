package console

import (
	"context"
	"errors"
	"sync"

	"github.com/toolbus-mcp/toolbus/guard/pin"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/rawjson"
)

type reviewRequest struct {
	Server string `json:"server"`
}

type shownReview struct {
	ID         string        `json:"id"` // empty if there is nothing to approve
	FirstSight bool          `json:"firstSight"`
	Changes    []shownChange `json:"changes"`
}

type shownChange struct {
	Kind       string         `json:"kind"`
	Name       string         `json:"name"`
	Difference pin.Difference `json:"difference"`
	Diff       string         `json:"diff"`
	Findings   []pin.Finding  `json:"findings"`
	Late       bool           `json:"late"`
}

// shownReviews holds the latest review of each server under a digest of its content.
// An approval names that, so it pins what the person saw, whatever the server offers by then.
type shownReviews struct {
	mu   sync.Mutex
	byID map[string]*pin.Review
}

func (s *shownReviews) keep(review *pin.Review) (id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, older := range s.byID {
		if older.Server == review.Server {
			delete(s.byID, id)
		}
	}
	if len(review.Changes) == 0 && !review.FirstSight {
		return ""
	}
	if s.byID == nil {
		s.byID = map[string]*pin.Review{}
	}
	id = names.Digest(string(rawjson.MustMarshal(review)))
	s.byID[id] = review
	return id
}

func (s *shownReviews) take(id string) *pin.Review {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer delete(s.byID, id)
	return s.byID[id]
}

func (c *console) review(ctx context.Context, in reviewRequest) (shownReview, error) {
	review, err := c.Review(ctx, in.Server)
	if err != nil || review == nil {
		return shownReview{}, err
	}
	shown := shownReview{ID: c.reviews.keep(review), FirstSight: review.FirstSight}
	for _, change := range review.Changes {
		shown.Changes = append(shown.Changes, shownChange{change.Kind, change.Name, change.Difference, change.Diff(), change.Findings, change.Late})
	}
	return shown, nil
}

func (c *console) approvePins(_ context.Context, in approval) (struct{}, error) {
	review := c.reviews.take(in.ID)
	if review == nil {
		return struct{}{}, errors.New("these changes were approved already, or the server has others by now; check again")
	}
	if err := c.Pins.Approve(review); err != nil {
		return struct{}{}, err
	}
	c.Gateway.Refresh(review.Server)
	return struct{}{}, nil
}
