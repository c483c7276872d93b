//go:build !purego

package rawjson

import "golang.org/x/sys/cpu"

// hasKernel is whether the routines here can run. Tests turn it off to get their twins.
// They also need LZCNT, which package cpu does not report. Every processor that has BMI2 has that too.
var hasKernel = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT

// skipBlocks reads the inside of a string, from a place that is not within an escape. It returns the
// place of the closing quote, of a control or of a rare escape, or else a place less than a block from the end.
//
//go:noescape
func skipBlocks(text []byte) int

// unescapeBlocks decodes the inside of a string, up to a rare escape or less than a block from the end.
// It may spoil dst for the length of src, so dst must be that long.
//
//go:noescape
func unescapeBlocks(dst, src []byte) (read, written int)

// escapeBlocks escapes text, which must be a block or longer, up to a rare control or until dst has little room.
// It may spoil all of dst. If it reports isASCII, what it read is.
//
//go:noescape
func escapeBlocks(dst, text []byte) (read, written int, isASCII bool)

// findPair returns the first place that has first, with last so many bytes behind it,
// or else a place where less than a block is left beside that distance.
//
//go:noescape
func findPair(text []byte, first, last byte, distance int) int

// areBlocksUTF8 checks the whole blocks of text. A rune that their end cuts is no fault.
//
//go:noescape
func areBlocksUTF8(text []byte) bool

// The kernel moves eight bytes at a time, with a shuffle from one of these tables.
// The shuffles pick from a vector that has those bytes, and then eight others.
var (
	// spreads puts the byte from the second half, a backslash, before each byte whose bit is set in the index.
	spreads [1 << wordBytes][2 * wordBytes]byte

	// squeezes takes each byte whose bit is set in the index from the second half, and drops the backslash before it.
	squeezes [1 << (wordBytes + 1)]squeeze
)

type squeeze struct {
	picks [wordBytes]byte
	size  int // of the picks that count
}

func init() {
	for marked := range spreads {
		picks := spreads[marked][:0]
		for i := range byte(wordBytes) {
			if marked>>i&1 != 0 {
				picks = append(picks, wordBytes+i)
			}
			picks = append(picks, i)
		}
	}
	for marked := range squeezes {
		picks := squeezes[marked].picks[:0]
		for i := range byte(wordBytes) {
			if marked>>i&1 != 0 {
				picks = append(picks, wordBytes+i)
			} else if marked>>(i+1)&1 == 0 {
				picks = append(picks, i)
			}
		}
		squeezes[marked].size = len(picks)
	}
}
