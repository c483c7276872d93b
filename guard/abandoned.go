package guard

import (
	"bytes"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/guard/audit"
)

// Past either limit an open round's line is written at once, so its call may get two.
const (
	maxOpenRounds    = 4096
	maxHeldArguments = 16 << 10
)

// openRounds holds an audit line for each unanswered question, to be written if the client never comes back.
type openRounds struct {
	log    *audit.Log
	mu     sync.Mutex
	rounds map[string]openRound // by progress.Round
}

type openRound struct {
	asker *handler
	line  audit.Record
	timer *time.Timer
}

func (o *openRounds) add(id string, asker *handler, line audit.Record) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.rounds) >= maxOpenRounds || len(line.Arguments) > maxHeldArguments {
		o.log.Write(line)
		return
	}
	line.Arguments = bytes.Clone(line.Arguments)
	o.rounds[id] = openRound{asker, line, time.AfterFunc(answerTime, func() {
		if line, ok := o.take(id); ok {
			o.log.Write(line)
		}
	})}
}

func (o *openRounds) take(id string) (audit.Record, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	round, ok := o.rounds[id]
	if ok {
		round.timer.Stop()
		delete(o.rounds, id)
	}
	return round.line, ok
}

// abandon writes the lines of a server that is closing.
func (o *openRounds) abandon(asker *handler) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for id, round := range o.rounds {
		if round.asker == asker {
			round.timer.Stop()
			delete(o.rounds, id)
			o.log.Write(round.line)
		}
	}
}
