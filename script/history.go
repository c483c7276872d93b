package script

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/toolbus-mcp/toolbus/internal/safetext"
)

const (
	maxReasonBytes = 200
	maxNoteBytes   = 600
	maxRemarks     = 8
	maxToolRemarks = 2 // since a tool may have a new one for each page
	maxShapes      = 4

	// maxKeptValue is the largest value that is kept, in case its shape is wanted. Of a larger one the shape is kept.
	maxKeptValue = 64 << 10
)

// A status is what became of a call, in the words of the report.
type status string

const (
	inFlight   status = "cut off, and may have run"
	succeeded  status = "ran"
	failed     status = "failed"
	unanswered status = "cut off while waiting for an answer"
	unapproved status = "was waiting for approval, and was not run"
	unsent     status = "not sent"
)

// A record is one call of a script's.
type record struct {
	number    int // from 1
	tool      string
	arguments json.RawMessage // abridged
	status    status
	reason    string // why it failed
	paging    string // its note on further pages, which the report has only if they were not read
}

// A note is a text that came with a result, and that the script did not get.
type note struct {
	first *record
	text  string
	calls int // of that tool that had it
}

// A sample is the latest value from one source.
type sample struct {
	source string
	value  json.RawMessage // nil if shape is set
	shape  string
}

// A history is what the model may need to know of a script's calls. It is safe for concurrent use.
type history struct {
	mu      sync.Mutex
	records []*record
	notices notes    // Toolbus's. They have few wordings, so all are kept.
	remarks notes    // servers'
	samples []sample // oldest first
}

func (h *history) begin(tool string, arguments json.RawMessage) *record {
	c := &record{tool: tool, arguments: abridge(arguments), status: inFlight}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.records = append(h.records, c)
	c.number = len(h.records)
	return c
}

// discard frees the history, since a run that has expired is kept for its result. It returns the number of calls.
func (h *history) discard() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	calls := len(h.records)
	h.records = nil
	h.samples = nil
	return calls
}

func (h *history) rename(c *record, tool string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	c.tool = tool
}

// settle says what became of a call, unless that is known already.
func (h *history) settle(c *record, s status, reason string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if c.status == inFlight {
		c.status = s
		c.reason = clip(reason, maxReasonBytes)
	}
}

// note keeps what Toolbus said of a result.
func (h *history) note(c *record, texts []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, text := range texts {
		h.notices.add(c, text)
	}
}

// remark keeps what a server said beside a value.
func (h *history) remark(c *record, texts []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.remarks.addLatest(c, texts)
}

func (h *history) keepShape(source string, value json.RawMessage) {
	latest := sample{source: source, value: value}
	if len(value) > maxKeptValue {
		latest = sample{source: source, shape: shapeOf(value)}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.samples = slices.DeleteFunc(h.samples, func(s sample) bool { return s.source == source })
	if len(h.samples) == maxShapes {
		h.samples = slices.Delete(h.samples, 0, 1)
	}
	h.samples = append(h.samples, latest)
}

// notes are the latest different notes, oldest first.
type notes struct {
	kept    []note
	dropped int
}

// add keeps a note of a call, or counts it if the tool has given it before.
func (ns *notes) add(c *record, text string) {
	if i := slices.IndexFunc(ns.kept, func(n note) bool { return n.text == text && n.first.tool == c.tool }); i >= 0 {
		ns.kept[i].calls++
	} else {
		ns.kept = append(ns.kept, note{first: c, text: text, calls: 1})
	}
}

// addLatest is add for a server's own words, of which only the latest few are kept.
func (ns *notes) addLatest(c *record, texts []string) {
	isOfTool := func(n note) bool { return n.first.tool == c.tool }
	for _, text := range texts {
		if text == "" {
			continue
		}
		if len(text) > maxNoteBytes {
			text = fmt.Sprintf("%s (%d bytes in all, which {whole: true} gives)", safetext.Clip(text, maxNoteBytes), len(text))
		}
		ns.add(c, text)
		if len(slices.DeleteFunc(slices.Clone(ns.kept), func(n note) bool { return !isOfTool(n) })) > maxToolRemarks {
			ns.drop(slices.IndexFunc(ns.kept, isOfTool))
		} else if len(ns.kept) > maxRemarks {
			ns.drop(0)
		}
	}
}

func (ns *notes) drop(i int) {
	ns.kept = slices.Delete(ns.kept, i, i+1)
	ns.dropped++
}
