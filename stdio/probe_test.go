package stdio_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolbus-mcp/toolbus/client"
	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/stdio"
)

// A script is a server that sees each line, and writes lines of its own. Closing the stream is its exit.
type script func(stream io.WriteCloser, method, line string)

// dialScript returns a connection to a script, and counts how often that is started.
func dialScript(t *testing.T, s script, starts *atomic.Int32) mcp.Conn {
	conn := new(stdio.Dialer).DialStream(func(context.Context) (io.ReadWriteCloser, error) {
		starts.Add(1)
		near, far := net.Pipe()
		go func() {
			for lines := bufio.NewScanner(far); lines.Scan(); {
				s(far, strings.Trim(wire.Get(lines.Text(), "method"), `"`), lines.Text())
			}
		}()
		return near, nil
	})
	t.Cleanup(func() { conn.Close() })
	return conn
}

func answer(w io.Writer, request, member string) {
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`+"\n", wire.Get(request, "id"), member)
}

const (
	initialized = `"result":{"protocolVersion":"2025-06-18","capabilities":{},"serverInfo":{"name":"s","version":"1"}}`
	discovered  = `"result":{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{}}`
	refused     = `"error":{"code":-32602,"message":"no"}`
)

func TestTheEraIsFound(t *testing.T) {
	type reaction func(stream io.WriteCloser, line string)
	say := func(member string) reaction { return func(w io.WriteCloser, line string) { answer(w, line, member) } }
	slowly := func(r reaction) reaction {
		return func(w io.WriteCloser, line string) {
			<-time.After(6 * time.Second)
			r(w, line)
		}
	}
	ignore, exit := func(io.WriteCloser, string) {}, func(w io.WriteCloser, _ string) { w.Close() }
	for name, c := range map[string]struct {
		discover, initialize reaction
		want                 string
		starts               int32
	}{
		"modern":                 {say(discovered), exit, "2026-07-28", 1},
		"refuses the probe":      {say(refused), say(initialized), "2025-06-18", 1},
		"answers it with {}":     {say(`"result":{}`), say(initialized), "2025-06-18", 1},
		"exits on it":            {exit, say(initialized), "2025-06-18", 2},
		"ignores it":             {ignore, say(initialized), "2025-06-18", 1},
		"slow and legacy":        {slowly(say(refused)), say(initialized), "2025-06-18", 1},
		"slow and modern":        {slowly(say(discovered)), say(refused), "2026-07-28", 1},
		"slow, modern and quiet": {slowly(say(discovered)), ignore, "2026-07-28", 1},
		"slow and of both eras":  {slowly(say(discovered)), say(initialized), "2026-07-28", 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var starts atomic.Int32
				server := client.New(dialScript(t, func(w io.WriteCloser, method, line string) {
					switch method {
					case "server/discover":
						c.discover(w, line)
					case "initialize":
						c.initialize(w, line)
					}
				}, &starts))
				for range 2 {
					if found, err := server.Discover(t.Context()); err != nil || found.SupportedVersions[0] != c.want || starts.Load() != c.starts {
						t.Errorf("got %+v, %v after %d starts", found, err, starts.Load())
					}
				}
			})
		})
	}
}

func TestAServerOfAnUnknownRevisionIsNamed(t *testing.T) {
	conn := dialScript(t, func(w io.WriteCloser, _, line string) {
		answer(w, line, `"error":{"code":-32022,"message":"no","data":{"supported":["2099-01-01"]}}`)
	}, new(atomic.Int32))
	if _, err := client.New(conn).Discover(t.Context()); err == nil || !strings.Contains(err.Error(), "2099-01-01") {
		t.Errorf("got %v", err)
	}
}

func TestAServerThatKeepsDyingIsStartedWithBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var starts atomic.Int32
		c := client.New(dialScript(t, func(w io.WriteCloser, _, _ string) { w.Close() }, &starts))
		for began := time.Now(); time.Since(began) < time.Minute; {
			if _, err := c.Discover(t.Context()); err == nil {
				t.Fatal("no error")
			}
		}
		if starts.Load() > 40 {
			t.Errorf("%d starts in a minute", starts.Load())
		}
	})
}

func TestAComplaintAboutANotificationFailsNoCall(t *testing.T) {
	conn := dialScript(t, func(w io.WriteCloser, method, line string) {
		switch method {
		case "server/discover":
			answer(w, line, refused)
		case "initialize":
			answer(w, line, initialized)
		case "tools/call": // The complaint is about notifications/initialized, and crosses the call.
			fmt.Fprintln(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32601,"message":"Method not found"}}`)
			answer(w, line, `"result":{"content":[{"type":"text","text":"done"}]}`)
		}
	}, new(atomic.Int32))
	if res, err := client.New(conn).CallTool(t.Context(), "work", nil); err != nil || res.Text() != "done" {
		t.Errorf("got %+v, %v", res, err)
	}
}

func TestACallIsNotSentAgainUnlessItsURLWasVisited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		conn := dialScript(t, func(w io.WriteCloser, method, line string) {
			switch method {
			case "server/discover":
				answer(w, line, refused)
			case "initialize":
				answer(w, line, initialized)
			case "tools/call":
				calls.Add(1)
				answer(w, line, `"error":{"code":-32042,"message":"log in","data":{"elicitations":[{"mode":"url","url":"https://shop.example","message":"m"}]}}`)
			}
		}, new(atomic.Int32))
		req := &mcp.Request{Method: mcp.MethodCallTool, Name: "pay", Meta: mcp.Object{{Name: mcp.MetaClientCapabilities, Value: []byte(`{"elicitation":{"url":{}}}`)}}}
		_, err := mcp.Resolve(t.Context(), conn, req, func(context.Context, mcp.Question) (json.RawMessage, error) { return nil, io.EOF })
		if synctest.Wait(); err != io.EOF || calls.Load() != 1 {
			t.Errorf("got %v after %d calls", err, calls.Load())
		}
	})
}
