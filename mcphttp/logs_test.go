package mcphttp_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
)

func TestALogOnTheStandaloneStreamGoesToTheOnlyCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		events, proceed := make(chan string), make(chan struct{})
		c := dial(t, url, legacy, intercept(endpoint(t, wire.NewServer()), func(w http.ResponseWriter, r *http.Request, body string) bool {
			if isCall(body) {
				<-proceed
			}
			if r.Method != http.MethodGet {
				return false
			}
			w.Header().Set("Content-Type", "text/event-stream")
			for {
				w.(http.Flusher).Flush()
				select {
				case event := <-events:
					fmt.Fprintf(w, "data: %s\n\n", event)
				case <-r.Context().Done():
					return true
				}
			}
		}))
		var heard []any
		c.OnLog = func(m mcp.LogMessage) { heard = append(heard, m.Data) }
		log := func(level, text string) {
			synctest.Wait()
			events <- fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/message","params":{"level":%q,"data":%q}}`, level, text)
			synctest.Wait()
		}

		var calls sync.WaitGroup
		calls.Go(func() { expectEcho(t, c) })
		log("info", "one call")
		log("debug", "below the level")
		calls.Go(func() { expectEcho(t, c) })
		log("info", "two calls")
		close(proceed)
		calls.Wait()
		log("info", "no call")
		if !slices.Equal(heard, []any{"one call"}) {
			t.Errorf("heard %q", heard)
		}
	})
}
