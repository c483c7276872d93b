//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// TABLE defines 16 bytes, the first one lowest, in both lanes of a vector.
#define TABLE(name, low, high) \
	DATA name<>+0(SB)/8, $low   \
	DATA name<>+8(SB)/8, $high  \
	DATA name<>+16(SB)/8, $low  \
	DATA name<>+24(SB)/8, $high \
	GLOBL name<>(SB), RODATA|NOPTR, $32

#define EACH(name, bytes) TABLE(name, bytes, bytes)

EACH(quote, 0x2222222222222222)
EACH(backslash, 0x5c5c5c5c5c5c5c5c)
EACH(lastControl, 0x1f1f1f1f1f1f1f1f)
EACH(lowNibble, 0x0f0f0f0f0f0f0f0f)
EACH(topBit, 0x8080808080808080)
EACH(e0ToTopBit, 0x6060606060606060)
EACH(f0ToTopBit, 0x7070707070707070)

// Each of r, t, f, \, n and / stands at the place of its low nibble.
TABLE(letters, 0xff66ff74ff72ffff, 0x2f6eff5cffffffff)

// The check of UTF-8 is the lookup method of Keiser and Lemire, "Validating UTF-8 In Less Than One
// Instruction Per Byte". Three nibbles of each pair of bytes look up the faults that they may be
// part of. The pair has a fault if all three name it:
//
//	bit  first byte  second byte
//	01   C0-FF       not 80-BF    cut short
//	02   00-7F       80-BF        no lead byte
//	04   E0          80-9F        overlong
//	08   F4-FF       90-BF        above U+10FFFF
//	10   ED          A0-BF        a surrogate
//	20   C0, C1      80-BF        overlong
//	40   F0, F5-FF   80-8F        overlong, or above U+10FFFF
//	80   80-BF       80-BF        right for the third or fourth byte of a rune, and only there
TABLE(firstHigh, 0x0202020202020202, 0x4915012180808080)
TABLE(firstLow, 0xcbcbcb8b8383a3e7, 0xcbcbdbcbcbcbcbcb)
TABLE(secondHigh, 0x0101010101010101, 0x01010101babaaee6)

// STORE gathers the top bits of Y2 and Y3 into a field of the classes.
#define STORE(field) \
	VPMOVMSKB Y2, AX    \
	VPMOVMSKB Y3, BX    \
	SHLQ      $32, BX   \
	ORQ       BX, AX    \
	MOVQ      AX, field(DI)

// FAULTS leaves a byte of out nonzero where text breaks UTF-8, given the 32 bytes before it.
// Y4, Y5 and Y6 are the text from one, two and three bytes back. Y8 to Y11 hold constants.
#define FAULTS(before, text, out) \
	VPERM2I128 $0x21, text, before, Y6  \
	VPALIGNR   $15, Y6, text, Y4        \
	VPALIGNR   $14, Y6, text, Y5        \
	VPALIGNR   $13, Y6, text, Y6        \
	VPSRLW     $4, Y4, out              \
	VPAND      Y8, out, out             \
	VPSHUFB    out, Y9, out             \
	VPAND      Y8, Y4, Y4               \
	VPSHUFB    Y4, Y10, Y4              \
	VPAND      Y4, out, out             \
	VPSRLW     $4, text, Y4             \
	VPAND      Y8, Y4, Y4               \
	VPSHUFB    Y4, Y11, Y4              \
	VPAND      Y4, out, out             \
	VPSUBUSB   e0ToTopBit<>(SB), Y5, Y5 \
	VPSUBUSB   f0ToTopBit<>(SB), Y6, Y6 \
	VPOR       Y6, Y5, Y5               \
	VPAND      topBit<>(SB), Y5, Y5     \
	VPXOR      Y5, out, out

// func classify(c *classes, b, before *block)
TEXT ·classify(SB), NOSPLIT, $0-24
	MOVQ    c+0(FP), DI
	MOVQ    b+8(FP), SI
	MOVQ    before+16(FP), DX
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1

	VPCMPEQB quote<>(SB), Y0, Y2
	VPCMPEQB quote<>(SB), Y1, Y3
	STORE(classes_quotes)

	VPCMPEQB backslash<>(SB), Y0, Y2
	VPCMPEQB backslash<>(SB), Y1, Y3
	STORE(classes_backslashes)

	VPMINUB  lastControl<>(SB), Y0, Y2
	VPMINUB  lastControl<>(SB), Y1, Y3
	VPCMPEQB Y0, Y2, Y2
	VPCMPEQB Y1, Y3, Y3
	STORE(classes_controls)

	VMOVDQU  letters<>(SB), Y4
	VPSHUFB  Y0, Y4, Y2
	VPSHUFB  Y1, Y4, Y3
	VPCMPEQB Y0, Y2, Y2
	VPCMPEQB Y1, Y3, Y3
	STORE(classes_letters)

	MOVB  $0, classes_breaksUTF8(DI)
	TESTQ DX, DX
	JZ    done

	// ASCII that follows ASCII needs no check.
	VMOVDQU   32(DX), Y7
	VPOR      Y0, Y1, Y2
	VPOR      Y7, Y2, Y2
	VPMOVMSKB Y2, AX
	TESTL     AX, AX
	JZ        done

	VMOVDQU lowNibble<>(SB), Y8
	VMOVDQU firstHigh<>(SB), Y9
	VMOVDQU firstLow<>(SB), Y10
	VMOVDQU secondHigh<>(SB), Y11
	FAULTS(Y7, Y0, Y2)
	FAULTS(Y0, Y1, Y3)
	VPOR    Y3, Y2, Y2
	VPTEST  Y2, Y2
	SETNE   classes_breaksUTF8(DI)

done:
	VZEROUPPER
	RET
