package rawjson

import (
	"bytes"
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
	return text, bytes.IndexByte(text, '\\') < 0 && isUTF8(text)
}

// unescape decodes a string, as far as it is well formed. Each byte of invalid UTF-8 becomes U+FFFD.
func unescape(quoted []byte) []byte {
	src := bytes.TrimSuffix(bytes.TrimPrefix(bytes.TrimSpace(quoted), []byte(`"`)), []byte(`"`))
	if !isUTF8(src) {
		src = bytes.Map(func(r rune) rune { return r }, src)
	}
	dst := make([]byte, len(src)) // No escape is shorter than what it stands for.
	i, n := 0, 0
	for i < len(src) {
		if r, size := escapeAt(src, i); size > 0 {
			i += size
			n += utf8.EncodeRune(dst[n:], r)
			continue
		}
		read, written := unescapeSome(dst[n:], src[i:])
		if read == 0 { // The escape is malformed.
			break
		}
		i += read
		n += written
	}
	return dst[:n]
}

// unescapeWords decodes src to dst, up to an escape that is not a short one. It calls nothing, so it runs in registers.
func unescapeWords(dst, src []byte) (i, n int) {
	for i < len(src) {
		if i+wordBytes <= len(src) {
			w := load(src, i)
			w.store(dst, n)
			backslashes := w.backslashes()
			if backslashes == 0 {
				i, n = i+wordBytes, n+wordBytes
				continue
			}
			i, n = i+backslashes.first(), n+backslashes.first()
		}
		c := src[i]
		if c == '\\' {
			if c = shortEscape(src, i); c == 0 {
				break
			}
			i++
		}
		dst[n] = c
		i, n = i+1, n+1
	}
	return i, n
}

const shortEscapeBytes, longEscapeBytes = len(`\n`), len(`\u000a`)

var shortEscaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// shortEscape returns what an escape such as \n at text[i] stands for, or 0 if there is none.
func shortEscape(text []byte, i int) byte {
	if i+1 >= len(text) || text[i] != '\\' {
		return 0
	}
	return shortEscaped[text[i+1]]
}

// longEscape returns the UTF-16 unit of an escape such as \u000a at text[i].
func longEscape(text []byte, i int) (unit rune, ok bool) {
	if text = text[i:]; len(text) < longEscapeBytes || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	unit = rune(hexValues[text[2]])<<12 | rune(hexValues[text[3]])<<8 | rune(hexValues[text[4]])<<4 | rune(hexValues[text[5]])
	return unit, unit >= 0
}

// hexValues has -1 for a byte that is no digit.
var hexValues = func() (values [256]int8) {
	for c := range values {
		values[c] = -1
	}
	for value := range int8(16) {
		values["0123456789abcdef"[value]] = value
		values["0123456789ABCDEF"[value]] = value
	}
	return values
}()

// escapeAt decodes the short or long escape at text[i]. The size is 0 if there is none.
func escapeAt(text []byte, i int) (r rune, size int) {
	if c := shortEscape(text, i); c != 0 {
		return rune(c), shortEscapeBytes
	}
	return longRune(text, i)
}

// UnicodeEscape decodes the \u escape that starts text, or the two of a surrogate pair.
// A lone surrogate is returned as it is. The size is 0 if there is no such escape.
func UnicodeEscape(text string) (r rune, size int) {
	return longRune(unsafe.Slice(unsafe.StringData(text), len(text)), 0)
}

// longRune is [UnicodeEscape] at text[i].
func longRune(text []byte, i int) (r rune, size int) {
	r, ok := longEscape(text, i)
	if !ok {
		return 0, 0
	}
	if utf16.IsSurrogate(r) {
		low, _ := longEscape(text, i+longEscapeBytes)
		if whole := utf16.DecodeRune(r, low); whole != utf8.RuneError {
			return whole, 2 * longEscapeBytes
		}
	}
	return r, longEscapeBytes
}
