package mask

import (
	"iter"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// An escaping is a way to spell characters. What is no valid escape stands for itself.
type escaping struct {
	lead byte
	read func(text string) (value string, size int) // of the escape that text starts with; size 0 if none
}

// pieces yields the parts of text in order, and what each stands for.
func (e escaping) pieces(text string) iter.Seq2[string, string] {
	return func(yield func(source, value string) bool) {
		for text != "" {
			value, size := "", 0
			if text[0] == e.lead {
				value, size = e.read(text)
			}
			if size == 0 {
				size = strings.IndexByte(text[1:], e.lead) + 1
				if size == 0 {
					size = len(text)
				}
				value = text[:size]
			}
			if !yield(text[:size], value) {
				return
			}
			text = text[size:]
		}
	}
}

func (e escaping) decode(text string) string {
	if strings.IndexByte(text, e.lead) < 0 {
		return text
	}
	var b strings.Builder
	b.Grow(len(text))
	for _, value := range e.pieces(text) {
		b.WriteString(value)
	}
	return b.String()
}

// locate moves spans of the decoded text to where they are in text.
func (e escaping) locate(text string, spans []span) []span {
	var bounds []*int
	for i := range spans {
		bounds = append(bounds, &spans[i].start, &spans[i].end)
	}
	slices.SortFunc(bounds, func(a, b *int) int { return *a - *b })
	from, to := 0, 0
	for source, value := range e.pieces(text) {
		if len(bounds) == 0 {
			break
		}
		for ; len(bounds) > 0 && *bounds[0] < to+len(value); bounds = bounds[1:] {
			*bounds[0] += from - to
		}
		from = from + len(source)
		to = to + len(value)
	}
	for _, bound := range bounds {
		*bound = len(text)
	}
	return spans
}

func readPercentEscape(text string) (string, int) {
	if r, ok := hexValue(text[1:], 2); ok {
		return string([]byte{byte(r)}), 3
	}
	return "", 0
}

func readJSONEscape(text string) (string, int) {
	if len(text) < 2 {
		return "", 0
	}
	if i := strings.IndexByte(`"'\/bfnrt`, text[1]); i >= 0 {
		return "\"'\\/\b\f\n\r\t"[i : i+1], 2
	}
	r, size := rawjson.UnicodeEscape(text)
	if size == 0 {
		return "", 0
	}
	return string(r), size
}

// hexValue reads the number that the first digits of text spell.
func hexValue(text string, digits int) (r rune, ok bool) {
	if len(text) < digits {
		return 0, false
	}
	for _, c := range []byte(text[:digits]) {
		switch lower := c | 0x20; {
		case '0' <= c && c <= '9':
			r = r<<4 | rune(c-'0')
		case 'a' <= lower && lower <= 'f':
			r = r<<4 | rune(lower-'a'+10)
		default:
			return 0, false
		}
	}
	return r, true
}
