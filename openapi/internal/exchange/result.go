package exchange

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbus-mcp/toolbus/internal/budget"
	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const maxLineBytes = 1000 // of a header or an error that is quoted

var errTooLarge = errors.New("the body is too large")

// result reads a response. An error means that the body broke off.
func (x *call) result(ctx context.Context, resp response) (*mcp.ToolResult, error) {
	media := mediaOf(resp.Header)
	isStream := resp.ContentLength < 0 && x.isStream(media)
	if isStream {
		x.timer.Reset(listeningTime(ctx))
	}
	if resp.StatusCode/100 != 2 && resp.StatusCode != http.StatusNotModified {
		return x.refusal(resp, media), nil
	}

	limit := cmp.Or(x.MaxBytes, DefaultMaxBytes)
	source := budget.Reader{Source: resp.Body, Meter: budget.Meter{Context: ctx, Kind: budget.Upstream}}
	defer source.Release()
	size := resp.ContentLength
	if x.op.Method == http.MethodHead || resp.StatusCode == http.StatusNotModified {
		size = 0 // The length is that of a body that was not sent.
	}
	body, err := readBody(&source, size, limit)
	switch {
	case err == nil:
		return x.success(resp, media, body), nil
	case err == errTooLarge:
		return failed(fmt.Sprintf("The call succeeded (%s), but its response is larger than the limit of %d bytes. "+
			"Ask for less, with a filter or a smaller page.", statusOf(resp), limit)), nil
	case errors.Is(err, budget.ErrFull):
		return failed(fmt.Sprintf("The call succeeded (%s), but its response was dropped: %s", statusOf(resp), budget.ErrFull.Message)), nil
	case isStream && context.Cause(ctx) == errTimeUp:
		return x.stopped(resp, media, body), nil
	}
	return nil, fmt.Errorf("the response (%s) broke off: %w", statusOf(resp), err)
}

// readBody reads a body of a declared size, which is negative if unknown. With an error it returns what came before.
func readBody(source io.Reader, size int64, limit int) ([]byte, error) {
	if size > int64(limit) {
		return nil, errTooLarge
	}
	if size >= 0 && size <= budget.Small { // Past this, memory follows the bytes and not the declared size.
		body := make([]byte, size)
		n, err := io.ReadFull(source, body)
		return body[:n], err
	}
	body, err := io.ReadAll(io.LimitReader(source, int64(limit)+1))
	if len(body) > limit {
		return nil, errTooLarge
	}
	return body, err
}

// isStream reports whether a response is meant to go on, by its type or by what was asked for.
func (x *call) isStream(m media) bool {
	switch m.name {
	case "text/event-stream", "application/x-ndjson", "application/json-seq", "application/stream+json", "multipart/x-mixed-replace":
		return true
	}
	for pair := range strings.SplitSeq(x.query, "&") {
		switch pair {
		case "watch=true", "watch=1", "follow=true", "follow=1", "stream=true", "stream=1":
			return true
		}
	}
	return m.parameters["stream"] != "" || strings.Contains(x.op.Path, "/watch/")
}

// listeningTime is how long a stream is read. It leaves time to return what came before the caller gives up.
func listeningTime(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(streamTime, time.Until(deadline)/2)
	}
	return streamTime
}

// stopped is the result of a stream that we stopped listening to.
func (x *call) stopped(resp response, m media, body []byte) *mcp.ToolResult {
	if end := bytes.LastIndexByte(body, '\n'); end >= 0 && m.isText() {
		body = body[:end+1] // What follows is part of an event.
	}
	result := x.success(resp, m, body)
	const note = "The response is a stream that had not ended. This is what came in its first seconds."
	result.Content = append(result.Content, mcp.Text(note))
	return result
}

func (x *call) success(resp response, m media, body []byte) *mcp.ToolResult {
	result := new(mcp.ToolResult)
	var document []byte // the body, if it is JSON
	if len(body) > 0 {
		m = m.orSniffed(body)
	}
	switch {
	case len(body) == 0:
		result.Content = []mcp.Content{mcp.Text(x.describe(resp, "Location", "Content-Range", "ETag", "Last-Modified", "Allow"))}
	case m.isJSON():
		document = compact(x.hideBytes(m.decode(body)))
		result.Content = []mcp.Content{mcp.Text(string(document))}
		if x.Structured && x.op.Output != nil && rawjson.Check(document) == nil {
			result.StructuredContent = bytes.ToValidUTF8(document, []byte("\uFFFD"))
		}
	default:
		result.Content = []mcp.Content{x.content(resp, m, body)}
	}
	if note := x.paging(resp.Header, document); note != "" {
		result.Content = append(result.Content, mcp.Text(x.hide(note)))
	}
	return result
}

// compact removes the indentation of JSON, which a model pays for. Numbers and strings keep their spelling.
func compact(text []byte) []byte {
	value := jsontext.Value(bytes.TrimSpace(text))
	if bytes.IndexByte(value, '\n') >= 0 && value.Compact() != nil {
		return text // It is no JSON, or is many values.
	}
	return value
}

// describe returns the status, and a line for each of the named headers that the response has.
func (x *call) describe(resp response, headers ...string) string {
	if x.op.Method == http.MethodHead {
		headers = append(headers, "Content-Type", "Content-Length")
	}
	text := statusOf(resp)
	for _, name := range headers {
		if value := resp.Header.Get(name); value != "" {
			text += "\n" + name + ": " + safetext.Clip(x.hide(value), maxLineBytes)
		}
	}
	return text
}

func statusOf(resp response) string {
	return strings.TrimSpace("HTTP " + strconv.Itoa(resp.StatusCode) + " " + http.StatusText(resp.StatusCode))
}

func failed(text string) *mcp.ToolResult {
	return &mcp.ToolResult{Content: []mcp.Content{mcp.Text(text)}, IsError: true}
}
