package rawjson

import (
	"bytes"
	"encoding/hex"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// String returns the text of a JSON string, and "" for any other value.
func String(value []byte) string {
	if Kind(value) != '"' {
		return ""
	}
	if text, ok := verbatim(value); ok {
		return string(text)
	}
	text := unescape(value)
	return unsafe.String(unsafe.SliceData(text), len(text)) // Nothing else refers to text.
}

func unquote(quoted []byte) []byte {
	if text, ok := verbatim(quoted); ok {
		return text
	}
	return unescape(quoted)
}

// verbatim returns what is between the quotes, if that needs no decoding.
func verbatim(quoted []byte) ([]byte, bool) {
	if len(quoted) < 2 || quoted[0] != '"' || quoted[len(quoted)-1] != '"' {
		return nil, false
	}
	text := quoted[1 : len(quoted)-1]
	return text, bytes.IndexByte(text, '\\') < 0 && utf8.Valid(text)
}

// unescape decodes a string, as far as it is well formed. Each byte of invalid UTF-8 becomes U+FFFD.
func unescape(quoted []byte) []byte {
	text := make([]byte, 0, len(quoted)+wordBytes)
	rest := quoted[min(skipSpace(quoted, 0)+1, len(quoted)):]
	if !utf8.Valid(rest) {
		rest = bytes.Map(func(r rune) rune { return r }, rest)
	}
	for len(rest) > 0 {
		if len(rest) >= wordBytes {
			w := load(rest)
			special := w.special()
			if special == 0 {
				text, rest = w.appendTo(text, wordBytes), rest[wordBytes:]
				continue
			}
			text, rest = w.appendTo(text, special.first()), rest[special.first():]
		}
		if !isSpecial(rest[0]) {
			text, rest = append(text, rest[0]), rest[1:]
		} else if c := shortEscape(rest); c != 0 {
			text, rest = append(text, c), rest[shortEscapeBytes:]
		} else if r, ok := longEscape(rest); ok {
			if rest = rest[longEscapeBytes:]; utf16.IsSurrogate(r) {
				low, _ := longEscape(rest)
				if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
					rest = rest[longEscapeBytes:]
				}
			}
			text = utf8.AppendRune(text, r)
		} else {
			break
		}
	}
	return text
}

const shortEscapeBytes, longEscapeBytes = len(`\n`), len(`\u000a`)

var shortEscaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// shortEscape returns what an escape such as \n at the start of text stands for, or 0 if there is none.
func shortEscape(text []byte) byte {
	if len(text) < shortEscapeBytes || text[0] != '\\' {
		return 0
	}
	return shortEscaped[text[1]]
}

// longEscape returns the UTF-16 unit of an escape such as \u000a at the start of text.
func longEscape(text []byte) (unit rune, ok bool) {
	if len(text) < longEscapeBytes || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	var b [2]byte
	if _, err := hex.Decode(b[:], text[2:longEscapeBytes]); err != nil {
		return 0, false
	}
	return rune(b[0])<<8 | rune(b[1]), true
}
