package mcphttp

import (
	"errors"
	"net"
	"os"
	"testing"
	"time"
)

// lazyPair returns the two ends of a connection to a [lazyListener].
func lazyPair(t *testing.T) (accepted, client net.Conn) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	if client, err = net.Dial("tcp", l.Addr().String()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	if accepted, err = (lazyListener{l}).Accept(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { accepted.Close() })
	return accepted, client
}

func TestALazyConnKeepsItsLastDeadline(t *testing.T) {
	const distant = lazyTime + 100*time.Millisecond
	for name, deadlines := range map[string][]time.Duration{
		"distant":          {distant},
		"near after later": {time.Hour, time.Millisecond},
		"later after past": {-time.Hour, time.Hour, distant},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conn, _ := lazyPair(t)
			var last time.Time
			for _, d := range deadlines {
				last = time.Now().Add(d)
				conn.SetReadDeadline(last)
			}
			if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) || time.Now().Before(last) {
				t.Errorf("got %v, %v before the deadline", err, time.Until(last))
			}
		})
	}
}
