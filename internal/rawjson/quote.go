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
	return n + n/5 + len(`""`) + wordBytes
}

// QuotedJSONSize is room enough to quote compact JSON, in which only quotes and backslashes need an escape.
func QuotedJSONSize(data []byte) int {
	return len(data) + bytes.Count(data, []byte(`"`)) + bytes.Count(data, []byte(`\`)) + len(`""`) + wordBytes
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
	quoted, isASCII := appendEscaped(append(dst, '"'), text)
	if !isASCII && !utf8.Valid(text) {
		quoted, _ = appendEscaped(quoted[:len(dst)+1], bytes.ToValidUTF8(text, []byte("\uFFFD")))
	}
	return append(quoted, '"')
}

func appendEscaped(dst, text []byte) (_ []byte, isASCII bool) {
	var seen word
	for ; len(text) >= wordBytes; text = text[wordBytes:] {
		w := load(text)
		seen |= w
		dst = w.appendTo(dst, wordBytes)
		for special := w.special(); special != 0; special &= special - 1 {
			// Take the word back from this byte on, and put what follows it after the escape.
			at := special.first()
			rest := w >> (8 * at & 63)
			dst = appendEscape(dst[:len(dst)-wordBytes+at], byte(rest))
			dst = (rest >> 8).appendTo(dst, wordBytes-1-at)
		}
	}
	for _, c := range text {
		if seen |= word(c); isSpecial(c) {
			dst = appendEscape(dst, c)
		} else {
			dst = append(dst, c)
		}
	}
	return dst, seen&topBits == 0
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

func appendEscape(dst []byte, c byte) []byte {
	const hex = "0123456789abcdef"
	if short := shortEscapes[c]; short != 0 {
		return append(dst, '\\', short)
	}
	return append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
}
