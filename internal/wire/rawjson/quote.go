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
	if isShortAndPlain(text) {
		return append(append(dst, text...), '"')
	}
	quoted, isASCII := appendEscaped(dst, text)
	if !isASCII && !isUTF8(text) {
		quoted, _ = appendEscaped(quoted[:len(dst)], bytes.ToValidUTF8(text, []byte("\uFFFD")))
	}
	return append(quoted, '"')
}

// isShortAndPlain reports whether text is a few bytes of ASCII that need no escapes, as most names and many values are.
func isShortAndPlain(text []byte) bool {
	if len(text) > 3*wordBytes {
		return false
	}
	if len(text) < wordBytes {
		for _, c := range text {
			if isSpecial(c) || c >= utf8.RuneSelf {
				return false
			}
		}
		return true
	}
	faults := load(text, len(text)-wordBytes).unplain()
	for i := 0; i+wordBytes < len(text); i += wordBytes {
		faults |= load(text, i).unplain()
	}
	return faults == 0
}

func appendEscaped(dst, text []byte) (_ []byte, isASCII bool) {
	isASCII = true
	for len(text) > 0 {
		read, written, wasASCII := escapeSome(dst[len(dst):cap(dst)], text)
		dst = dst[:len(dst)+written]
		text = text[read:]
		isASCII = isASCII && wasASCII

		// Single bytes get past what stopped those.
		for len(text) > 0 {
			c := text[0]
			isASCII = isASCII && c < utf8.RuneSelf
			if isSpecial(c) {
				dst = appendEscape(dst, c)
			} else {
				dst = append(dst, c)
			}
			text = text[1:]
			if len(text) >= wordBytes && cap(dst)-len(dst) >= wordRoom {
				break
			}
		}
	}
	return dst, isASCII
}

// wordRoom holds a word whose bytes all have short escapes, and the word that is stored last.
const wordRoom = 3 * wordBytes

// escapeWords goes on while there is a word to read and room to write, and escapes are
// short. It calls nothing, so it runs in registers.
func escapeWords(dst, text []byte) (i, n int, isASCII bool) {
	var seen word
	for ; i+wordBytes <= len(text) && n+wordRoom <= len(dst); i, n = i+wordBytes, n+wordBytes {
		w := load(text, i)
		w.store(dst, n)
		seen |= w
		for specials := w.specials(); specials != 0; specials &= specials - 1 {
			at := specials.first()
			rest := w >> (8 * at & 63)
			short := shortEscapes[byte(rest)]
			if short == 0 {
				return i + at, n + at, seen&topBits == 0
			}
			dst[n+at] = '\\' // The rest of the word moves up by one.
			n++
			(rest&^0xff | word(short)).store(dst, n+at)
		}
	}
	return i, n, seen&topBits == 0
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

func appendEscape(dst []byte, c byte) []byte {
	if short := shortEscapes[c]; short != 0 {
		return append(dst, '\\', short)
	}
	const hex = "0123456789abcdef"
	return append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
}
