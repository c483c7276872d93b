package script

import (
	"context"
	"encoding/json"
	"strconv"
	"sync"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// questions are those that a script's calls wait to have answered.
type questions struct {
	added chan struct{} // receives when there is something to ask

	mu    sync.Mutex
	asked int
	open  map[string]openQuestion // by the key that the client sees
}

type openQuestion struct {
	mcp.Question
	answer chan json.RawMessage
}

// elicit implements [serving.Script.Elicit].
func (x *run) elicit(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
	return x.ask(ctx, mcp.Question{Method: mcp.MethodElicit, Params: mcp.Split(params)})
}

// relay is ask for a question that a call got in place of its result.
func (x *run) relay(ctx context.Context, q mcp.Question) (json.RawMessage, error) {
	if f, ok := ctx.Value(flightKey{}).(*flight); ok {
		f.hasAsked.Store(true)
	}
	defer x.hold(ctx)()
	return x.ask(ctx, q)
}

// ask puts the question of a call to the client, and waits for the answer.
func (x *run) ask(ctx context.Context, q mcp.Question) (json.RawMessage, error) {
	x.mu.Lock()
	client := mcp.Request{Meta: x.route.meta}
	x.mu.Unlock()
	if err := client.Capabilities().Check(q); err != nil {
		return nil, err
	}
	answer, withdraw := x.questions.add(q)
	defer withdraw()
	select {
	case value := <-answer:
		return value, nil
	case <-ctx.Done():
		return nil, context.Canceled
	}
}

func (qs *questions) add(q mcp.Question) (answer <-chan json.RawMessage, withdraw func()) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	if qs.open == nil {
		qs.open = map[string]openQuestion{}
	}
	qs.asked++
	key := strconv.Itoa(1_000_000 + qs.asked) // Clients ask in the order of the keys as text.
	qs.open[key] = openQuestion{q, make(chan json.RawMessage, 1)}
	qs.signal()
	return qs.open[key].answer, func() {
		qs.mu.Lock()
		defer qs.mu.Unlock()
		delete(qs.open, key)
	}
}

func (qs *questions) signal() {
	select {
	case qs.added <- struct{}{}:
	default:
	}
}

func (qs *questions) unanswered() mcp.Questions {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	all := mcp.Questions{}
	for key, q := range qs.open {
		all[key] = q.Question
	}
	return all
}

// answer hands out the answers to the questions that were shown. Those that get none are asked again.
func (qs *questions) answer(shown mcp.Questions, answers mcp.Object) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	for key := range shown {
		if q, ok := qs.open[key]; ok && mcp.Split(answers.Get(key)) != nil {
			q.answer <- answers.Get(key)
			delete(qs.open, key)
		}
	}
	if len(qs.open) > 0 {
		qs.signal()
	}
}
