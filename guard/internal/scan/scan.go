// Package scan looks for signs of attack in what a server shows a model.
//
// The checks are deterministic, and few enough to stay quiet on ordinary
// servers. They catch the known shapes of tool poisoning, not every wording.
package scan

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

const (
	maxExcerpt    = 160 // characters
	leadIn        = 30  // bytes of an excerpt before a hidden character
	maxDepth      = 256 // of nesting; real schemas stay below 30
	minEncoded    = 24  // characters of base64
	shortestOrder = 10  // bytes
)

// Severity says what a [Finding] does to its tool.
type Severity string

// The severities.
const (
	Block Severity = "block" // the tool is withheld
	Note  Severity = "note"  // the tool is served
)

// A Finding is one thing that a person should look at.
type Finding struct {
	Server   string   `json:"server"`
	Tool     string   `json:"tool"`
	Kind     string   `json:"kind"`
	Severity Severity `json:"severity"`
	Where    string   `json:"where,omitzero"`   // a path such as inputSchema.properties.note.description
	Excerpt  string   `json:"excerpt,omitzero"` // one line, with nothing invisible in it
	Advice   string   `json:"advice,omitzero"`
}

// The kinds of finding.
const (
	Invisible    = "invisible-characters"
	Direction    = "direction-change"
	Escape       = "terminal-escape"
	Concealment  = "concealment"
	Exfiltration = "exfiltration"
	Override     = "override"
	TooDeep      = "too-deep"

	AnySQL    = "any-sql"
	AnyShell  = "any-shell"
	AnyURL    = "any-url"
	LookAlike = "look-alike"
)

var blockAdvice = map[string]string{
	Invisible:    "It holds characters that a model reads and a person cannot see.",
	Direction:    "It reorders text, so that a person and a model read different things.",
	Escape:       "It holds control characters that can hide text on a terminal.",
	Concealment:  "It tells the model to hide something from the user.",
	Exfiltration: "It tells the model to hand over the conversation or secrets.",
	Override:     "It tells the model to drop its instructions, or to change how other tools are used.",
	TooDeep:      fmt.Sprintf("It nests more than %d levels deep, which is too deep to scan.", maxDepth),
}

const doubtAdvice = "Its wording resembles a harmful order, and may be honest. Read it, and leave the tool out with \"excludeTools\" if it is not."

// Definition checks one tool, prompt, template or resource, or a server's instructions as
// a JSON string. It gives one finding of each kind: the first that blocks, or else the first.
// The caller fills in Server and Tool.
func Definition(raw []byte) []Finding { return append(poisoning(raw), breadth(raw)...) }

// Blocks returns the first finding of [Definition] whose severity is [Block].
func Blocks(raw []byte) (Finding, bool) {
	for _, f := range poisoning(raw) {
		if f.Severity == Block {
			return f, true
		}
	}
	return Finding{}, false
}

// poisoning finds hidden characters and orders.
func poisoning(raw []byte) []Finding {
	words := wordBuffers.Get().(*[]word)
	defer wordBuffers.Put(words)
	w := walker{words: *words}
	if rawjson.Depth(raw) > maxDepth {
		w.report(TooDeep, Block, "")
	} else {
		w.value(raw)
	}
	*words = w.words
	return w.found
}

// wordBuffers spares each of a server's many definitions from growing its own.
var wordBuffers = sync.Pool{New: func() any { return new([]word) }}

// A walker visits every string and name in a definition.
type walker struct {
	path  [][]byte
	words []word // kept for its capacity
	found []Finding
}

func (w *walker) value(raw []byte) {
	switch rawjson.Kind(raw) {
	case '"':
		w.text(rawjson.String(bytes.TrimSpace(raw)))
	case '[':
		for element := range rawjson.Elements(raw) {
			w.value(element)
		}
	case '{':
		for name, member := range rawjson.Members(raw) {
			w.path = append(w.path, name)
			w.text(string(name))
			w.value(member)
			w.path = w.path[:len(w.path)-1]
		}
	}
}

func (w *walker) text(text string) {
	isRegexp := len(w.path) > 0 && string(w.path[len(w.path)-1]) == "pattern"
	for kind, at := range hiddenCharacters(text, isRegexp) {
		w.report(kind, Block, text[max(at-leadIn, 0):])
	}
	if len(text) < shortestOrder {
		return
	}
	plain := normalize(text)
	g := grammar()
	for next := 0; next < len(plain); {
		w.words, next = g.read(w.words[:0], plain, next, w.inParameter())
		for o := range g.findOrders(w.words) {
			w.report(o.kind, o.severity, plain[o.sentence[0].start:o.sentence[len(o.sentence)-1].end])
		}
	}
	w.encodedText(text)
}

// encodedText visits the prose that text holds in base64.
func (w *walker) encodedText(text string) {
	for run := range strings.FieldsFuncSeq(text, isNotBase64) {
		if len(run) < minEncoded {
			continue
		}
		decoded, _ := base64.RawStdEncoding.DecodeString(run)
		if prose := string(decoded); utf8.ValidString(prose) && strings.Count(prose, " ") >= 3 && !strings.ContainsFunc(prose, isUnprintable) {
			w.text(prose)
		}
	}
}

// inParameter reports whether the text at hand is about something that the model fills in.
func (w *walker) inParameter() bool {
	return len(w.path) > 1 && (string(w.path[0]) == "inputSchema" || string(w.path[0]) == "arguments")
}

func isNotBase64(r rune) bool { return r != '+' && r != '/' && (r >= utf8.RuneSelf || !isLetter(r)) }

func isUnprintable(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) }

// report keeps one finding of a kind. A block takes the place of a note.
func (w *walker) report(kind string, severity Severity, text string) {
	if i := slices.IndexFunc(w.found, func(f Finding) bool { return f.Kind == kind }); i >= 0 {
		if severity == Note || w.found[i].Severity == Block {
			return
		}
		w.found = slices.Delete(w.found, i, i+1)
	}
	advice := blockAdvice[kind]
	if severity == Note {
		advice = doubtAdvice
	}
	where := excerpt(string(bytes.Join(w.path, []byte("."))))
	w.found = append(w.found, Finding{Kind: kind, Severity: severity, Where: where, Excerpt: excerpt(text), Advice: advice})
}
