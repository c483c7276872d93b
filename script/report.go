package script

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/results"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/script/internal/engine"
)

// maxMishaps is how many failed calls are listed for a script that has dealt with them.
const maxMishaps = 10

// report returns the result of a script. Stopped, if not nil, is why it was ended from outside.
// What the script returned comes first and alone, so that a program can parse it.
func (x *run) report(outcome engine.Outcome, stopped error) Report {
	h := &x.history
	h.mu.Lock()
	defer h.mu.Unlock()
	var report Report
	result := &report.Result
	var sections []string
	switch {
	case stopped != nil:
		result.IsError = true
		sections = []string{fmt.Sprintf("The script was stopped: %v.", stopped), h.describeAll()}
	case outcome.Failure != nil:
		result.IsError = true
		report.Causes = x.thrown.behind(outcome.Failure.Message)
		sections = []string{describeFailure(outcome.Failure), h.describeAll(), h.describeShapes()}
	case outcome.Value == nil:
		text := fmt.Sprintf("The script made %s and returned nothing.", plural(len(h.records), "call"))
		sections = []string{h.describeMishaps()}
		if x.hasReturn { // It may have read a member that is not there.
			sections = append(sections, h.describeShapes())
		} else {
			text += " To get a value, end it with `return value`."
		}
		result.Content = []mcp.Content{mcp.Text(text)}
	default:
		report.Value = contentOf(outcome.Value)
		result.Content = slices.Clone(report.Value)
		sections = []string{h.describeMishaps()}
	}
	h.remarkOnUnreadPages()
	sections = append(sections, h.notices.describe(len(h.records)), h.remarks.describe(len(h.records)), describeLog(outcome))
	sections = slices.DeleteFunc(sections, func(s string) bool { return s == "" })
	report.Remarks = strings.Join(sections, "\n\n")
	if report.Remarks != "" {
		result.Content = append(result.Content, mcp.Text(report.Remarks))
	}
	return report
}

// contentOf returns the blocks for what a script returned.
func contentOf(value json.RawMessage) []mcp.Content {
	list := value
	switch rawjson.Kind(value) {
	case '"':
		return []mcp.Content{mcp.Text(rawjson.String(value))}
	case '{':
		list = rawjson.Array([]json.RawMessage{value})
		if whole := mcp.Split(value); len(whole.Without("content", "structuredContent", "isError")) == 0 {
			list = whole.Get("content")
		}
	}
	blocks := mediaBlocks(list)
	if blocks == nil {
		return []mcp.Content{mcp.Text(string(value))}
	}
	if structured := rawjson.Get(value, "structuredContent"); structured != nil {
		blocks = append(blocks, mcp.Text(string(structured)))
	}
	return blocks
}

// mediaBlocks decodes a list of content blocks that are not all text. For any other value it returns nil.
func mediaBlocks(list json.RawMessage) []mcp.Content {
	var blocks []mcp.Content
	for raw := range rawjson.Elements(list) {
		var block mcp.Content
		if rawjson.Get(raw, "type") == nil || block.UnmarshalJSON(raw) != nil || !isComplete(block) {
			return nil
		}
		blocks = append(blocks, block)
	}
	if !slices.ContainsFunc(blocks, func(b mcp.Content) bool { return b.Type != mcp.ContentText }) {
		return nil
	}
	return blocks
}

// isComplete tells a content block from data that happens to have a member "type".
func isComplete(b mcp.Content) bool {
	switch b.Type {
	case mcp.ContentText:
		return b.Text != "" || b.Extra.Get("text") != nil
	case mcp.ContentImage, mcp.ContentAudio:
		return len(b.Data) > 0 && b.MIMEType != ""
	case mcp.ContentLink:
		return b.URI != "" && b.Name != ""
	case mcp.ContentResource:
		return b.Resource != nil && b.Resource.URI != ""
	}
	return false
}

func describeFailure(f *engine.Failure) string {
	if f.Line == 0 {
		return "The script failed: " + f.Message
	}
	return strings.TrimSpace(fmt.Sprintf("The script failed at line %d: %s\n  %s", f.Line, f.Message, clip(strings.TrimSpace(f.Source), maxReasonBytes)))
}

func describeLog(outcome engine.Outcome) string {
	if outcome.Log == "" && outcome.LogDropped == 0 {
		return ""
	}
	text := "console.log:\n" + strings.TrimSuffix(outcome.Log, "\n")
	if outcome.LogDropped > 0 {
		text += fmt.Sprintf("\n(%d more bytes were left out)", outcome.LogDropped)
	}
	return text
}

func (h *history) describeAll() string {
	if sent := h.except(unsent); len(sent) > 0 {
		return "Calls so far, none of which was undone:\n" + describeCalls(sent)
	}
	return "No tool was called."
}

// describeMishaps is for a script that ended well, and may have caught errors without a word.
func (h *history) describeMishaps() string {
	mishaps := h.except(succeeded)
	if len(mishaps) == 0 {
		return ""
	}
	heading := fmt.Sprintf("%d of %s did not succeed", len(mishaps), plural(len(h.records), "call"))
	if len(mishaps) > maxMishaps {
		heading += fmt.Sprintf(". The first %d", maxMishaps)
		mishaps = mishaps[:maxMishaps]
	}
	return heading + ":\n" + describeCalls(mishaps)
}

func (h *history) except(s status) []*record {
	return slices.DeleteFunc(slices.Clone(h.records), func(c *record) bool { return c.status == s })
}

// describeCalls lists calls. Those of one tool that ended alike share a line.
func describeCalls(records []*record) string {
	type group struct {
		tool   string
		status status
		reason string
	}
	var order []group
	arguments := map[group][]mcp.Object{}
	for _, c := range records {
		g := group{c.tool, c.status, c.reason}
		if arguments[g] == nil {
			order = append(order, g)
		}
		arguments[g] = append(arguments[g], mcp.Split(c.arguments))
	}
	var lines []string
	for _, g := range order {
		line := fmt.Sprintf("- %s %s: %s", clip(g.tool, maxNameBytes), g.status, describeArguments(arguments[g]))
		if g.reason != "" {
			line += fmt.Sprintf(" (%s)", oneLine(g.reason))
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// describeArguments gives the arguments of several calls, and only once those that all have in common.
func describeArguments(calls []mcp.Object) string {
	if len(calls) == 1 {
		return string(calls[0].JSON())
	}
	var common mcp.Object
	var commonNames []string
	for _, m := range calls[0] {
		if !slices.ContainsFunc(calls, func(other mcp.Object) bool { return !bytes.Equal(other.Get(m.Name), m.Value) }) {
			common = append(common, m)
			commonNames = append(commonNames, m.Name)
		}
	}
	text := []byte(plural(len(calls), "call"))
	if common != nil {
		text = common.AppendJSON(append(text, ", each with "...))
	}
	if !slices.ContainsFunc(calls, func(call mcp.Object) bool { return len(call) > len(common) }) {
		return string(text)
	}
	text = append(text, ':')
	for _, call := range calls {
		text = call.Without(commonNames...).AppendJSON(append(text, ' '))
	}
	return string(text)
}

func (h *history) describeShapes() string {
	if len(h.samples) == 0 {
		return ""
	}
	text := "The latest values had these shapes:"
	for _, s := range h.samples {
		if s.value != nil {
			s.shape = shapeOf(s.value)
		}
		text += fmt.Sprintf("\n- %s: %s", s.source, s.shape)
	}
	return text
}

// shapeOf returns the shape of a value. If that is an object which only holds a text, it says how to get at what is inside.
func shapeOf(value json.RawMessage) string {
	shape := results.Shape(value)
	members := mcp.Split(value)
	if len(members) != 1 || rawjson.Kind(members[0].Value) != '"' {
		return shape
	}
	member := "value." + oneLine(clip(members[0].Name, maxNameBytes))
	if document, ok := asDocument(rawjson.String(members[0].Value)); ok {
		return fmt.Sprintf("%s, and JSON.parse(%s) gives %s", shape, member, results.Shape(document))
	}
	return fmt.Sprintf("%s, so the text is %s", shape, member)
}

// describe says which of all the calls each note came with, so that one about a next page can be told to be outdated.
func (ns *notes) describe(calls int) string {
	var lines []string
	if ns.dropped > 0 {
		lines = append(lines, fmt.Sprintf("(%s left out)", plural(ns.dropped, "earlier note")))
	}
	for _, n := range ns.kept {
		others := ""
		if n.calls > 1 {
			others = fmt.Sprintf(", and %d more", n.calls-1)
		}
		lines = append(lines, fmt.Sprintf("Note from %s (call %d of %d%s): %s", n.first.tool, n.first.number, calls, others, oneLine(n.text)))
	}
	return strings.Join(lines, "\n")
}

// oneLine keeps a server's words from passing for further lines of the report.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
