package stdio_test

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
)

func TestAQuestionOutlivesTheCancelledCallThatItRodeOn(t *testing.T) {
	for _, c := range []struct {
		name              string
		overlap, withdraw bool
		want              string // of the server's question
	}{
		{name: "another call may have caused it", overlap: true, want: "answered"},
		{name: "the server withdraws it", overlap: true, withdraw: true},
		{name: "the other call started later", want: "refused"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var stream io.Writer
				var second, got string
				conn := dialScript(t, legacyScript(`{"tools":{}}`, func(w io.WriteCloser, method, line string) {
					switch stream = w; {
					case method == "tools/call":
						second = line
					case method == "" && wire.Get(line, "result") != "":
						got = "answered"
						answer(w, second, `"result":{"content":[]}`)
					case method == "":
						got = "refused"
					}
				}), new(atomic.Int32))
				req := mcp.Request{Method: mcp.MethodCallTool, Name: "t", Meta: mcp.Split([]byte(`{"` + mcp.MetaClientCapabilities + `":{"roots":{}}}`))}
				results := make(chan *mcp.Result, 1)
				send := func(ctx context.Context, req mcp.Request) {
					go func() {
						if res, err := conn.ServeMCP(ctx, &req); err == nil {
							results <- res
						}
					}()
					synctest.Wait()
				}

				send(t.Context(), req)
				if c.overlap {
					send(t.Context(), req)
				}
				fmt.Fprintln(stream, wire.Request(`"q"`, mcp.MethodListRoots))
				giveUp := req
				giveUp.State = (<-results).State
				if !c.overlap {
					send(t.Context(), req)
				}
				cancelled, cancel := context.WithCancel(t.Context())
				cancel()
				send(cancelled, giveUp)
				if c.withdraw {
					tell(stream, "notifications/cancelled", `{"requestId":"q"}`)
				}

				select {
				case moved := <-results:
					req.State = moved.State
					for key := range moved.Questions {
						req.Answers = req.Answers.With(key, []byte(`{"roots":[]}`))
					}
					send(t.Context(), req)
					if res := <-results; res.Type != mcp.Complete {
						t.Errorf("the other call got %+v", res)
					}
				case <-time.After(time.Minute):
				}
				if synctest.Wait(); got != c.want {
					t.Errorf("the question was %q, want %q", got, c.want)
				}
			})
		})
	}
}
