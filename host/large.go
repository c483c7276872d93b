package host

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/results"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// ReadResultTool is the built-in tool that pages, searches or takes a path into a result
// that was too large to show. It reaches no server, and so needs no approval.
const ReadResultTool = results.ToolName

// A largeResult is the whole of a text of which the model got a summary. Its handle is r and its place, from 1.
type largeResult struct {
	Source string `json:"source"`
	Text   string `json:"text"`
}

// largeResult returns the conversation's result with some handle.
func (c *Conversation) largeResult(handle string) (largeResult, bool) {
	all := c.snapshot().Large
	n, _ := strconv.Atoi(strings.TrimPrefix(handle, "r"))
	if n < 1 || n > len(all) {
		return largeResult{}, false
	}
	return all[n-1], true
}

// present returns a server's content as the model gets it: marked, and summarized if it is large.
func (r *run) present(source, text string, images []mcp.Content) []mcp.Content {
	text = strings.ToValidUTF8(text, "\ufffd")
	limit := r.config.ResultBytes
	if source == ReadResultTool { // It is a page of another gateway's, with that gateway's note.
		limit += results.MaxNoteBytes
	}
	if len(text) <= limit {
		return append([]mcp.Content{mcp.Text(mark(source, cmp.Or(text, "[empty]")))}, images...)
	}
	var handle string
	r.update(func(s *state) {
		s.Large = append(s.Large, largeResult{source, text})
		handle = "r" + strconv.Itoa(len(s.Large))
	})
	return append([]mcp.Content{markExcerpt(source, results.Summary(handle, text, r.config.ResultBytes))}, images...)
}

// markExcerpt leaves our own note outside the marks.
func markExcerpt(source string, e results.Excerpt) mcp.Content {
	if e.Text == "" {
		return mcp.Text(e.Note)
	}
	return mcp.Text(mark(source, e.Text) + "\n" + e.Note)
}

// readResult is the built-in tool. It fills in event as [run.callAndPresent] does.
func (r *run) readResult(ctx context.Context, event *Event, next step) (Result, error) {
	query, err := results.ParseQuery(next.arguments)
	if err != nil {
		return Result{}, notice(err.Error())
	}
	if large, found := r.largeResult(query.Handle); found {
		excerpt := results.Read(large.Text, query, r.config.ResultBytes)
		event.Text = excerpt.Text
		if excerpt.IsError {
			event.Text = excerpt.Note
		}
		return Result{Content: []mcp.Content{markExcerpt(large.Source, excerpt)}, IsError: excerpt.IsError}, nil
	}
	if r.config.Guarded != nil { // A gateway in another process keeps large results itself.
		result, err := r.callAndPresent(ctx, event, next)
		if refusal, ok := errors.AsType[*mcp.Error](err); !ok || refusal.Code != mcp.CodeInvalidParams {
			return result, err
		}
	}
	return Result{}, noticef("no result has the handle %.40q; only one that was too large to show has a handle", query.Handle)
}
