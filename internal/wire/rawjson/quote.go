package rawjson

import (
	"bytes"
	"unicode/utf8"
	"unsafe"
)

// Quote returns s as a JSON string.
func Quote(s string) []byte {
	return AppendQuote(make([]byte, 0, QuotedSize(len(s))), s)
}

// QuotedSize is room enough to quote n bytes of ordinary text, code or JSON.
func QuotedSize(n int) int {
	return n + n/5 + len(`""`)
}

// QuotedJSONSize is room enough to quote compact JSON, in which only quotes and backslashes need an escape.
func QuotedJSONSize(data []byte) int {
	return len(data) + bytes.Count(data, []byte(`"`)) + bytes.Count(data, []byte(`\`)) + len(`""`)
}

// AppendQuote appends s as a JSON string.
func AppendQuote(dst []byte, s string) []byte {
	return AppendQuoteBytes(dst, unsafe.Slice(unsafe.StringData(s), len(s)))
}

// AppendQuoteBytes appends text as a JSON string. Invalid UTF-8 becomes U+FFFD.
//
// A structured result is quoted twice, as values and again as text, which made
// the JSON library's byte loop a quarter of a call.
func AppendQuoteBytes(dst, text []byte) []byte {
	dst = append(dst, '"')
	if hasKernel && len(text) >= windowBytes {
		if quoted, read, ok := appendEscapedBlocks(dst, text); ok {
			quoted, _ = appendEscaped(quoted, text[read:])
			return append(quoted, '"')
		}
	}
	quoted, isASCII := appendEscaped(dst, text)
	if !isASCII && !utf8.Valid(text) {
		quoted, _ = appendEscaped(quoted[:len(dst)], bytes.ToValidUTF8(text, []byte("\uFFFD")))
	}
	return append(quoted, '"')
}

func appendEscaped(dst, text []byte) (_ []byte, isASCII bool) {
	var seen word
	for len(text) > 0 {
		read, written, more := escapeWords(dst[len(dst):cap(dst)], text)
		dst, text, seen = dst[:len(dst)+written], text[read:], seen|more
		// Single bytes get past what stopped the words.
		for len(text) > 0 {
			c := text[0]
			if seen |= word(c); isSpecial(c) {
				dst = appendEscape(dst, c)
			} else {
				dst = append(dst, c)
			}
			if text = text[1:]; len(text) >= wordBytes && cap(dst)-len(dst) >= wordRoom {
				break
			}
		}
	}
	return dst, seen&topBits == 0
}

// wordRoom holds a word whose bytes all have short escapes, and the word that is stored last.
const wordRoom = 3 * wordBytes

// escapeWords goes on while there is a word to read and room to write, and escapes are
// short. It calls nothing, so it runs in registers. Seen is all those words or-ed together.
func escapeWords(dst, text []byte) (i, n int, seen word) {
	for ; i+wordBytes <= len(text) && n+wordRoom <= len(dst); i, n = i+wordBytes, n+wordBytes {
		w := load(text, i)
		w.store(dst, n)
		seen |= w
		for specials := w.specials(); specials != 0; specials &= specials - 1 {
			at := specials.first()
			rest := w >> (8 * at & 63)
			short := shortEscapes[byte(rest)]
			if short == 0 {
				return i + at, n + at, seen
			}
			dst[n+at] = '\\' // The rest of the word moves up by one.
			n++
			(rest&^0xff | word(short)).store(dst, n+at)
		}
	}
	return i, n, seen
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

func appendEscape(dst []byte, c byte) []byte {
	if short := shortEscapes[c]; short != 0 {
		return append(dst, '\\', short)
	}
	long := controlEscape(c)
	return append(dst, long[:]...)
}

func controlEscape(c byte) [longEscapeBytes]byte {
	const hex = "0123456789abcdef"
	return [...]byte{'\\', 'u', '0', '0', hex[c>>4], hex[c&0xf]}
}
