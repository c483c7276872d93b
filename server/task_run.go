package server

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"strconv"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/internal/serving"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/store"
)

const (
	// progressDelay gathers a burst of progress into one write.
	progressDelay = 100 * time.Millisecond

	// storeTime bounds each write of a task's status.
	storeTime = 30 * time.Second

	// failureRoom pads the record of a running task, so that a full store can still take its failure.
	failureRoom = 512

	// maxAttempts is how often a task asks a question that gets invalid answers.
	maxAttempts = 3
)

var (
	errShutDown      = mcp.Errorf(mcp.CodeInternal, "the server shut down before the task ended; the task may have had its effects")
	errNoRoomForTask = errors.New("the server has no room to store another task, and did not start it: try again when older ones have expired")
)

// A task is a call that runs on after its request. It alone writes its record
// in the store; other replicas read that, and send it orders over the bus.
type task struct {
	call   *call // the function's context
	cancel context.CancelFunc
	key    string
	caller string
	held   *budget.Hold // for the request, while the task is in the table

	mu      sync.Mutex // held while saving, so that records and notices keep their order
	record  mcp.Task
	waiting map[string]chan<- json.RawMessage // by the key of each question in the record
	owed    bool                              // the last write failed
	unsaved bool                              // the record has progress that the store lacks
}

// startTask answers the call with a new task, in which run starts with all that the call has learnt.
func (c *call) startTask(run func(*call) (*mcp.Result, error)) (*mcp.Result, error) {
	if err := c.Err(); err != nil {
		return nil, err
	}
	s, limits := c.server, c.server.config.Tasks.withDefaults()
	id, now := rand.Text(), taskTime()
	t := &task{key: taskKey(c, id), caller: mcp.CallerFrom(c).ID(), waiting: map[string]chan<- json.RawMessage{}}
	t.record = mcp.Task{
		ID: id, Status: mcp.TaskWorking, Created: now, Updated: now,
		TTLMillis: new(limits.TTL.Milliseconds()), PollMillis: limits.PollInterval.Milliseconds(),
	}
	created, err := mcp.ObjectOf(t.record)
	if err != nil {
		return nil, unsendable{err}
	}
	if t.held, err = budget.Keep(c, c.req.Params, c.req.Meta); err != nil {
		s.limitLog.Hit(c, budget.LimitName, "value", budget.Size())
		return nil, err
	}
	if limit := s.tasks.add(t, limits); limit != nil {
		t.held.Release()
		s.limitLog.Hit(c, limit.setting, "value", limit.value)
		return nil, limit
	}

	t.call = &call{server: s, feature: c.feature, task: t}
	t.call.req = &mcp.Request{Method: c.req.Method, Name: c.req.Name, Params: c.req.Params, Meta: c.req.Meta}
	t.call.Context, t.cancel = context.WithTimeout(mcp.Detach(c.Context), limits.TTL)
	c.dialog.mu.Lock()
	t.call.dialog.exchange = &exchange{memory: c.dialog.memory}
	c.dialog.mu.Unlock()

	done, ok := serving.From(c).AddTask(func() { t.end(mcp.TaskFailed, nil, errShutDown) })
	if !ok {
		s.tasks.remove(t)
		t.cancel()
		return nil, mcp.Errorf(mcp.CodeInternal, "the server is shutting down, and did not start the task; try again")
	}
	stopOrders := s.config.Bus.Subscribe(t.key+ordersTopic, func(message []byte) {
		var o order
		if rawjson.Unmarshal(message, &o) == nil {
			go t.obey(o)
		}
	})
	release := func() {
		stopOrders()
		s.tasks.remove(t)
	}
	if err := t.create(c); err != nil {
		release()
		t.cancel()
		done()
		if errors.Is(err, store.ErrFull) {
			t.log(err)
			return nil, errNoRoomForTask
		}
		return nil, unsendable{err}
	}
	if s.sharesStore {
		go t.holdLease()
	}
	go func() {
		defer done()
		t.serve(run, release)
	}()
	return &mcp.Result{Type: mcp.TaskCreated, Fields: created}, nil
}

// create puts a new task in the store.
func (t *task) create(ctx context.Context) error {
	if t.call.server.sharesStore {
		if err := t.renewLease(ctx); err != nil {
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.save()
}

func taskTime() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// serve runs the function, and calls release before anyone can see that it has returned.
func (t *task) serve(run func(*call) (*mcp.Result, error), release func()) {
	expired := mcp.Errorf(mcp.CodeInternal, "the task ran out of time")
	stopExpiry := context.AfterFunc(t.call, func() { t.end(mcp.TaskFailed, nil, expired) })
	var res *mcp.Result
	var err error
	defer func() {
		if value := recover(); value != nil || res == nil && err == nil {
			err = fmt.Errorf("handler panicked: %v\n%s", value, debug.Stack())
		}
		t.call.end()
		release()
		stopExpiry()
		switch own := ownError(err); {
		case t.call.Err() != nil && err != nil:
			t.end(mcp.TaskFailed, nil, expired)
		case own != nil:
			t.end(mcp.TaskFailed, nil, own)
		case err != nil:
			t.log(err)
			t.end(mcp.TaskFailed, nil, mcp.Errorf(mcp.CodeInternal, "internal error; the server's log has the cause"))
		default:
			result := res.Fields.With("resultType", rawjson.Quote("complete"))
			if len(res.Meta) > 0 {
				result = result.With("_meta", res.Meta.JSON())
			}
			t.end(mcp.TaskCompleted, result, nil)
		}
	}()
	res, err = t.call.converse(run, toolFailure)
}

// end gives the task its final status, unless it has one, and ends the function's context.
func (t *task) end(status mcp.TaskStatus, result mcp.Object, failure *mcp.Error) {
	defer t.cancel()
	t.mu.Lock()
	defer t.mu.Unlock()
	if ended(t.record.Status) {
		return
	}
	finish := func(status mcp.TaskStatus, result mcp.Object, failure *mcp.Error) error {
		r := &t.record
		r.Status, r.Result, r.Error, r.Questions, r.Message = status, result, failure, nil, ""
		if failure != nil {
			r.Message = failure.Message
		}
		return t.save()
	}
	err := finish(status, result, failure)
	// An outage passes, and then holdLease stores the outcome.
	if t.log(err); err != nil && (!t.owed || errors.Is(err, store.ErrFull)) {
		t.log(finish(mcp.TaskFailed, nil, mcp.Errorf(mcp.CodeInternal, "the tool ran, but the server could not store its outcome")))
	}
}

func ended(status mcp.TaskStatus) bool {
	return status != mcp.TaskWorking && status != mcp.TaskInputRequired
}

// save writes the record to the store, and tells those who listen. It needs t.mu held.
func (t *task) save() error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.call.Context), storeTime)
	defer cancel()
	r, config := &t.record, &t.call.server.config
	r.Updated, t.unsaved, t.owed = taskTime(), false, false
	if !ended(r.Status) {
		r.Status = mcp.TaskInputRequired
		if len(r.Questions) == 0 {
			r.Status, r.Questions = mcp.TaskWorking, nil
		}
	}
	data, err := rawjson.Marshal(r)
	if err != nil {
		return fmt.Errorf("encoding a task: %w", err)
	}
	if !ended(r.Status) {
		data = append(data, bytes.Repeat([]byte(" "), failureRoom)...)
	}
	if deadline, _ := t.call.Deadline(); time.Until(deadline) > 0 {
		if err := t.call.server.taskStore.Put(ctx, t.key, data, time.Until(deadline)); err != nil {
			t.owed = true
			return fmt.Errorf("storing a task: %w", err)
		}
	}
	t.log(config.Bus.Publish(ctx, t.key+statusTopic, data))
	return nil
}

func (t *task) log(err error) {
	if errors.Is(err, store.ErrFull) {
		t.call.server.limitLog.Hit(t.call.Context, "stored tasks", "error", err)
	} else if err != nil {
		t.call.server.logger().ErrorContext(t.call.Context, "error in a task", "feature", t.call.feature, "error", err)
	}
}

// report makes progress the task's status message.
func (t *task) report(done, total float64, message string) {
	if message == "" {
		if message = strconv.FormatFloat(done, 'f', -1, 64); total > 0 {
			message += " of " + strconv.FormatFloat(total, 'f', -1, 64)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if ended(t.record.Status) {
		return
	}
	if t.record.Message = message; t.unsaved {
		return
	}
	t.unsaved = true
	time.AfterFunc(progressDelay, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.unsaved {
			t.log(t.save())
		}
	})
}

// ask waits for a valid answer. After an invalid one it asks again, under a new key as the protocol demands.
func (t *task) ask(ctx context.Context, q question) error {
	key, note := string(q.key), ""
	for attempt := 1; ; attempt++ {
		answer, err := t.await(ctx, key, q.Question, note)
		if err != nil {
			return err
		}
		invalid := q.take(answer)
		if invalid == nil {
			return nil
		}
		note = ownError(invalid).Message
		err = during(ctx, func(_ *call, d *dialog) error {
			if attempt == maxAttempts {
				return d.refuse(invalid)
			}
			key = d.claim(string(q.key))
			return nil
		})
		if err != nil {
			return err
		}
	}
}

// await shows a question, with note as the status message, until it is answered or ctx is done.
func (t *task) await(ctx context.Context, key string, q mcp.Question, note string) (json.RawMessage, error) {
	answered := make(chan json.RawMessage, 1)
	t.mu.Lock()
	defer t.mu.Unlock()
	if ended(t.record.Status) {
		return nil, context.Canceled
	}
	if t.record.Questions == nil {
		t.record.Questions = mcp.Questions{}
	}
	t.record.Questions[key], t.waiting[key] = q, answered
	t.record.Message = cmp.Or(note, t.record.Message)
	if err := t.save(); err != nil {
		t.withdraw(key)
		return nil, unsendable{err}
	}

	t.mu.Unlock()
	var answer json.RawMessage
	select {
	case answer = <-answered:
	case <-ctx.Done():
	case <-t.call.Done():
	}
	t.mu.Lock()

	if answer != nil {
		return answer, nil
	}
	if t.withdraw(key); !ended(t.record.Status) {
		t.log(t.save())
	}
	return nil, cmp.Or(ctx.Err(), t.call.Err())
}

func (t *task) withdraw(key string) {
	delete(t.waiting, key)
	delete(t.record.Questions, key)
}
