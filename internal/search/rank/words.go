package rank

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxWord is the longest word, in bytes. Longer runs are keys and hashes.
const maxWord = 48

// A class is what a character means to the splitter.
type class uint8

const (
	gap   class = iota
	lower       // and the letters of scripts without case
	upper
	digit
	unspaced // of a script that does not set its words apart
)

func classOf(r rune) class {
	switch {
	case 'a' <= r && r <= 'z':
		return lower
	case 'A' <= r && r <= 'Z':
		return upper
	case '0' <= r && r <= '9':
		return digit
	case r < utf8.RuneSelf:
		return gap
	case r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
		return unspaced
	case unicode.IsUpper(r):
		return upper
	case unicode.IsLetter(r) || unicode.Is(unicode.M, r):
		return lower
	case unicode.IsDigit(r):
		return digit
	}
	return gap
}

// A splitter cuts text into lower-case words. It reuses its buffer, so a word
// is valid only during the call that receives it.
type splitter struct{ word []byte }

// split yields the words of text. A run such as "GitHub" or "s3" gives its
// parts and then itself; a script without spaces gives each pair of characters.
func (s *splitter) split(text string, yield func(word []byte)) {
	text = fold(text)
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		switch classOf(r) {
		case gap:
			i += size
		case unspaced:
			i += s.pairs(text[i:], yield)
		default:
			i += s.parts(text[i:], yield)
		}
	}
}

// parts splits the run of letters and digits that text begins with, and
// returns its length.
func (s *splitter) parts(text string, yield func([]byte)) int {
	start, end, last := 0, len(text), gap
	for i, r := range text {
		c := classOf(r)
		if c == gap || c == unspaced {
			end = i
			break
		}
		if i > 0 && ((c == digit) != (last == digit) || c == upper && (last == lower || endsAcronym(text[i+utf8.RuneLen(r):]))) {
			s.emit(text[start:i], yield)
			start = i
		}
		last = c
	}
	s.emit(text[start:end], yield)
	if start > 0 {
		s.emit(text[:end], yield)
	}
	return end
}

// endsAcronym reports whether the capital before rest begins a word, as the S
// of "HTTPServer" does and the L of "URLs" does not.
func endsAcronym(rest string) bool {
	next, size := utf8.DecodeRuneInString(rest)
	after, _ := utf8.DecodeRuneInString(rest[size:])
	return classOf(next) == lower && (next != 's' || classOf(after) == lower)
}

// pairs splits the unspaced run that text begins with, and returns its length.
// A Han character is often a word by itself, so it is yielded alone as well.
func (s *splitter) pairs(text string, yield func([]byte)) int {
	previous := 0
	for i, r := range text {
		if classOf(r) != unspaced {
			return i
		}
		end := i + utf8.RuneLen(r)
		if i > 0 {
			s.emit(text[previous:end], yield)
		}
		if next, _ := utf8.DecodeRuneInString(text[end:]); unicode.Is(unicode.Han, r) || i == 0 && classOf(next) != unspaced {
			s.emit(text[i:end], yield)
		}
		previous = i
	}
	return len(text)
}

func (s *splitter) emit(word string, yield func([]byte)) {
	s.word = s.word[:0]
	for _, r := range word {
		s.word = utf8.AppendRune(s.word, unicode.ToLower(r))
	}
	if len(s.word) <= maxWord {
		yield(s.word)
	}
}

// fold removes accents, and gives full-width forms and ligatures their plain
// spelling.
func fold(text string) string {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return norm.NFC.String(strings.Map(dropAccent, norm.NFKD.String(text)))
		}
	}
	return text
}

func dropAccent(r rune) rune {
	if 0x300 <= r && r <= 0x36f || 0xfe00 <= r && r <= 0xfe0f { // diacritics and variation selectors
		return -1
	}
	return r
}
