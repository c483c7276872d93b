package frame_test

import (
	"bytes"
	"testing"

	"github.com/toolbus-mcp/toolbus/script/internal/engine/frame"
)

// Whatever a script's process writes, each frame that is read keeps to the limit and is exactly what was written.
func FuzzRead(f *testing.F) {
	var seed bytes.Buffer
	frame.NewConn(nil, &seed).Write(frame.Frame{Kind: frame.Call, Number: 1, Head: []byte("a__b"), Body: []byte("{}")})
	f.Add(seed.Bytes())
	f.Add(bytes.Repeat([]byte{0xff}, 20))
	f.Fuzz(func(t *testing.T, written []byte) {
		const limit = 100
		var again bytes.Buffer
		conn := frame.NewConn(bytes.NewReader(written), &again)
		for {
			read, err := conn.Read(limit)
			if err != nil {
				return
			}
			conn.Write(read)
			if len(read.Head)+len(read.Body) > limit || !bytes.HasPrefix(written, again.Bytes()) {
				t.Fatalf("read %+v from %q", read, written)
			}
		}
	})
}
