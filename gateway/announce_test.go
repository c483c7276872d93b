package gateway_test

import (
	"bytes"
	"context"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/store"
)

// follow is a client that listens on one replica, and lists on another at first and at each notice.
// It returns what the client believes once all is quiet.
func follow(t *testing.T, listensOn, listsOn mcp.Handler) (believed func() string) {
	c := client.New(listsOn)
	c.CacheBytes = -1
	heard, tools := listen(t, listensOn, toolChanges), toolNames(t, c)
	return func() string {
		for synctest.Wait(); len(heard) > 0; synctest.Wait() {
			<-heard
			tools = toolNames(t, c)
		}
		return tools
	}
}

func newReplica(t *testing.T, bus store.Bus, cache string, s *server.Server) *gateway.Gateway {
	key := func(context.Context) ([]byte, error) { return bytes.Repeat([]byte("k"), 32), nil }
	return newGateway(t, gateway.Config{Bus: bus, Key: key, CacheDir: cache}, gateway.Server{Name: "s", Handler: s, CacheKey: "s"})
}

func TestAClientEndsUpWithTheListOfAnotherReplica(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bus, s := new(shakyBus), named("s")
		a, b := newReplica(t, bus, "", s), newReplica(t, bus, "", s)
		patterns := []string{"*"}
		believed := follow(t, a, b.ProfileFunc(func(context.Context) []string { return patterns }))

		s.Add(says("new", "new"))
		expect(t, believed(), "~s__new")

		for _, g := range []*gateway.Gateway{a, b} { // Each reloads in its own time.
			g.Mount(gateway.Server{Name: "t", Handler: named("t")})
			believed()
		}
		expect(t, believed(), "~t__who")

		bus.loses.Store(true)
		s.Add(says("unheard", "unheard"))
		believed()
		bus.loses.Store(false)
		bus.Publish(t.Context(), store.Resumed, nil)
		expect(t, believed(), "~s__unheard")

		patterns = []string{"t__*"}
		b.Announce()
		expect(t, believed(), "t__who")
	})
}

func TestAListFromAReplicaThatLeavesIsReadAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bus := new(shakyBus)
		leaves, stays := newReplica(t, bus, "", named("old")), newReplica(t, bus, "", named("new"))
		heard := listen(t, stays, toolChanges)
		toolNames(t, client.New(leaves))
		leaves.Drain(t.Context())
		expect(t, <-heard, mcp.NotifyToolsChanged)
	})
}

func TestAChangeOnOneReplicaOutdatesTheCachesOfTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bus, s := new(shakyBus), named("s")
		cached := func() *gateway.Gateway {
			cache := t.TempDir()
			earlier := newReplica(t, bus, cache, s)
			toolNames(t, client.New(earlier))
			earlier.Close()
			return newReplica(t, bus, cache, s)
		}
		a, b, c := cached(), cached(), cached()
		believed := follow(t, a, b)
		s.Add(says("new", "new"))
		expect(t, believed(), "s__who")
		expect(t, call(t.Context(), client.New(a), "s__who"), "s")
		expect(t, believed(), "~s__new")
		expect(t, follow(t, a, c)(), "~s__new")
	})
}

func TestOtherReplicasHearOnlyWhatIsNewsToTheirClients(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bus, s := new(shakyBus), named("s")
		heard := listen(t, newReplica(t, bus, "", s), toolChanges)
		joined := newReplica(t, bus, "", s)
		joined.ServeMCP(asCaller(t.Context(), "another"), &mcp.Request{Method: mcp.MethodListTools})
		s.Add(says("new", "new"))
		synctest.Wait()
		joined.Close()
		synctest.Wait()
		expect(t, fmt.Sprint(len(heard)), "0")
	})
}
