package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/share"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A TaskMode says what a tool does for a client that lacks the tasks extension.
type TaskMode int

// The modes of a tool that runs as a task.
const (
	TaskOptional TaskMode = iota + 1 // The client waits for the result.
	TaskRequired                     // The client gets [mcp.MissingCapability].
)

// TaskConfig holds the limits of tasks. A field that is not positive means its default.
type TaskConfig struct {
	// TTL is how long a task lasts from its start, running or with its result; one hour.
	TTL time.Duration

	// PollInterval is how often clients are told to look at a task; half a second.
	PollInterval time.Duration

	// MaxRunning is the most tasks that run in this Server at once; 1,000.
	// Anonymous callers may have them all, so an authorized caller counts at most MaxPerCaller of theirs.
	MaxRunning int

	// MaxPerCaller is the most of them for one authorized caller; 100.
	// It is lowered if need be, to leave a sixteenth of MaxRunning for the others.
	MaxPerCaller int
}

func (c TaskConfig) withDefaults() TaskConfig {
	running := cmp.Or(max(c.MaxRunning, 0), 1000)
	leavingAShare := max(running-share.Of(running), 1)
	return TaskConfig{
		TTL:          cmp.Or(max(c.TTL, 0), time.Hour),
		PollInterval: cmp.Or(max(c.PollInterval, 0), time.Second/2),
		MaxRunning:   running,
		MaxPerCaller: min(cmp.Or(max(c.MaxPerCaller, 0), 100), leavingAShare),
	}
}

// Task makes each call of the tool a task, for clients with the tasks extension:
// they get a handle at once, and the function runs on in the background. Its
// context comes from [mcp.Detach], and ends when the client cancels the task, at
// the [TaskConfig]'s TTL, or when a shutdown has waited long enough for it.
// There a question waits for its answer, and the function is not run again.
func (d *ToolDef) Task(mode TaskMode) *ToolDef {
	if d.task = mode; mode != TaskOptional && mode != TaskRequired {
		d.mistake("its task mode must be TaskOptional or TaskRequired")
	}
	return d
}

// AsksFirst puts off the tool's [ToolDef.Task] until its function calls
// [StartTask]. Up to there it is a plain call, which may ask questions or return.
func (d *ToolDef) AsksFirst() *ToolDef {
	d.asksFirst = true
	return d
}

var errStartsTask = errors.New("the call becomes a task, and will run again in it")

// StartTask is where the function of an [ToolDef.AsksFirst] tool becomes a task.
//
// Like a question, it returns an error that the function must pass up. The
// function then runs once more, in the task, with its answers and kept values.
// There StartTask returns nil, as it does in a call that cannot become a task.
func StartTask(ctx context.Context) error {
	return during(ctx, func(c *call, d *dialog) error {
		switch {
		case d.pending != nil:
			return errNeedsInput
		case c.mayStartTask:
			d.starting = true
			return errStartsTask
		}
		return nil
	})
}

// checkTasks returns the protocol's error unless the client has the tasks extension.
func (c *call) checkTasks() error {
	if c.req.Capabilities().Extensions.Get(mcp.ExtensionTasks) != nil {
		return nil
	}
	return mcp.MissingCapability(mcp.ClientCapabilities{Extensions: mcp.Object{{Name: mcp.ExtensionTasks, Value: []byte("{}")}}})
}

// runGated runs a tool that is confirmed first, or may become a task.
func (t *tool) runGated(c *call) (*mcp.Result, error) {
	c.dialog.begin()
	noTasks := c.checkTasks()
	if t.task == TaskRequired && noTasks != nil {
		return nil, noTasks
	}
	// Bad arguments are worth neither a question nor a task.
	if err := t.checkArguments(c.req.Arguments()); err != nil {
		return nil, err
	}
	var confirmed string
	if t.confirm != "" {
		var err error
		if confirmed, err = t.confirmation(mcp.Split(c.req.Arguments())); err != nil {
			return nil, err
		}
		if err := Confirm(c, confirmed); err != nil {
			return nil, err
		}
	}
	if !t.makesTasks() || noTasks != nil {
		return t.run(c)
	}
	if t.asksFirst {
		c.mayStartTask = true
		res, err := t.run(c)
		c.dialog.mu.Lock()
		starting := c.dialog.starting && c.dialog.pending == nil
		c.dialog.mu.Unlock()
		// A function that returns no error has done its work, and must not do it again.
		if err == nil || !starting {
			return res, err
		}
	}
	return c.startTask(func(c *call) (*mcp.Result, error) {
		// This spends the earlier answer, which the function's own questions must not find.
		if confirmed != "" {
			if err := Confirm(c, confirmed); err != nil {
				return nil, err
			}
		}
		return t.run(c)
	})
}

// A taskTable holds the tasks whose functions run in this Server.
type taskTable struct {
	mu       sync.Mutex
	byKey    map[string]*task
	byCaller share.Tally[string] // by [mcp.Caller.ID], which is empty for anonymous callers
}

// A taskLimit is a limit that keeps a task from starting.
type taskLimit struct {
	setting string
	value   int
	holder  string // who has reached it
}

func (l *taskLimit) Error() string {
	return fmt.Sprintf("%s already has %d tasks running, which is the limit: try again when one has ended", l.holder, l.value)
}

// add enters a task, or returns the limit that it has met.
func (tt *taskTable) add(t *task, limits TaskConfig) *taskLimit {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	isAnonymous := t.caller == ""
	running := len(tt.byKey)
	if !isAnonymous {
		running -= max(tt.byCaller[""]-limits.MaxPerCaller, 0)
	}
	if running >= limits.MaxRunning {
		return &taskLimit{"Tasks.MaxRunning", limits.MaxRunning, "the server"}
	}
	if !isAnonymous && tt.byCaller[t.caller] >= limits.MaxPerCaller {
		return &taskLimit{"Tasks.MaxPerCaller", limits.MaxPerCaller, "this caller"}
	}
	if tt.byKey == nil {
		tt.byKey = map[string]*task{}
	}
	tt.byKey[t.key] = t
	tt.byCaller.Add(t.caller, 1)
	return nil
}

func (tt *taskTable) remove(t *task) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	delete(tt.byKey, t.key)
	tt.byCaller.Add(t.caller, -1)
	t.held.Release()
}

func (tt *taskTable) find(key string) *task {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	return tt.byKey[key]
}
