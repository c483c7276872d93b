package stdio_test

import (
	"bufio"
	"context"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/toolbus-mcp/toolbus/client"
	wire "github.com/toolbus-mcp/toolbus/internal/testkit/wiretest"
	"github.com/toolbus-mcp/toolbus/stdio"
)

const (
	trueReply  = `{"jsonrpc":"2.0","id":$ID,"result":{"content":[{"type":"text","text":"true \"}{\\"}]}}`
	trueText   = `true "}{\`
	falseReply = `{"jsonrpc":"2.0","id":$ID,"result":{"content":[{"type":"text","text":"false"}]}}`
)

// callPrinter calls a server that answers by printing output, with the call's id for $ID.
// It returns the result's text or the error's, and the log.
func callPrinter(t *testing.T, output string) (answer, logged string) {
	var log lockedBuffer
	d := stdio.Dialer{DialOptions: logTo(&log)}
	d.Protocol = "2025-11-25"
	d.Limits.MessageBytes = 1 << 20
	c := client.New(d.DialStream(func(context.Context) (io.ReadWriteCloser, error) {
		near, far := net.Pipe()
		go func() {
			for lines := bufio.NewScanner(far); lines.Scan(); {
				text := `{"jsonrpc":"2.0","id":$ID,"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"tools":[]}}`
				if wire.Get(lines.Text(), "method") == `"tools/call"` {
					text = output
				}
				if id := wire.Get(lines.Text(), "id"); id != "" {
					io.WriteString(far, strings.ReplaceAll(text, "$ID", id)+"\n")
				}
			}
		}()
		return near, nil
	}))
	defer c.Close()
	res, err := c.CallTool(t.Context(), "print", nil)
	if err != nil {
		return err.Error(), log.String()
	}
	return res.Text(), log.String()
}

func TestAReplyAfterStrayTextIsFound(t *testing.T) {
	for name, text := range map[string]string{
		"words":            "working... ",
		"a progress bar":   "\x1b[32m[=>  ] 10%\r[==> ] 50%\r",
		"open punctuation": `a 5" disk { [ `,
		"a Python dict":    `{'a': {'b': 1}}`,
		"a JSON log":       `{"id":$ID,"msg":"a \" and a {"}`,
		"broken JSON":      `{"a": nan} `,
		"cut in a string":  `body: {"a": [{"b": "cut`,
		"cut in a name":    `body: {"a`,
		"cut in an escape": `body: {"a": "cut\`,
		"cut in a number":  `body: {"a": 12... `,
		"a notification":   `{"jsonrpc":"2.0","method":"notifications/x"}`,
		"many braces":      strings.Repeat("{ ", 400_000),
		"many objects":     strings.Repeat(`{"a":1}`, 100_000),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if got, log := callPrinter(t, text+trueReply); got != trueText || !strings.Contains(log, "no MCP message") {
					t.Errorf("got %q, and the log %q", got, log)
				}
			})
		})
	}
}

func TestTextInsideAnotherMessageIsNoReply(t *testing.T) {
	for name, line := range map[string]string{
		"nested":                 `log: {"sent":` + falseReply + `}`,
		"nested and cut off":     `{"jsonrpc":"2.0","method":"notifications/x","params":` + falseReply,
		"after text and cut off": `log: { "a":"}\"}","b":[` + falseReply,
		"after a quoted brace":   `log: {"a":"{","b":"{ ", "c": [1, ` + falseReply,
		"badly quoted":           `log: {"a":"` + falseReply + `"}`,
		"deeply nested":          "log: " + strings.Repeat(`{"a":`, 100_000) + falseReply,
		"the rest of a message":  `"a":` + falseReply + `}}`,
		"in a Python string":     `{'text': '` + falseReply + `'}`,
		"a shortened copy":       `sending {"jsonrpc":"2.0","id":$ID,"result":{...}}`,
		"no message":             `log: {"id":$ID,"result":{}}`,
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if got, _ := callPrinter(t, line+"\n"+trueReply); got != trueText {
					t.Errorf("got %q", got)
				}
			})
		})
	}
}

func TestAnOversizedReplyAfterStrayTextFailsItsCall(t *testing.T) {
	result := `"result":{"a":"` + strings.Repeat("x", 2<<20) + `"}`
	for _, reply := range []string{`{"jsonrpc":"2.0","id":$ID,` + result + `}`, `{` + result + `,"jsonrpc":"2.0","id":$ID}`} {
		synctest.Test(t, func(t *testing.T) {
			if got, _ := callPrinter(t, "working... "+reply); !strings.Contains(got, "MessageBytes") {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestAFloodOfStrayLinesIsCounted(t *testing.T) {
	got, log := callPrinter(t, strings.Repeat("DEBUG\n", 5000)+trueReply)
	if got != trueText || strings.Count(log, "DEBUG") != 12 || !strings.Contains(log, "skipped=1000 ") {
		t.Errorf("got %q, and the log %.3000s", got, log)
	}
}
