package budget

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/mcp"
)

const mib = 1 << 20

// inBudget runs a test on a fake clock with a budget of 64 MiB, and checks that it leaves nothing held.
func inBudget(t *testing.T, test func(*testing.T)) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(64 * mib * memoryPerByte))
	synctest.Test(t, test)
	if process.used != (usage{}) || len(process.accounts) > 0 || len(process.waiters) > 0 {
		t.Errorf("left %+v, %d accounts and %d waiters", process.used, len(process.accounts), len(process.waiters))
	}
}

func as(name string) context.Context {
	return mcp.WithCaller(context.Background(), mcp.Caller{Subject: name})
}

// takeAll takes pieces until one is refused, keeps them until the test ends, and returns their sum.
func takeAll(t *testing.T, name string, kind Kind, piece int) (sum int) {
	for {
		hold, err := Take(as(name), kind, piece)
		if err != nil {
			return sum
		}
		t.Cleanup(hold.Release)
		sum += piece
	}
}

func TestALoneCallerGetsItsShare(t *testing.T) {
	for kind, want := range map[Kind]int{Request: 32, Upstream: 32, Result: 51, Notice: 32, Stored: 21} {
		inBudget(t, func(t *testing.T) {
			if got := takeAll(t, "ann", kind, mib) / mib; got != want {
				t.Errorf("kind %d: got %d MiB, want %d", kind, got, want)
			}
		})
	}
}

func TestAGreedyCallerLeavesRoomForOthers(t *testing.T) {
	inBudget(t, func(t *testing.T) {
		for _, kind := range []Kind{Stored, Request, Notice, Upstream, Result} {
			takeAll(t, "ann", kind, mib)
		}
		for kind, size := range map[Kind]int{Request: 32 * mib, Result: 32 * mib, Stored: mib} {
			hold, err := Take(as("bob"), kind, size)
			if err != nil {
				t.Errorf("kind %d: %v", kind, err)
			}
			hold.Release()
		}
	})
}

func TestManyCallersStayWithinTheReserve(t *testing.T) {
	for kind, want := range map[Kind]int{Request: 96, Stored: 32} {
		inBudget(t, func(t *testing.T) {
			sum := 0
			for i := range 100 {
				sum += takeAll(t, fmt.Sprint(i), kind, mib)
			}
			if sum != want*mib {
				t.Errorf("kind %d: got %d MiB, want %d", kind, sum/mib, want)
			}
		})
	}
}

func TestOneMessagePassesWhateverItsSize(t *testing.T) {
	inBudget(t, func(t *testing.T) {
		takeAll(t, "ann", Stored, mib)
		for _, kind := range []Kind{Request, Upstream, Result} {
			if got := takeAll(t, "ann", kind, 500*mib); got != 500*mib {
				t.Errorf("kind %d: got %d MiB, want one message", kind, got/mib)
			}
		}
	})
}

func TestAWaitEndsWithRoomOrInTime(t *testing.T) {
	inBudget(t, func(t *testing.T) {
		first, _ := Take(as("ann"), Request, 30*mib)
		second := Meter{Context: as("ann"), Kind: Request}
		defer second.Release()
		start := time.Now()
		if err := second.Cover(30 * mib); !errors.Is(err, ErrFull) || time.Since(start) != patience {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
		time.AfterFunc(time.Second, first.Release)
		if err := second.Cover(30 * mib); err != nil {
			t.Error(err)
		}
	})
}

func TestOnlySoManyResultsWait(t *testing.T) {
	inBudget(t, func(t *testing.T) {
		takeAll(t, "ann", Result, mib)
		start := time.Now()
		var waited atomic.Int32
		var results sync.WaitGroup
		for range 100 {
			results.Go(func() {
				m := Meter{Context: as("ann"), Kind: Result}
				if m.Cover(mib) != nil && time.Since(start) > 0 {
					waited.Add(1)
				}
			})
		}
		results.Wait()
		if waited.Load() != 64 {
			t.Errorf("%d results waited, want 64", waited.Load())
		}
	})
}

func TestMessagesThatAreHalfReadDoNotWaitForEachOther(t *testing.T) {
	inBudget(t, func(t *testing.T) {
		text := strings.Repeat("x", 20*mib)
		var halfRead, readers sync.WaitGroup
		halfRead.Add(30)
		for range 30 {
			readers.Go(func() {
				r := &Reader{Source: strings.NewReader(text), Meter: Meter{Context: as("ann"), Kind: Request}}
				defer r.Release()
				io.CopyN(io.Discard, r, mib)
				halfRead.Done()
				halfRead.Wait()
				if _, err := io.Copy(io.Discard, r); err != nil {
					t.Error(err)
				}
			})
		}
		readers.Wait()
	})
}

func TestASmallMessageTakesNoLockAndNoAllocation(t *testing.T) {
	ctx := as("ann")
	process.mu.Lock()
	defer process.mu.Unlock()
	allocations := testing.AllocsPerRun(10, func() {
		hold, _ := Take(ctx, Result, Small)
		hold.Release()
	})
	if allocations > 0 {
		t.Errorf("got %v allocations", allocations)
	}
}

func TestARequestInFlightLeavesRoomToStoreIt(t *testing.T) {
	inBudget(t, func(t *testing.T) {
		for _, kind := range []Kind{Request, Stored} {
			hold, err := Take(as("ann"), kind, 20*mib)
			if err != nil {
				t.Errorf("kind %d: %v", kind, err)
			}
			defer hold.Release()
		}
	})
}
