package rawjson

import (
	"encoding/binary"
	"math/bits"
)

// A word is eight bytes of text, the first one lowest. Strings make up most of
// a message, and the loops over them take a word at a time.
type word uint64

// marks has the top bit set in some bytes of a word.
type marks uint64

const (
	wordBytes = 8
	eachByte  = 0x0101010101010101
	topBits   = eachByte * 0x80
)

func load(text []byte) word {
	return word(binary.LittleEndian.Uint64(text))
}

// appendTo appends the first n bytes of w. It needs room for all eight.
func (w word) appendTo(dst []byte, n int) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(w))[:len(dst)+n]
}

// equal marks the bytes that are c, which is ASCII.
func (w word) equal(c word) marks {
	differs := (w&^topBits ^ eachByte*c) + eachByte*0x7f
	return marks(^(differs | w) & topBits)
}

// special marks the bytes that [isSpecial] is true of.
func (w word) special() marks {
	low := w &^ topBits
	// Flipping one bit puts the quote right after the controls.
	plain := ((low ^ eachByte*2) + eachByte*(0x80-0x21)) & ((low ^ eachByte*'\\') + eachByte*0x7f)
	return marks(^(plain | w) & topBits)
}

// isSpecial reports whether a byte cannot stand for itself in a string.
func isSpecial(c byte) bool {
	return c < ' ' || c == '"' || c == '\\'
}

// first returns the place of the first marked byte, or 8 if there is none.
func (m marks) first() int {
	return bits.TrailingZeros64(uint64(m)) / 8
}
