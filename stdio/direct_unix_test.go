//go:build unix

package stdio

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/era/hop"
	"github.com/toolbus-mcp/toolbus/internal/wire/jsonrpc"
)

func TestSendsToAFullPipeReturnAndArriveWholeAndInOrder(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	l := &link{stream: stream{Writer: w, direct: directWrite(w), stop: w.Close}, out: lineWriter{w: w}}
	l.Mux = hop.NewMux(l.send, nil, nil)
	var want []byte
	for _, letter := range "abcdefghijklmnop" { // One of these fits the pipe only in part.
		msg := &jsonrpc.Message{Method: strings.Repeat(string(letter), 20_000)}
		want = append(msg.Append(want), '\n')
		if err := l.Send(t.Context(), msg); err != nil {
			t.Fatal(err)
		}
	}
	go func() {
		l.out.drain(t.Context())
		w.Close()
	}()
	if got, err := io.ReadAll(r); err != nil || string(got) != string(want) {
		t.Errorf("got %d bytes and %v, want the %d that were sent, in order", len(got), err, len(want))
	}
}
