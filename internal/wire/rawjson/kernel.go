package rawjson

import (
	"bytes"
	"unicode/utf8"
)

// The kernel takes strings by blocks, with vector instructions. Each of its routines stops at
// what is rare, such as a \u escape, and leaves that to Go. Each has a portable twin that takes
// a word at a time, for short strings and for other processors.

const (
	readBlockBytes  = 32
	writeBlockBytes = 16

	// stretchBytes is the most that the kernel takes at once. The runtime cannot stop a goroutine
	// in assembly, and the collector would spin until it could. It can at the entry of each function here.
	stretchBytes = 32 << 10
)

func stretch(text []byte) []byte {
	return text[:min(len(text), stretchBytes)]
}

// skipSome is [skipBlocks], and may stop sooner.
//
//go:noinline
func skipSome(text []byte) int {
	return skipBlocks(stretch(text))
}

// unescapeSome decodes the start of src into dst, which is as long. It reads nothing only if src starts with an escape.
func unescapeSome(dst, src []byte) (read, written int) {
	if hasKernel && len(src) >= readBlockBytes {
		return unescapeBlocks(dst, stretch(src))
	}
	return unescapeWords(dst, src)
}

// escapeSome escapes the start of text, perhaps none of it, and may spoil all of dst. If it reports isASCII, what it read is.
func escapeSome(dst, text []byte) (read, written int, isASCII bool) {
	if hasKernel && len(text) >= writeBlockBytes {
		return escapeBlocks(dst, stretch(text))
	}
	return escapeWords(dst, text)
}

// checkSome checks the start of text, which is a block or longer, and returns how far it is known to be UTF-8.
func checkSome(text []byte) (read int, ok bool) {
	text = stretch(text)
	read = len(text) - len(text)%readBlockBytes - 1
	for read > 0 && !utf8.RuneStart(text[read]) { // The last rune may be cut.
		read--
	}
	return read, areBlocksUTF8(text)
}

// isUTF8 is [utf8.Valid].
func isUTF8(text []byte) bool {
	for hasKernel && len(text) >= 2*readBlockBytes {
		read, ok := checkSome(text)
		if !ok {
			return false
		}
		text = text[read:]
	}
	return utf8.Valid(text)
}

// findSome returns a place in data before which needle does not start.
//
//go:noinline
func findSome(data []byte, needle string) int {
	return findPair(stretch(data), needle[0], needle[len(needle)-1], len(needle)-1)
}

// Index is [bytes.Index] for a needle that is not empty. It stays quick where the needle's first byte is common.
func Index(data []byte, needle string) int {
	i := 0
	for hasKernel && len(data)-i >= readBlockBytes+len(needle) {
		i += findSome(data[i:], needle)
		if bytes.HasPrefix(data[i:], []byte(needle)) {
			return i
		}
		i = min(i+1, len(data))
	}
	if at := bytes.Index(data[i:], []byte(needle)); at >= 0 {
		return i + at
	}
	return -1
}
