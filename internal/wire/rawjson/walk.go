// Package rawjson looks inside JSON without decoding it, and holds the
// project's one set of options for encoding and decoding.
//
// A message is validated once, by a [Scanner] where it enters the process. After
// that the functions here only find the bounds of values, which is cheaper
// than parsing them again. On invalid JSON they stop early and never panic.
package rawjson

import (
	"bytes"
	"iter"
)

// Kind returns the first byte of a value: one of {, [, ", t, f and n, or '0'
// for any number. It returns 0 for no value.
func Kind(value []byte) byte {
	i := skipSpace(value, 0)
	switch {
	case i == len(value):
		return 0
	case value[i] == '-' || '0' <= value[i] && value[i] <= '9':
		return '0'
	}
	return value[i]
}

// IsNull reports whether a value is null or absent.
func IsNull(value []byte) bool {
	kind := Kind(value)
	return kind == 0 || kind == 'n'
}

// Members yields the unquoted name and the raw value of each member of an
// object, and nothing for any other value. Both may alias object.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for i := open(object, '{'); i < len(object) && object[i] == '"'; {
			nameEnd := StringEnd(object, i)
			start := skipPast(object, nameEnd, ':')
			end, _ := valueEnd(object, start)
			if end == start || !yield(unquote(object[i:nameEnd]), object[start:end:end]) {
				return
			}
			i = skipPast(object, end, ',')
		}
	}
}

// Elements yields each raw element of an array, and nothing for any other value.
func Elements(array []byte) iter.Seq[[]byte] {
	return func(yield func(value []byte) bool) {
		for i := open(array, '['); ; {
			end, _ := valueEnd(array, i)
			if end == i || !yield(array[i:end:end]) {
				return
			}
			i = skipPast(array, end, ',')
		}
	}
}

// Get follows a path of member names, and returns nil where it ends early.
func Get(value []byte, path ...string) []byte {
	for _, want := range path {
		object := value
		value = nil
		for name, member := range Members(object) {
			if string(name) == want {
				value = member
				break
			}
		}
	}
	return value
}

// Depth returns how deeply objects and arrays nest in a value.
func Depth(value []byte) int {
	_, depth := valueEnd(value, skipSpace(value, 0))
	return depth
}

// Array joins raw values into an array.
func Array[V ~[]byte](elements []V) []byte {
	size := len("[]")
	for _, element := range elements {
		size += len(element) + 1
	}
	array := append(make([]byte, 0, size), '[')
	for i, element := range elements {
		if i > 0 {
			array = append(array, ',')
		}
		array = append(array, element...)
	}
	return append(array, ']')
}

// open returns where the first item of a container starts, or len(data) if data is another kind.
func open(data []byte, bracket byte) int {
	return skipPast(data, 0, bracket)
}

// skipPast returns where the token after delim starts, or len(data) if delim is not next.
func skipPast(data []byte, i int, delim byte) int {
	if i = skipSpace(data, i); i == len(data) || data[i] != delim {
		return len(data)
	}
	return skipSpace(data, i+1)
}

func skipSpace(data []byte, i int) int {
	for i < len(data) && data[i] <= ' ' {
		i++
	}
	return i
}

// valueEnd returns the end of the value that starts at i, and its depth.
func valueEnd(data []byte, i int) (end, deepest int) {
	for depth := 0; i < len(data); {
		switch c := data[i]; c {
		case '"':
			if i = StringEnd(data, i); depth == 0 {
				return i, 0
			}
			continue
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			if depth == 0 {
				return i, 0
			}
			if depth--; depth == 0 {
				return i + 1, deepest
			}
		default:
			if depth == 0 && (c == ',' || c <= ' ') {
				return i, 0
			}
		}
		i++
	}
	return i, deepest
}

// StringEnd returns the end of the string that starts at i.
func StringEnd(data []byte, i int) int {
	for {
		n := bytes.IndexByte(data[i+1:], '"')
		if n < 0 {
			return len(data)
		}
		i += n + 1
		escapes := 0
		for data[i-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i + 1
		}
		if hasKernel && n < blockBytes {
			i += skipSome(data[i+1:])
		} else if n < 2*wordBytes {
			i = skipEscapedQuotes(data, i+1) - 1
		}
	}
}

// skipEscapedQuotes reads on from just behind an escaped quote, up to a word that may end the
// string, or for a stretch. Text that is JSON has so many quotes that a search for each is slow.
func skipEscapedQuotes(data []byte, i int) int {
	const stretch = 32 * wordBytes
	var before marks
	for end := min(len(data), i+stretch); i+wordBytes <= end; i += wordBytes {
		w := load(data, i)
		backslashes := w.equal('\\')
		oneBack, twoBack := backslashes<<8|before>>56, backslashes<<16|before>>48
		if w.equal('"')&^(oneBack&^twoBack) != 0 {
			break
		}
		before = backslashes
	}
	return i
}
