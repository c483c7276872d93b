package rawjson

import "unicode/utf8"

// The kernel takes strings by blocks, with vector instructions. Each of its routines stops at
// what is rare, such as a \u escape, and leaves that to Go. Each has a portable twin that takes
// a word at a time, for short strings and for other processors.

const (
	readBlockBytes  = 32
	writeBlockBytes = 16
)

// isUTF8 is [utf8.Valid].
func isUTF8(text []byte) bool {
	if !hasKernel || len(text) < readBlockBytes {
		return utf8.Valid(text)
	}
	rest := len(text) - len(text)%readBlockBytes - 1 // with the last rune of the blocks, which their end may cut
	for rest > 0 && !utf8.RuneStart(text[rest]) {
		rest--
	}
	return areBlocksUTF8(text) && utf8.Valid(text[rest:])
}
