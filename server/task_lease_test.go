package server_test

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/store"
)

// A cutStore is one replica's way to a store, which can be cut.
type cutStore struct {
	store.Store
	cut atomic.Bool
}

func (s *cutStore) Put(ctx context.Context, key string, value []byte, ttl time.Duration) error {
	if s.cut.Load() {
		return errors.New("cut")
	}
	return s.Store.Put(ctx, key, value, ttl)
}

func TestATaskSurvivesAnOutageButNotItsReplica(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		way := &cutStore{Store: &store.Memory{}}
		replica := func(s store.Store) *server.Server {
			slow := func(context.Context, none) (string, error) { <-time.After(time.Minute); return "at last", nil }
			return serve(t, server.Config{Store: s, Logger: slog.New(slog.DiscardHandler)},
				tool("slow", slow).Task(server.TaskRequired), tool("endless", untilDone).Task(server.TaskRequired))
		}
		owner, other := replica(way), replica(way.Store)
		slow, endless := startTask(t, owner, callRequest("slow", "{}")), startTask(t, owner, callRequest("endless", "{}"))
		way.cut.Store(true)
		<-time.After(2*time.Minute + time.Millisecond) // Off the beat, so that no read coincides with a renewal.
		way.cut.Store(false)
		wantText(t, settled(t, other, slow), "at last")
		wantText(t, settled(t, other, endless), `"working"`)
		way.cut.Store(true)
		<-time.After(time.Minute)
		wantText(t, settled(t, other, endless), "is gone")
		<-time.After(time.Minute)
	})
}

// A lossyBus drops as many of the next messages as it is told to.
type lossyBus struct {
	store.MemoryBus
	losses atomic.Int32
}

func (b *lossyBus) Publish(ctx context.Context, topic string, message []byte) error {
	if b.losses.Add(-1) >= 0 {
		return nil
	}
	return b.MemoryBus.Publish(ctx, topic, message)
}

func TestAnotherReplicaAcknowledgesOnlyWhatTheTaskHasTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bus := &lossyBus{}
		config := server.Config{Store: &store.Memory{}, Bus: bus}
		patient := tool("patient", func(ctx context.Context, _ none) (none, error) {
			if err := server.Confirm(ctx, "Sure?", "sure"); err != nil {
				return none{}, err
			}
			return untilDone(ctx, none{})
		}).Task(server.TaskRequired)
		owner, other := serve(t, config, patient), serve(t, config, patient)
		id := startTask(t, owner, callRequest("patient", "{}"))
		wantText(t, settled(t, other, id), "input_required")
		answer := answering(taskRequest(mcp.MethodUpdateTask, id), "sure", accept)

		bus.losses.Store(1000)
		_, err := other.ServeMCP(t.Context(), answer)
		wantError(t, err, mcp.CodeInternal, "try again")

		bus.losses.Store(1)
		outcome(t, other, answer)
		wantText(t, outcome(t, other, taskRequest(mcp.MethodGetTask, id)), `"working"`)

		synctest.Wait()
		bus.losses.Store(1)
		outcome(t, other, taskRequest(mcp.MethodCancelTask, id))
		wantText(t, outcome(t, other, taskRequest(mcp.MethodGetTask, id)), `"cancelled"`)
	})
}
