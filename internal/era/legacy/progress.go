package legacy

import (
	"strconv"
	"sync"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// A roundsProgress keeps a call's progress growing. After a question the Handler
// may start from the top, while the client still sees one request and one token.
type roundsProgress struct {
	next func(mcp.Notification)

	mu       sync.Mutex
	reported bool
	highest  float64
	replays  bool // a round has ended, and the next has not yet passed highest
}

func (p *roundsProgress) notify(n mcp.Notification) {
	if n.Method != mcp.NotifyProgress || p.isNews(n) {
		p.next(n)
	}
}

func (p *roundsProgress) isNews(n mcp.Notification) bool {
	done, _ := strconv.ParseFloat(string(n.Params.Get("progress")), 64)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.replays && done <= p.highest {
		return false
	}
	p.reported, p.highest, p.replays = true, done, false
	return true
}

// endRound does nothing if p is nil.
func (p *roundsProgress) endRound() {
	if p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.replays = p.reported
	}
}
