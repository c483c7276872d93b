package soak_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	largeBytes = 30_000_000 // just within the limit of one message

	paceTick = 10 * time.Millisecond // between the greedy caller's bursts
	holdTime = 30 * time.Second      // until it hangs up on a request
)

// An outcome is what became of a greedy request. Other values give the reason of a refusal.
type outcome string

const (
	served       outcome = "served"
	abandoned    outcome = "abandoned"
	disconnected outcome = "disconnected"
)

// A habit is one kind of request that the greedy caller repeats.
type habit struct {
	name        string
	perSecond   int // A request is skipped if every connection is busy when it is due.
	connections int
	requests    []*request // The connections are divided among these.
	isUnread    bool       // Only the start of a result is read.
	want        outcome    // from a gateway that has nothing else to do
}

func greedyHabits() []habit {
	large := object{"text": strings.Repeat("x", largeBytes)}
	onHealthy := func(tool string, arguments object) (requests []*request) {
		for _, server := range healthy {
			requests = append(requests, newCall(server+"__"+tool, arguments))
		}
		return requests
	}
	onHung := func(arguments object) []*request { return []*request{newCall(hung+"__stall", arguments)} }
	return []habit{
		{name: "small calls", perSecond: 1000, connections: 64, requests: onHealthy("echo", object{"text": "x"}), want: served},
		{name: "large requests", perSecond: 1, connections: 8, requests: onHealthy("weigh", large), want: served},
		{name: "unread results", perSecond: 10, connections: 60, requests: onHealthy("pour", object{"bytes": largeBytes}), isUnread: true, want: served},
		{name: "hung calls", perSecond: 1000, connections: 4500, requests: onHung(object{"text": "x"}), want: abandoned},
		{name: "large hung calls", perSecond: 10, connections: 60, requests: onHung(large), want: abandoned},
		{name: "small sessions", perSecond: 400, connections: 8, requests: []*request{newInitialize(0)}, want: served},
		{name: "large sessions", perSecond: 100, connections: 8, requests: []*request{newInitialize(200_000)}, want: served},
	}
}

// A request is an HTTP request that is encoded once, so that sending it costs little more than a write.
type request struct{ head, body []byte }

func newRequest(headers, method string, params object) *request {
	body := must(json.Marshal(object{"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
	head := fmt.Appendf(nil, "POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer %s\r\n"+
		"Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\nContent-Length: %d\r\n%s\r\n",
		tokenOf(greedyName), len(body), headers)
	return &request{head: head, body: body}
}

func newCall(tool string, arguments object) *request {
	headers := "MCP-Protocol-Version: " + modern + "\r\nMcp-Method: tools/call\r\nMcp-Name: " + tool + "\r\n"
	meta := object{"io.modelcontextprotocol/protocolVersion": modern, "io.modelcontextprotocol/clientCapabilities": object{}}
	return newRequest(headers, "tools/call", object{"name": tool, "arguments": arguments, "_meta": meta})
}

// newInitialize returns the first request of a session whose capabilities have about so many bytes.
func newInitialize(size int) *request {
	return newRequest("", "initialize", object{
		"protocolVersion": legacy,
		"capabilities":    object{"experimental": object{"soak": object{"padding": strings.Repeat("x", size)}}},
		"clientInfo":      object{"name": "soak", "version": "1"},
	})
}

// run keeps up the habit until ctx ends, and counts what became of its requests.
func (h habit) run(ctx context.Context, address string) *tally {
	counts := &tally{counts: map[outcome]int{}}
	due := make(chan struct{})
	var senders sync.WaitGroup
	for i := range h.connections {
		senders.Go(func() {
			s := sender{address: address}
			defer s.hangUp()
			for range due {
				counts.add(s.send(ctx, h.requests[i%len(h.requests)], h.isUnread, holdTime))
			}
		})
	}
	start, ticks := time.Now(), time.Tick(paceTick)
	for offered := 0; ctx.Err() == nil; <-ticks {
		for ; offered < int(time.Since(start).Seconds()*float64(h.perSecond)); offered++ {
			select {
			case due <- struct{}{}:
			default:
				counts.add("skipped")
			}
		}
	}
	close(due)
	senders.Wait()
	return counts
}

// A sender is one of the greedy caller's connections. It connects when it must.
type sender struct {
	address string
	conn    net.Conn
	replies *bufio.Reader
}

// send waits for the reply until hold has passed or ctx ends. It keeps an unread result open for as long.
func (s *sender) send(ctx context.Context, r *request, isUnread bool, hold time.Duration) outcome {
	ctx, cancel := context.WithTimeout(ctx, hold)
	defer cancel()
	result, isWhole, err := s.exchange(ctx, r)
	if isUnread && result == served {
		<-ctx.Done()
	}
	if !isWhole || ctx.Err() != nil {
		s.hangUp()
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return abandoned
	case err != nil:
		return disconnected
	}
	return result
}

// exchange reads only the start of a reply. IsWhole reports that it had no more, and that the connection can be used again.
func (s *sender) exchange(ctx context.Context, r *request) (result outcome, isWhole bool, err error) {
	if s.conn == nil {
		if s.conn, err = net.DialTimeout("tcp", s.address, patience); err != nil {
			return "", false, err
		}
		s.replies = bufio.NewReader(s.conn)
	}
	conn := s.conn
	stop := context.AfterFunc(ctx, func() { conn.SetDeadline(time.Now()) })
	defer stop()
	_, writeErr := (&net.Buffers{r.head, r.body}).WriteTo(conn) // A refusal can come before the end of the body.
	res, err := http.ReadResponse(s.replies, nil)
	if err != nil {
		return "", false, err
	}
	const peekBytes = 2 << 10
	start, err := io.ReadAll(io.LimitReader(res.Body, peekBytes))
	if err != nil {
		return "", false, err
	}
	return outcomeOf(res.StatusCode, start), len(start) < peekBytes && writeErr == nil && !res.Close, nil
}

func (s *sender) hangUp() {
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}

var refusalText = regexp.MustCompile(`"(?:message|text)":"((?:[^"\\]|\\.){1,120})`)

func outcomeOf(status int, reply []byte) outcome {
	if status == http.StatusOK && bytes.Contains(reply, []byte(`"result":`)) && !bytes.Contains(reply, []byte(`"isError":true`)) {
		return served
	}
	if match := refusalText.FindSubmatch(reply); match != nil {
		reply = match[1]
	}
	return outcome(fmt.Sprintf("refused (%d %.120s)", status, bytes.TrimSpace(reply)))
}

// A tally counts outcomes.
type tally struct {
	mu     sync.Mutex
	counts map[outcome]int
}

func (t *tally) add(o outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[o]++
}

func (t *tally) String() string {
	var parts []string
	for _, o := range slices.Sorted(maps.Keys(t.counts)) {
		parts = append(parts, fmt.Sprint(t.counts[o], " ", o))
	}
	return strings.Join(parts, ", ")
}
