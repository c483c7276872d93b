package gateway_test

import (
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/gateway"
)

func TestTheIndexUnusedForLongestIsDroppedAndBuiltAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := new(counter)
		g := newGateway(t, gateway.Config{Search: gateway.Search{Mode: gateway.SearchOn, Embedder: e}}, offering("a", says("x", "pear")))
		search := func(profile int, wantBuilt bool) {
			t.Helper()
			before := e.tools.Load()
			expect(t, found(t, t.Context(), client.New(g.Profile("a__*", fmt.Sprint("b__", profile))), "pear"), "a__x")
			synctest.Wait()
			if built := e.tools.Load() > before; built != wantBuilt {
				t.Errorf("profile %d: an index was built: %v, want %v", profile, built, wantBuilt)
			}
		}
		for profile := range 33 {
			search(profile, true)
		}
		search(1, false)
		search(0, true)
	})
}
