package results

import (
	"sort"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A folded text has one spelling for each character, so that a plain search finds them all.
// A regular expression would take as many steps for each byte as the search has letters.
type folded struct {
	text   string
	shifts []shift // one after each character that changed its length
}

// A shift ties an offset in a folded text to one in the original.
type shift struct{ folded, original int }

// fold puts text in one letter case, and undoes the escapes that JSON allows but does not need.
func fold(text string) (f folded) {
	var b strings.Builder
	b.Grow(len(text))
	for i := 0; i < len(text); {
		c := text[i]
		switch {
		case 'A' <= c && c <= 'Z':
			b.WriteByte(c + 'a' - 'A')
			i++
		case c < utf8.RuneSelf && c != '\\':
			b.WriteByte(c)
			i++
		case strings.HasPrefix(text[i:], `\\`): // The second starts no escape.
			b.WriteString(`\\`)
			i += 2
		default:
			r, size := decodeCharacter(text[i:])
			i += size
			if written, _ := b.WriteRune(unicode.ToLower(unicode.ToUpper(r))); written != size {
				f.shifts = append(f.shifts, shift{b.Len(), i})
			}
		}
	}
	f.text = b.String()
	return f
}

// origin returns the offset in the original of one in the folded text.
func (f folded) origin(offset int) int {
	after := sort.Search(len(f.shifts), func(i int) bool { return f.shifts[i].folded > offset })
	if after == 0 {
		return offset
	}
	last := f.shifts[after-1]
	return last.original + offset - last.folded
}

// decodeCharacter returns the first character of text, which may be an escape, and its length there.
func decodeCharacter(text string) (r rune, size int) {
	if strings.HasPrefix(text, `\/`) {
		return '/', 2
	}
	if r, size := rawjson.UnicodeEscape(text); size > 0 && !utf16.IsSurrogate(r) {
		return r, size
	}
	return utf8.DecodeRuneInString(text)
}
