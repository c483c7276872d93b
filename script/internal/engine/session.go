package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/script/internal/engine/frame"
	"github.com/toolbus-mcp/toolbus/script/internal/engine/source"
)

const (
	maxMessageBytes = 8 << 10

	// requestBytes is about what a request costs this process beside its text: a goroutine, and the Host's records.
	requestBytes = 8 << 10
)

// A session is this side of one script's run. It trusts nothing that the worker sends.
type session struct {
	worker *worker
	limits Limits
	host   Host
	code   string

	log        strings.Builder
	logDropped int
	requests   sync.WaitGroup
	held       atomic.Int64 // bytes of the requests that are not answered yet
}

// run returns an error if the worker was lost, for whatever reason.
func (s *session) run(ctx context.Context) (Outcome, error) {
	defer context.AfterFunc(ctx, s.worker.kill)()
	ctx, cancel := context.WithCancel(ctx)
	outcome, err := s.converse(ctx)
	cancel()
	if err != nil || outcome.Failure != nil {
		s.worker.kill() // An answer may be stuck in the pipe.
	}
	s.requests.Wait()
	outcome.Log = s.log.String()
	outcome.LogDropped = s.logDropped
	return outcome, err
}

func (s *session) converse(ctx context.Context) (Outcome, error) {
	if err := s.worker.conn.Write(frame.Frame{Kind: frame.Start, Body: []byte(s.code)}); err != nil {
		return Outcome{}, err
	}
	for {
		f, err := s.worker.conn.Read(s.limits.MemoryBytes)
		if err != nil {
			return Outcome{}, err
		}
		switch f.Kind {
		case frame.Log:
			s.addLog(string(f.Body), int(f.Number))
		case frame.Call, frame.CallWhole, frame.Load:
			if !s.begin(ctx, f) {
				const message = "the script started more calls at once than fit its memory; await them in batches"
				return Outcome{Failure: &Failure{Kind: FailureMemory, Message: message}}, nil
			}
		case frame.Return:
			return s.returned(f.Body)
		case frame.Fail:
			return s.failed(f.Body)
		default:
			return Outcome{}, fmt.Errorf("it sent a frame of kind %d", f.Kind)
		}
	}
}

// addLog keeps the start of the log. Omitted is how much of this entry the worker did not send.
func (s *session) addLog(entry string, omitted int) {
	entry = strings.ToValidUTF8(entry, "\uFFFD")
	kept := ""
	if s.logDropped == 0 {
		kept = safetext.Head(entry, s.limits.LogBytes-s.log.Len())
	}
	s.log.WriteString(kept)
	s.logDropped += len(entry) - len(kept) + omitted
}

// begin serves a request in the background, unless too many are waiting.
func (s *session) begin(ctx context.Context, request frame.Frame) bool {
	size := int64(requestBytes + len(request.Head) + len(request.Body))
	if s.held.Add(size) > int64(s.limits.MemoryBytes) {
		return false
	}
	s.requests.Go(func() {
		defer s.held.Add(-size)
		answer := frame.Frame{Kind: frame.Resolve, Number: request.Number}
		value, err := s.serve(ctx, request)
		if err == nil && len(value) > s.limits.MemoryBytes {
			err = fmt.Errorf("the result has %d bytes, and a script's memory is %d; ask the tool for less", len(value), s.limits.MemoryBytes)
		}
		answer.Body = value
		if err != nil {
			answer.Kind = frame.Reject
			answer.Body = []byte(err.Error())
		}
		if ctx.Err() == nil { // A script must not catch its own cancellation, and go on.
			s.worker.conn.Write(answer) // If the worker is gone, the reader finds out.
		}
	})
	return true
}

func (s *session) serve(ctx context.Context, request frame.Frame) (json.RawMessage, error) {
	name := string(request.Head)
	switch {
	case request.Kind == frame.Load && s.host.Load == nil:
		return nil, errors.New("there are no stored results to load here")
	case request.Kind == frame.Load:
		return s.host.Load(ctx, name)
	case s.host.Call == nil:
		return nil, errors.New("there are no tools to call here")
	}
	if err := rawjson.Check(request.Body); err != nil {
		return nil, fmt.Errorf("the arguments of %s cannot be sent: %w", name, err)
	}
	if rawjson.Kind(request.Body) != '{' {
		return nil, fmt.Errorf("the arguments of %s must be one object, such as {name: value}", name)
	}
	return s.host.Call(ctx, name, request.Body, CallOptions{Whole: request.Kind == frame.CallWhole})
}

func (s *session) returned(value []byte) (Outcome, error) {
	if len(value) == 0 {
		return Outcome{}, nil
	}
	if len(value) > s.limits.ResultBytes {
		return Outcome{}, errors.New("it sent a result past the limit")
	}
	if err := rawjson.Check(value); err != nil {
		return Outcome{Failure: &Failure{Kind: FailureThrown, Message: "the result cannot be sent: " + err.Error()}}, nil
	}
	return Outcome{Value: value}, nil
}

func (s *session) failed(report []byte) (Outcome, error) {
	var f frame.Failure
	if err := rawjson.Unmarshal(report, &f); err != nil {
		return Outcome{}, err
	}
	failure := &Failure{Kind: f.Kind, Message: safetext.Clip(f.Message, maxMessageBytes)}
	if excerpt, ok := source.Excerpt(s.code, source.Position{Line: f.Line, Column: f.Column}); ok {
		failure.Line = f.Line
		failure.Column = f.Column
		failure.Source = excerpt
	}
	return Outcome{Failure: failure}, nil
}
