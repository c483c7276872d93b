package async_test

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"weak"

	"github.com/toolbus-mcp/toolbus/internal/async"
	"github.com/toolbus-mcp/toolbus/mcp"
)

func TestAFloodKeepsEachChangeOnceAndTheNewestProgress(t *testing.T) {
	const flood = 100_000
	box := async.NewMailbox()
	box.Put(mcp.Notification{Method: mcp.NotifyToolsChanged})
	for i := range flood {
		box.Put(mcp.Notification{Method: mcp.NotifyResourceUpdated, Params: mcp.Object{{Name: "uri", Value: fmt.Appendf(nil, `"x:%d"`, i%3)}}})
		box.Put(mcp.Notification{Method: mcp.NotifyProgress, Params: mcp.Object{{Name: "progress", Value: fmt.Append(nil, i+1)}}})
	}
	<-box.Ready
	counts, last := map[string]int{}, ""
	box.Drain(func(n mcp.Notification) {
		counts[n.Method]++
		last = string(n.Params.Get("progress"))
	})
	if counts[mcp.NotifyToolsChanged] != 1 || counts[mcp.NotifyResourceUpdated] != 3 || counts[mcp.NotifyProgress] > flood/10 || last != fmt.Sprint(flood) {
		t.Errorf("got %v, ending in progress %s", counts, last)
	}
}

func TestWaitingChangesDoNotRaiseTheBacklog(t *testing.T) {
	const changes, backlog = 6000, 4096
	box := async.NewMailbox()
	for i := range changes {
		box.Put(mcp.Notification{Method: mcp.NotifyResourceUpdated, Params: mcp.Object{{Name: "uri", Value: fmt.Appendf(nil, `"x:%d"`, i)}}})
	}
	for range changes {
		box.Put(mcp.Notification{Method: mcp.NotifyLog})
	}
	counts := map[string]int{}
	box.Drain(func(n mcp.Notification) { counts[n.Method]++ })
	if counts[mcp.NotifyResourceUpdated] != changes || counts[mcp.NotifyLog] > backlog {
		t.Errorf("got %v", counts)
	}
}

func TestTheBacklogIsBoundedInBytes(t *testing.T) {
	const sent = 200
	large := bytes.Repeat([]byte("1"), 512<<10)
	for method, limit := range map[string]int{mcp.NotifyProgress: 8 << 20, mcp.NotifyLog: 8 << 20, mcp.NotifyTask: 64 << 20} {
		box := async.NewMailbox()
		box.Put(mcp.Notification{Method: mcp.NotifyToolsChanged})
		for i := range sent {
			box.Put(mcp.Notification{Method: method, Params: mcp.Object{{Name: "taskId", Value: fmt.Appendf(nil, `"%d"`, i+1)}, {Name: "data", Value: large}}})
		}
		size, last, changed := 0, "", false
		box.Drain(func(n mcp.Notification) {
			size += len(n.Params.Get("data"))
			last = n.Params.Text("taskId")
			changed = changed || n.Method == mcp.NotifyToolsChanged
		})
		if size > limit || size < limit/4 || last != fmt.Sprint(sent) {
			t.Errorf("%s: %d bytes waited, ending in number %s", method, size, last)
		}
		if !changed && method != mcp.NotifyTask {
			t.Errorf("%s pushed out a change notice", method)
		}
	}
}

func TestABacklogDoesNotKeepTheBuffersThatItWasReadFrom(t *testing.T) {
	box := async.NewMailbox()
	var buffers []weak.Pointer[byte]
	for range 100 {
		buffer := bytes.Repeat([]byte("1"), 64<<10)
		buffers = append(buffers, weak.Make(&buffer[0]))
		box.Put(mcp.Notification{Method: mcp.NotifyProgress, Params: mcp.Object{{Name: "progress", Value: buffer[:1]}}})
	}
	runtime.GC()
	kept, delivered := 0, 0
	for _, buffer := range buffers {
		if buffer.Value() != nil {
			kept++
		}
	}
	box.Drain(func(mcp.Notification) { delivered++ })
	if kept > 20 || delivered != len(buffers) {
		t.Errorf("%d buffers were kept, and %d notifications delivered", kept, delivered)
	}
}

func TestACallersBacklogsShareItsMemory(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(256 << 20)) // for a share of 16 MiB
	large := mcp.Notification{Method: mcp.NotifyProgress, Params: mcp.Object{{Name: "message", Value: make([]byte, 5<<20)}}}
	kept := func(ctx context.Context, n mcp.Notification) (count int) {
		box := async.NewMailboxFor(ctx)
		box.Put(n)
		box.Drain(func(mcp.Notification) { count++ })
		return count
	}
	synctest.Test(t, func(t *testing.T) {
		ann := mcp.WithCaller(t.Context(), mcp.Caller{Subject: "ann"})
		stalled, hangUp := context.WithCancel(ann)
		for range 10 {
			async.NewMailboxFor(stalled).Put(large)
		}
		if kept(ann, large) != 0 {
			t.Error("a large notice was kept past the share")
		}
		if kept(ann, mcp.Notification{Method: mcp.NotifyProgress}) != 1 || kept(t.Context(), large) != 1 {
			t.Error("a small notice, or another caller's, was dropped")
		}
		hangUp()
		synctest.Wait()
		if kept(ann, large) != 1 {
			t.Error("abandoned backlogs still count")
		}
	})
}
