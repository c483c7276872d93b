package replica

import (
	"context"
	"crypto/rand"
	"time"
)

// ReplyTime is how long a client is kept waiting for replicas that may be dead.
const ReplyTime = time.Second

// A search is one Find. Node.mu guards it.
type search struct {
	silent map[string]bool
	found  chan string // takes the first replica that has it, or "" once none can
}

// Find returns a replica whose Config.Has is true for body and the caller in ctx, or "".
// It waits [ReplyTime] for those that are silent, and not again until they have spoken.
func (n *Node) Find(ctx context.Context, body any) string {
	id, s := rand.Text(), &search{silent: n.Peers(), found: make(chan string, 1)}
	alone := len(s.silent) == 0
	n.mu.Lock()
	n.searches[id] = s
	n.mu.Unlock()
	defer func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.searches, id)
	}()
	// Even if alone, since a replica that was taken for dead then speaks again.
	if n.send(Everyone, message{Kind: query, ID: id, Caller: callerOf(ctx), Body: encode(body)}) != nil || alone {
		return ""
	}
	select {
	case holder := <-s.found:
		return holder
	case <-ctx.Done():
	case <-time.After(ReplyTime):
		n.GiveUp(s.silent)
	}
	return ""
}

func (n *Node) noteReply(m *message) {
	n.mu.Lock()
	defer n.mu.Unlock()
	s := n.searches[m.ID]
	if s == nil {
		return
	}
	switch delete(s.silent, m.From); {
	case m.Found:
		s.found <- m.From
	case len(s.silent) == 0:
		s.found <- ""
	default:
		return
	}
	delete(n.searches, m.ID)
}
