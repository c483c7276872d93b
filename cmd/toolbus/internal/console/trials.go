package console

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	maxTrials     = 100
	maxTrialBytes = 64 << 20  // of the arguments and results of all
	trialTime     = time.Hour // for which one may run, and is then kept
)

// trials are the calls made from the page. They live here so that they outlast a reload,
// and nowhere else, since arguments may hold secrets and a browser writes its storage to disk.
type trials struct {
	life context.Context

	mu       sync.Mutex
	all      []*trial // the oldest first
	revision int      // counts changes
}

type trial struct {
	ID        string          `json:"id"`
	Slot      string          `json:"slot"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	Progress  *mcp.Progress   `json:"progress,omitzero"`
	Questions []question      `json:"questions"` // that are open
	Outcome   *outcome        `json:"outcome,omitzero"`

	revision int // of its last change
	cancel   context.CancelFunc
}

type trialID struct {
	ID string `json:"id"`
}

type question struct {
	ID       string           `json:"id"`
	Question *mcp.Elicitation `json:"question"`

	answered chan<- *mcp.ElicitResult
}

func (t *trial) hasEnded() bool { return t.Outcome != nil }

func (t *trial) size() int {
	size := len(t.Slot) + len(t.Name) + len(t.Arguments)
	if t.hasEnded() {
		size += len(t.Outcome.Result) + len(t.Outcome.Error)
	}
	return size
}

// start runs a new trial in the background.
func (s *trials) start(in tryRequest, run func(context.Context, *trial) outcome) (trialID, error) {
	ctx, cancel := context.WithTimeout(s.life, trialTime)
	t := &trial{ID: rand.Text(), Slot: in.Slot, Name: in.Name, Arguments: in.Arguments.JSON(), cancel: cancel}
	if err := s.add(t); err != nil {
		cancel()
		return trialID{}, err
	}
	go func() {
		defer cancel()
		end := run(ctx, t)
		s.change(t, func() {
			t.Outcome = &end
			s.makeRoom(t)
		})
		id := trialID{t.ID} // The timer must not hold on to a trial that was dropped.
		time.AfterFunc(trialTime, func() { s.forget(s.life, id) })
	}()
	return trialID{t.ID}, nil
}

func (s *trials) add(t *trial) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	inSlot := func(other *trial) bool { return t.Slot != "" && other.Slot == t.Slot }
	if i := slices.IndexFunc(s.all, inSlot); i >= 0 && !s.all[i].hasEnded() {
		return errors.New("its last call is still running; wait for it, or cancel it")
	}
	running := append(slices.DeleteFunc(slices.Clone(s.all), (*trial).hasEnded), t)
	if !fit(running) {
		return fmt.Errorf("the console runs at most %d calls at once, with %d MiB of arguments; wait for one, or cancel it", maxTrials, maxTrialBytes>>20)
	}
	s.all = append(slices.DeleteFunc(s.all, inSlot), t)
	s.makeRoom(t)
	s.revision++
	t.revision = s.revision
	return nil
}

func fit(all []*trial) bool {
	size := 0
	for _, t := range all {
		size += t.size()
	}
	return len(all) <= maxTrials && size <= maxTrialBytes
}

// makeRoom drops the oldest trials that have ended, but not newest, which nobody has seen yet.
func (s *trials) makeRoom(newest *trial) {
	for !fit(s.all) {
		i := slices.IndexFunc(s.all, func(t *trial) bool { return t.hasEnded() && t != newest })
		if i < 0 {
			return
		}
		s.all = slices.Delete(s.all, i, i+1)
	}
}

// change runs edit under the lock, and makes t news to every page.
func (s *trials) change(t *trial, edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
	s.revision++
	t.revision = s.revision
}

type newsRequest struct {
	After int `json:"after"` // the revision that the page has
}

type trialNews struct {
	Revision int      `json:"revision"`
	Kept     []string `json:"kept"` // the IDs of all trials
	Changed  []trial  `json:"changed"`
}

func (s *trials) news(_ context.Context, in newsRequest) (trialNews, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	news := trialNews{Revision: s.revision}
	for _, t := range s.all {
		news.Kept = append(news.Kept, t.ID)
		if t.revision > in.After {
			snapshot := *t
			snapshot.Questions = slices.Clone(t.Questions)
			news.Changed = append(news.Changed, snapshot)
		}
	}
	return news, nil
}

// cancel gives up on a trial, if it still runs.
func (s *trials) cancel(_ context.Context, in trialID) (struct{}, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.all, in.names); i >= 0 {
		s.all[i].cancel()
	}
	return struct{}{}, nil
}

// forget drops a trial, if it has ended.
func (s *trials) forget(_ context.Context, in trialID) (struct{}, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = slices.DeleteFunc(s.all, func(t *trial) bool { return in.names(t) && t.hasEnded() })
	s.revision++
	return struct{}{}, nil
}

func (id trialID) names(t *trial) bool { return t.ID == id.ID }

// ask keeps a question open until some page answers it, or its trial ends.
func (s *trials) ask(ctx context.Context, t *trial, e *mcp.Elicitation) (*mcp.ElicitResult, error) {
	answered := make(chan *mcp.ElicitResult, 1)
	asked := question{ID: rand.Text(), Question: e, answered: answered}
	s.change(t, func() { t.Questions = append(t.Questions, asked) })
	defer s.change(t, func() { t.takeQuestion(asked.ID) })
	select {
	case result := <-answered:
		return result, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (t *trial) takeQuestion(id string) (q question, open bool) {
	i := slices.IndexFunc(t.Questions, func(q question) bool { return q.ID == id })
	if i < 0 {
		return question{}, false
	}
	q = t.Questions[i]
	t.Questions = slices.Delete(t.Questions, i, i+1)
	return q, true
}

type answer struct {
	ID string `json:"id"`
	mcp.ElicitResult
}

func (s *trials) answer(_ context.Context, in answer) (struct{}, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.all {
		if q, open := t.takeQuestion(in.ID); open {
			q.answered <- &in.ElicitResult
			return struct{}{}, nil
		}
	}
	return struct{}{}, errors.New("the question is no longer open: it was answered, or its call has ended")
}
