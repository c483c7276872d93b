package mcphttp

import (
	"io"
	"net/http/httptest"
	"runtime"
	"testing"
)

// Net/http writes a bufferful first, which says nothing about the size of the whole.
func TestJoinedResponsesOfOneSizeShareABuffer(t *testing.T) {
	conn, client := lazyPair(t)
	go io.Copy(io.Discard, client)

	const responses = 200
	response := make([]byte, slowBytes)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range responses {
		send := joinWrites(withConn(t.Context(), conn), httptest.NewRecorder())
		conn.Write(response[:bufferedBytes])
		conn.Write(response[bufferedBytes:])
		send()
	}
	runtime.ReadMemStats(&after)
	// Under the race detector, a pool drops a quarter of what it is given.
	if allocated, sent := after.TotalAlloc-before.TotalAlloc, uint64(responses*len(response)); allocated > sent*3/4 {
		t.Errorf("sending %d bytes allocated %d", sent, allocated)
	}
}
