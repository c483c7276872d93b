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

// backslashes marks the first backslash, and no earlier byte. It is quicker than [word.equal].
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

// unplain marks the bytes that are special, or not ASCII.
func (w word) unplain() marks {
	return w.specials() | marks(w&topBits)
}

// equal marks the bytes that are c, which is ASCII.
func (w word) equal(c byte) marks {
	return marks(^((w&^topBits ^ eachByte*word(c)) + eachByte*0x7f | w) & topBits)
}

// isSpecial reports whether a byte cannot stand for itself in a string.
func isSpecial(c byte) bool {
	return c < ' ' || c == '"' || c == '\\'
}

// first returns the place of the first marked byte, or 8 if there is none.
func (m marks) first() int {
	return bits.TrailingZeros64(uint64(m)) / 8
}

// gather returns one bit for each byte, the first one lowest.
func (m marks) gather() uint64 {
	return uint64(m) * 0x0002040810204081 >> 56
}

// A block is as many bytes as a uint64 has bits.
type block [blockBytes]byte

const blockBytes = 64

// specials has a bit for each byte that [isSpecial] is true of.
func (b *block) specials() uint64 {
	at := func(i int) uint64 { return load(b[:], i).specials().gather() << i }
	return at(0) | at(8) | at(16) | at(24) | at(32) | at(40) | at(48) | at(56)
}
