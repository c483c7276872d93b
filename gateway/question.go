package gateway

import (
	"context"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/share"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const (
	answerTime   = 10 * time.Minute // how long a replaced server is kept for the answer to its question
	maxQuestions = 10_000
)

// openQuestions knows which server asked each question, since its replacement could not read the request's state.
type openQuestions struct {
	mu       sync.Mutex
	askers   map[questionKey]*asker
	byCaller share.Tally[share.Caller] // counts askers until they are released
}

type questionKey struct{ server, caller, method, name, state string }

// An asker is a server that is held open for an answer.
type asker struct {
	*upstream
	release context.CancelFunc
}

func (v view) questionKey(req *mcp.Request, state string) questionKey {
	return questionKey{v.Name, v.Caller, req.Method, digest(req.Name), digest(state)}
}

// add keeps u open until the answer is taken, or is overdue. The caller holds u.
// It reports false if there is no room, and then the answer goes to whichever server is mounted.
func (q *openQuestions) add(caller share.Caller, key questionKey, u *upstream) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if earlier := q.askers[key]; earlier != nil {
		earlier.release()
	} else if !share.Fits(q.byCaller[caller]+1, len(q.askers)+1, maxQuestions) {
		return false
	}
	waiting, release := context.WithTimeout(u.gateway.life, answerTime)
	a := &asker{u, release}
	q.askers[key] = a
	q.byCaller.Add(caller, 1)
	u.catalogs.HoldAgain()
	context.AfterFunc(waiting, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.askers[key] == a {
			delete(q.askers, key)
		}
		q.byCaller.Add(caller, -1)
		u.catalogs.Release()
	})
	return true
}

// take returns the server that asked, held until it is released, or nil.
func (q *openQuestions) take(key questionKey) *upstream {
	q.mu.Lock()
	defer q.mu.Unlock()
	a := q.askers[key]
	if a == nil {
		return nil
	}
	delete(q.askers, key)
	a.catalogs.HoldAgain()
	a.release()
	return a.upstream
}

func (q *openQuestions) isAnyOpen() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.askers) > 0
}
