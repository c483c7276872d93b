package rawjson

import (
	"math/bits"
	"slices"
	"unicode/utf8"
)

// The loops here take a long string by blocks, and run only where the processor has the vector kernel,
// [classify]. Each leaves the end of the string to its portable twin, which takes it by words.
// Elsewhere the twins do all the work.

// classes have one bit for each byte of a block, the first one lowest.
type classes struct {
	quotes      uint64
	backslashes uint64
	controls    uint64
	letters     uint64 // r, t, f, \, n and /: with the quote, all that follows the backslash in a short escape but the rare b
	breaksUTF8  bool   // A rune that the end of the block cuts is judged with the next block.
}

// blank stands before the first block of a text.
var blank block

// escapeStarts picks the backslashes that start an escape: in each run of them, the first, the third and so on.
func escapeStarts(backslashes uint64) uint64 {
	const even = 0x5555555555555555
	firsts := backslashes &^ (backslashes << 1)
	evenRuns := backslashes &^ (backslashes + firsts&even) // The carry clears each run that starts at an even place.
	return evenRuns&even | backslashes&^evenRuns&^even
}

// validateBlocks reads on in a string from i, which is not inside an escape. It stops at the
// closing quote, at a fault, or near the data's end.
func validateBlocks(data []byte, i int) int {
	var c classes
	var carry uint64 // 1 if the block before ended with the start of an escape
	for ; i+blockBytes <= len(data); i += blockBytes {
		classify(&c, (*block)(data[i:]), nil)
		starts := escapeStarts(c.backslashes &^ carry)
		escaped := starts<<1 | carry
		stops := c.quotes&^escaped | c.controls
		inString := stops ^ (stops - 1)
		for rare := escaped &^ (c.letters | c.quotes) & inString; rare != 0; rare &= rare - 1 {
			at := i + bits.TrailingZeros64(rare) - 1
			if _, ok := longEscape(data, at); !ok && shortEscape(data, at) == 0 {
				return at
			}
		}
		if stops != 0 {
			return i + bits.TrailingZeros64(stops)
		}
		carry = starts >> (blockBytes - 1)
	}
	return i - int(carry)
}

// skipQuotedBlocks is [skipEscapedQuotes] by blocks. It stops at the closing quote, or where quotes become rare.
func skipQuotedBlocks(data []byte, i int) int {
	const patience = 4 * blockBytes
	var c classes
	var carry uint64
	for lastQuote := i; i+blockBytes <= len(data) && i-lastQuote < patience; i += blockBytes {
		classify(&c, (*block)(data[i:]), nil)
		starts := escapeStarts(c.backslashes &^ carry)
		if closing := c.quotes &^ (starts<<1 | carry); closing != 0 {
			return i + bits.TrailingZeros64(closing)
		}
		if c.quotes != 0 {
			lastQuote = i
		}
		carry = starts >> (blockBytes - 1)
	}
	return i
}

// A window is a block, an escape that starts at its end, and the block that is copied from behind that.
type window [2*blockBytes + 2*longEscapeBytes]byte

const windowBytes = len(window{})

// unescapeBlocks decodes the start of src into dst, which is as long.
// It gives up if any of src is not UTF-8, or if it meets a malformed escape.
func unescapeBlocks(dst, src []byte) (read, written int, ok bool) {
	var c classes
	before := &blank
	i, n := 0, 0
	from := 0 // the first byte of the block that is not decoded yet
	for ; i+windowBytes <= len(src); i += blockBytes {
		text := (*window)(src[i:])
		classify(&c, (*block)(text[:]), before)
		if c.breaksUTF8 {
			return 0, 0, false
		}
		before = (*block)(text[:])
		starts := escapeStarts(c.backslashes >> from << from)
		for {
			copyBlock(dst[n:], text[from:])
			from, n, starts = unescapeShort(dst, text, from, n, starts)
			if starts == 0 {
				break
			}
			r, size := longRune(text[:], from)
			if size == 0 {
				return 0, 0, false
			}
			n += utf8.EncodeRune(dst[n:], r)
			from += size
			starts = starts >> from << from
		}
		n += max(blockBytes-from, 0)
		from = max(from-blockBytes, 0)
	}
	return i + from, n, restIsUTF8(src, i)
}

// unescapeShort decodes the escapes at starts, up to one that is not short, and returns those that are left.
// Before and after, dst[n:] holds a block of text[from:]. It calls nothing, so it runs in registers.
func unescapeShort(dst []byte, text *window, from, n int, starts uint64) (int, int, uint64) {
	for ; starts != 0; starts &= starts - 1 {
		at := bits.TrailingZeros64(starts) & (blockBytes - 1)
		n += at - from
		c := shortEscaped[text[at+1]]
		if c == 0 {
			return at, n, starts
		}
		out := dst[n : n+1+blockBytes]
		out[0] = c
		n++
		from = at + shortEscapeBytes
		copyBlock(out[1:], text[from:])
	}
	return from, n, 0
}

// appendEscapedBlocks escapes the start of text, and says how much. It gives up if any of text is not UTF-8.
func appendEscapedBlocks(dst, text []byte) (_ []byte, read int, ok bool) {
	var c classes
	before := &blank
	i := 0
	for ; i+windowBytes <= len(text); i += blockBytes {
		src := (*window)(text[i:])
		classify(&c, (*block)(src[:]), before)
		if c.breaksUTF8 {
			return dst, 0, false
		}
		before = (*block)(src[:])
		specials := c.quotes | c.backslashes | c.controls
		room := 2*blockBytes + bits.OnesCount64(specials) + (longEscapeBytes-shortEscapeBytes)*bits.OnesCount64(c.controls)
		if free := cap(dst) - len(dst); free < room {
			if free >= len(text)-i {
				break // The rest may just fit.
			}
			dst = slices.Grow(dst, max(room, len(text)-i))
		}
		dst = dst[:len(dst)+escapeBlock(dst[len(dst):cap(dst)], src, specials)]
	}
	return dst, i, restIsUTF8(text, i)
}

// escapeBlock writes the first block of text with its specials escaped, and returns the size of that. It spoils a block more of dst.
func escapeBlock(dst []byte, text *window, specials uint64) int {
	copyBlock(dst, text[:])
	grown := 0
	for ; specials != 0; specials &= specials - 1 {
		at := bits.TrailingZeros64(specials) & (blockBytes - 1)
		if short := shortEscapes[text[at]]; short != 0 {
			out := dst[at+grown : at+grown+shortEscapeBytes+blockBytes]
			out[0] = '\\'
			out[1] = short
			copyBlock(out[shortEscapeBytes:], text[at+1:])
			grown += shortEscapeBytes - 1
		} else {
			out := dst[at+grown : at+grown+longEscapeBytes+blockBytes]
			*(*[longEscapeBytes]byte)(out) = controlEscape(text[at])
			copyBlock(out[longEscapeBytes:], text[at+1:])
			grown += longEscapeBytes - 1
		}
	}
	return blockBytes + grown
}

// copyBlock copies in the largest pieces for which the compiler makes no call.
func copyBlock(dst, src []byte) {
	to, from := (*block)(dst), (*block)(src)
	*(*[16]byte)(to[0:]) = [16]byte(from[0:])
	*(*[16]byte)(to[16:]) = [16]byte(from[16:])
	*(*[16]byte)(to[32:]) = [16]byte(from[32:])
	*(*[16]byte)(to[48:]) = [16]byte(from[48:])
}

// restIsUTF8 checks what [classify] has not: text from i on, and the rune before, which i may cut.
func restIsUTF8(text []byte, i int) bool {
	for i > 0 {
		if i--; utf8.RuneStart(text[i]) {
			break
		}
	}
	return utf8.Valid(text[i:])
}
