package source

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A Position is a place in a text. Both numbers count from 1, and columns are in UTF-16 code units, as in an editor.
type Position struct{ Line, Column int }

// Excerpt returns the line of a script at a position, or the part of a long line round it.
func Excerpt(code string, at Position) (string, bool) {
	const reach = 100
	lines := splitLines(code)
	if at.Line < 1 || at.Line > len(lines) || at.Column < 1 {
		return "", false
	}
	units := utf16.Encode([]rune(lines[at.Line-1]))
	if len(units) <= 2*reach {
		return lines[at.Line-1], true
	}
	start := max(0, min(at.Column-reach, len(units)-2*reach))
	end := start + 2*reach
	excerpt := string(utf16.Decode(units[start:end]))
	if start > 0 {
		excerpt = "…" + excerpt
	}
	if end < len(units) {
		excerpt += "…"
	}
	return excerpt, true
}

func splitLines(code string) []string {
	code = strings.TrimPrefix(code, "\uFEFF")
	code = strings.ReplaceAll(code, "\r\n", "\n")
	return strings.Split(strings.ReplaceAll(code, "\r", "\n"), "\n")
}

func width(text string) (units int) {
	for _, r := range text {
		units += utf16.RuneLen(r)
	}
	return units
}

// An insertion is text that was added within a line.
type insertion struct {
	at     Position
	length int
}

type insertions []insertion // in the order in which they were made

// undo returns where a place was before the insertions.
func (all insertions) undo(p Position) Position {
	for _, in := range slices.Backward(all) {
		if p.Line == in.at.Line && p.Column > in.at.Column {
			p.Column = max(in.at.Column, p.Column-in.length)
		}
	}
	return p
}

// A mapping ties a token of a transform's output to the same token in its input.
type mapping struct{ generated, original Position }

// mappings yields the segments of a source map (ECMA-426) from esbuild, in the order of the JavaScript.
func mappings(sourceMap []byte) iter.Seq[mapping] {
	return func(yield func(mapping) bool) {
		m := mapping{original: Position{1, 1}}
		for line := range strings.SplitSeq(rawjson.String(rawjson.Get(sourceMap, "mappings")), ";") {
			m.generated = Position{m.generated.Line + 1, 1}
			for segment := range strings.SplitSeq(line, ",") {
				fields := decodeSegment(segment)
				if len(fields) < 4 {
					continue
				}
				m.generated.Column += fields[0]
				m.original.Line += fields[2]
				m.original.Column += fields[3]
				if !yield(m) {
					return
				}
			}
		}
	}
}

// original returns the place in a transform's input that a place in its output came from, or the zero Position.
func original(sourceMap []byte, generated Position) (found Position) {
	for m := range mappings(sourceMap) {
		if m.generated.Line > generated.Line || m.generated.Line == generated.Line && m.generated.Column > generated.Column && found.Line > 0 {
			break
		}
		if m.generated.Line == generated.Line {
			found = m.original
		}
	}
	return found
}

// decodeSegment reads numbers in base64 VLQ: five bits a digit, a sixth that says more follow, and the sign lowest.
func decodeSegment(segment string) (fields []int) {
	const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	var value, shift int
	for i := range len(segment) {
		digit := strings.IndexByte(digits, segment[i])
		value |= digit & 31 << shift
		shift += 5
		if digit&32 != 0 {
			continue
		}
		if value&1 == 0 {
			fields = append(fields, value>>1)
		} else {
			fields = append(fields, -(value >> 1))
		}
		value = 0
		shift = 0
	}
	return fields
}
