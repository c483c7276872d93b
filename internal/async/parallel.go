package async

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// itemsPerWorker is the least that is worth a goroutine.
const itemsPerWorker = 32

// Map returns what f makes of each item, in order. It shares a long list among the processors,
// so f must be safe for concurrent use. A panic in f reaches the caller, who may recover from it.
func Map[T, R any](items []T, f func(T) R) []R {
	results := make([]R, len(items))
	var taken atomic.Int64
	work := func() {
		for i := taken.Add(1) - 1; i < int64(len(items)); i = taken.Add(1) - 1 {
			results[i] = f(items[i])
		}
	}
	var helpers sync.WaitGroup
	var panicked atomic.Pointer[any]
	for range min(runtime.GOMAXPROCS(0), len(items)/itemsPerWorker) - 1 {
		helpers.Go(func() {
			defer func() {
				if value := recover(); value != nil {
					panicked.Store(&value)
				}
			}()
			work()
		})
	}
	work()
	helpers.Wait()
	if value := panicked.Load(); value != nil {
		panic(*value)
	}
	return results
}
