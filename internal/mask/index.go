package mask

import (
	"cmp"
	"slices"
	"strings"
	"unsafe"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

const (
	// maxLayers is how many escapings, one inside another, are undone.
	maxLayers = 4

	// An anchor this long holds a whole four-byte word of the text, wherever it lies.
	sampledAnchor = 7
)

// A needle is one spelling of a secret.
type needle struct {
	text, anchor string
	standIn
}

// A standIn takes the place of a secret inside base64, which must stay valid. Other spellings have none.
type standIn struct {
	masked string // encodes asterisks
	marked string // encodes the stamp among them
}

// An Index finds secrets. It does not change once it is built.
//
// Encoders leave letters and digits alone, so a needle's longest run of them, its
// anchor, shows through any escaping. Only text that has an anchor, or that does
// escape a letter or digit, is decoded and searched. The look for anchors reads
// one word in four bytes, however many secrets there are.
type Index struct {
	filter  [1 << 10]uint64     // a bit for the hash of each key of anchors
	anchors map[uint32][]anchor // by each of their first four words
	short   []*needle           // those whose anchors are too short for that
}

type anchor struct {
	*needle
	offset int // of the word that it is filed under
}

func newNeedles(spellings map[string]standIn) (needles []*needle) {
	for text, standIn := range spellings {
		n := &needle{text: text, standIn: standIn}
		for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isAlphanumeric(r) }) {
			if len(run) > len(n.anchor) {
				n.anchor = run
			}
		}
		needles = append(needles, n)
	}
	return needles
}

func newIndex(needles []*needle) *Index {
	x := &Index{anchors: map[uint32][]anchor{}}
	for _, n := range needles {
		if len(n.anchor) < sampledAnchor {
			x.short = append(x.short, n)
			continue
		}
		for offset := range 4 {
			w := word(n.anchor[offset:])
			x.filter[hash(w)/64] |= 1 << (hash(w) % 64)
			x.anchors[w] = append(x.anchors[w], anchor{n, offset})
		}
	}
	return x
}

func word(s string) uint32 {
	_ = s[3]
	return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
}

func hash(word uint32) uint16 { return uint16(word * 0x9E3779B1 >> 16) }

func isAlphanumeric(r rune) bool { return '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z' }

// view returns data as a string, for a caller that keeps no part of it.
func view(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// MayHold is false for nearly all data that holds no secret, and for none that does. It allows a nil Index.
func (x *Index) MayHold(data []byte) bool { return x != nil && x.mayHoldText(view(data)) }

func (x *Index) mayHoldText(text string) bool {
	return x.anchored(text, func(*needle) bool { return true }) || escapesAnchor(text, "%") || escapesAnchor(text, "u00")
}

// anchored passes on each needle whose anchor is in text, perhaps more than once, and reports whether one was enough.
func (x *Index) anchored(text string, enough func(*needle) bool) bool {
	for i := 0; i+4 <= len(text); i += 4 {
		w := word(text[i : i+4])
		if h := hash(w); x.filter[h/64]&(1<<(h%64)) == 0 {
			continue
		}
		for _, a := range x.anchors[w] {
			if i >= a.offset && strings.HasPrefix(text[i-a.offset:], a.anchor) && enough(a.needle) {
				return true
			}
		}
	}
	for _, n := range x.short {
		if strings.Contains(text, n.anchor) && enough(n) {
			return true
		}
	}
	return false
}

// escapesAnchor reports whether prefix and two hex digits stand for a letter, a digit or the start of a further escape.
func escapesAnchor(text, prefix string) bool {
	for {
		i := rawjson.Index(unsafe.Slice(unsafe.StringData(text), len(text)), prefix)
		if i < 0 {
			return false
		}
		text = text[i+len(prefix):]
		if r, ok := hexValue(text, 2); ok && (isAlphanumeric(r) || r == '%') {
			return true
		}
	}
}

// A span is the part of a text that spells a secret.
type span struct {
	start, end int
	standIn
}

// Hide puts mask in the place of each secret. It allows a nil Index.
func (x *Index) Hide(text, mask string) string {
	if x == nil {
		return text
	}
	spans := x.find(text, maxLayers)
	if spans == nil {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end, strings.Compare(a.masked, b.masked)) })
	var b strings.Builder
	copied := 0
	for _, s := range spans {
		encoded := s.masked
		if mask == Mark {
			encoded = s.marked
		}
		switch {
		case s.start >= copied:
			b.WriteString(text[copied:s.start])
			b.WriteString(cmp.Or(encoded, mask))
		case s.end > copied: // Overlapping base64 keeps its length.
			b.WriteString(s.masked[max(len(s.masked)-(s.end-copied), 0):])
		}
		copied = max(copied, s.end)
	}
	return b.String() + text[copied:]
}

func (x *Index) find(text string, layers int) (spans []span) {
	if !x.mayHoldText(text) {
		return nil
	}
	suspects := map[*needle]bool{}
	x.anchored(text, func(n *needle) bool {
		suspects[n] = true
		return false
	})
	for n := range suspects {
		for from := 0; ; {
			i := strings.Index(text[from:], n.text)
			if i < 0 {
				break
			}
			from += i + len(n.text)
			spans = append(spans, span{from - len(n.text), from, n.standIn})
		}
	}
	if layers == 0 {
		return spans
	}
	for _, e := range []escaping{{'\\', readJSONEscape}, {'%', readPercentEscape}} {
		if decoded := e.decode(text); len(decoded) < len(text) {
			spans = append(spans, e.locate(text, x.find(decoded, layers-1))...)
		}
	}
	return spans
}
