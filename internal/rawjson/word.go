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

func load(text []byte, i int) word {
	return word(binary.LittleEndian.Uint64(text[i : i+wordBytes]))
}

func (w word) store(dst []byte, i int) {
	binary.LittleEndian.PutUint64(dst[i:i+wordBytes], uint64(w))
}

// backslashes marks the first backslash, and no earlier byte.
func (w word) backslashes() marks {
	return marks(((w ^ eachByte*'\\') - eachByte) &^ w & topBits)
}

// specials marks the bytes that [isSpecial] is true of.
func (w word) specials() marks {
	// Each sum carries into the top bit of the bytes that pass its test.
	low := w &^ topBits
	noControlOrQuote := (low ^ eachByte*2) + eachByte*(0x80-0x21) // The flip puts the quote right after the controls.
	noBackslash := (low ^ eachByte*'\\') + eachByte*0x7f
	return marks(^(noControlOrQuote&noBackslash | w) & topBits)
}

// isSpecial reports whether a byte cannot stand for itself in a string.
func isSpecial(c byte) bool {
	return c < ' ' || c == '"' || c == '\\'
}

// first returns the place of the first marked byte, or 8 if there is none.
func (m marks) first() int {
	return bits.TrailingZeros64(uint64(m)) / 8
}
