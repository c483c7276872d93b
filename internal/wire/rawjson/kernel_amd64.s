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

// Reading strings.

// Each of r, t, f, \, n and / stands at the place of its low nibble in letters.
// The same place in fromLetter has the bits that turn it into the byte that it stands for.
TABLE(letters, 0xff66ff74ff72ffff, 0x2f6eff5cffffffff)
TABLE(fromLetter, 0x006a007d007f0000, 0x0064000000000000)

// START_READING sets up ESCAPES. R8 is the place in the text at SI, and R9 is the last place where a block fits.
#define START_READING(base, length) \
	MOVQ    base, SI                 \
	MOVQ    length, R9               \
	SUBQ    $32, R9                  \
	XORL    R8, R8                   \
	XORL    R10, R10                 \
	MOVQ    $0x5555555555555555, R11 \
	VMOVDQU letters<>(SB), Y8

// ESCAPES loads a block into Y0, and sorts its bytes. The masks have a bit for each, the first one lowest:
//
//	AX   the byte follows the backslash that starts an escape; bit 32 is for the next block's first byte
//	BX   it is a quote
//	CX   it is in AX, and makes no escape that the kernel knows
//	Y1   it is one of the letters
//	R10  bit 32 of AX, for the next block
//
// In a run of backslashes the first starts an escape, then the third, and so on. Adding a run's
// first bit clears the run. That is done for the runs that start at an even place, to tell them from the rest.
// R10 is found from the length of the last run, so that the next block need not wait for all that.
#define ESCAPES \
	VMOVDQU   (SI)(R8*1), Y0          \
	VPCMPEQB  backslash<>(SB), Y0, Y1 \
	VPMOVMSKB Y1, DX                  \
	ANDNL     DX, R10, BX             \
	LEAQ      (BX)(BX*1), AX          \
	ANDNQ     BX, AX, AX              \
	ANDQ      R11, AX                 \
	ADDQ      BX, AX                  \
	XORQ      R11, AX                 \
	ANDQ      BX, AX                  \
	LEAQ      (R10)(AX*2), AX         \
	NOTL      DX                      \
	LZCNTL    DX, DX                  \
	CMOVLCC   DX, R10                 \
	ANDL      $1, R10                 \
	VPCMPEQB  quote<>(SB), Y0, Y2     \
	VPMOVMSKB Y2, BX                  \
	VPSHUFB   Y0, Y8, Y1              \
	VPCMPEQB  Y0, Y1, Y1              \
	VPMOVMSKB Y1, CX                  \
	ORL       BX, CX                  \
	ANDNL     AX, CX, CX

// func skipBlocks(text []byte) int
TEXT ·skipBlocks(SB), NOSPLIT, $0-32
	START_READING(text_base+0(FP), text_len+8(FP))

block:
	CMPQ R8, R9
	JGT  done
	ESCAPES
	VPMINUB   lastControl<>(SB), Y0, Y2
	VPCMPEQB  Y0, Y2, Y2
	VPMOVMSKB Y2, DX
	ANDNL     BX, AX, BX
	ORL       DX, BX
	SHLQ      $1, BX // Each bit is now one past its stop, as those of CX are past their backslashes.
	ORQ       BX, CX
	JNZ       stop
	ADDQ      $32, R8
	JMP       block

stop:
	TZCNTQ CX, CX
	ADDQ   CX, R8
	MOVL   $1, R10

done:
	SUBQ R10, R8
	MOVQ R8, ret+24(FP)
	VZEROUPPER
	RET

// SQUEEZE writes what the eight bytes from first on stand for. The vector has those bytes, and then their translations.
// Their nine bits of AX, times the 16 bytes of an entry, give the place in squeezes.
#define SQUEEZE(vector, first) \
	RORXQ   $((first-4)&63), AX, BX     \
	ANDL    $(0x1ff<<4), BX             \
	VPSHUFB (R12)(BX*1), vector, vector \
	VMOVQ   vector, (DI)                \
	ADDQ    squeeze_size(R12)(BX*1), DI

// func unescapeBlocks(dst, src []byte) (read, written int)
TEXT ·unescapeBlocks(SB), NOSPLIT, $0-64
	START_READING(src_base+24(FP), src_len+32(FP))
	MOVQ    dst_base+0(FP), DI
	LEAQ    ·squeezes(SB), R12
	VMOVDQU fromLetter<>(SB), Y9

block:
	CMPQ R8, R9
	JGT  done
	ESCAPES
	VPSHUFB      Y0, Y9, Y2
	VPAND        Y1, Y2, Y2
	VPXOR        Y0, Y2, Y2
	VPUNPCKLQDQ  Y2, Y0, Y1
	VPUNPCKHQDQ  Y2, Y0, Y2
	VEXTRACTI128 $1, Y1, X3
	VEXTRACTI128 $1, Y2, X4
	MOVQ         DI, DX
	SQUEEZE(X1, 0)
	SQUEEZE(X2, 8)
	SQUEEZE(X3, 16)
	SQUEEZE(X4, 24)
	TESTL        CX, CX
	JNZ          stop
	ADDQ         $32, R8
	JMP          block

stop: // Only what was written for the bytes before the escape counts.
	TZCNTL  CX, CX
	SHRQ    $1, AX
	NOTL    AX
	BZHIL   CX, AX, AX
	POPCNTL AX, AX
	LEAQ    (DX)(AX*1), DI
	ADDQ    CX, R8
	MOVL    $1, R10

done:
	SUBQ R10, R8
	MOVQ R8, read+48(FP)
	SUBQ dst_base+0(FP), DI
	MOVQ DI, written+56(FP)
	VZEROUPPER
	RET

// Writing strings.

// The quote, the backslash and the controls \b, \t, \n and \r stand at the places of their low nibbles in shorts.
// The same place in toLetter has the bits that turn one into the letter of its escape.
TABLE(shorts, 0xffffffffff22ffff, 0xffff0d5cff0a0908)
TABLE(toLetter, 0x0000000000000000, 0x00007f0000647d6a)

// SPREAD writes eight bytes with their escapes. The vector has their translations, and then backslashes. BX marks them.
#define SPREAD(vector) \
	POPCNTL BX, R13                     \
	SHLL    $4, BX                      \
	VPSHUFB (R12)(BX*1), vector, vector \
	VMOVDQU vector, (DI)                \
	LEAQ    8(DI)(R13*1), DI

// func escapeBlocks(dst, text []byte) (read, written int, isASCII bool)
TEXT ·escapeBlocks(SB), NOSPLIT, $0-65
	MOVQ    dst_base+0(FP), DI
	MOVQ    dst_len+8(FP), R10
	LEAQ    -32(DI)(R10*1), R10 // the last place that has room for any block
	MOVQ    text_base+24(FP), SI
	MOVQ    text_len+32(FP), R9
	SUBQ    $16, R9 // the last place where a block fits
	XORL    R8, R8
	LEAQ    ·spreads(SB), R12
	VMOVDQU shorts<>(SB), X8
	VMOVDQU toLetter<>(SB), X9
	VMOVDQU backslash<>(SB), X10
	VPXOR   X7, X7, X7 // all blocks, or-ed together

next:
	CMPQ DI, R10
	JGT  done
	CMPQ R8, R9
	JLE  block

	// The last block overlaps the one before, whose end is written again.
	MOVQ    R8, CX
	SUBQ    R9, CX // the size of the overlap
	CMPQ    CX, $16
	JGE     done
	MOVQ    R9, R8
	SUBQ    CX, DI
	SHLXL   CX, AX, AX
	SHRL    $16, AX
	POPCNTL AX, AX
	SUBQ    AX, DI

block:
	VMOVDQU     (SI)(R8*1), X0
	VPOR        X0, X7, X7
	VPSHUFB     X0, X8, X1
	VPCMPEQB    X0, X1, X1
	VPMOVMSKB   X1, AX // the bytes that get a short escape
	VPMINUB     lastControl<>(SB), X0, X2
	VPCMPEQB    X0, X2, X2
	VPMOVMSKB   X2, CX
	VPSHUFB     X0, X9, X2
	VPAND       X1, X2, X2
	VPXOR       X0, X2, X2
	VPUNPCKLQDQ X10, X2, X1
	VPUNPCKHQDQ X10, X2, X2
	MOVQ        DI, DX
	MOVBLZX     AX, BX
	SPREAD(X1)
	MOVL        AX, BX
	SHRL        $8, BX
	SPREAD(X2)
	ANDNL       CX, AX, CX // the other controls
	JNZ         stop
	ADDQ        $16, R8
	JMP         next

stop: // Only what was written for the bytes before the control counts.
	TZCNTL  CX, CX
	BZHIL   CX, AX, AX
	POPCNTL AX, AX
	ADDQ    CX, AX
	LEAQ    (DX)(AX*1), DI
	ADDQ    CX, R8

done:
	MOVQ      R8, read+48(FP)
	SUBQ      dst_base+0(FP), DI
	MOVQ      DI, written+56(FP)
	VPMOVMSKB X7, AX
	TESTL     AX, AX
	SETEQ     isASCII+64(FP)
	RET

// Searching.

// func findPair(text []byte, first, last byte, distance int) int
TEXT ·findPair(SB), NOSPLIT, $0-48
	MOVQ         text_base+0(FP), SI
	MOVQ         distance+32(FP), DX
	MOVQ         text_len+8(FP), R9
	SUBQ         DX, R9
	SUBQ         $32, R9 // the last place where both blocks fit
	ADDQ         SI, DX
	XORL         R8, R8
	MOVBLZX      first+24(FP), AX
	VMOVD        AX, X8
	VPBROADCASTB X8, Y8
	MOVBLZX      last+25(FP), AX
	VMOVD        AX, X9
	VPBROADCASTB X9, Y9

block:
	CMPQ      R8, R9
	JGT       done
	VPCMPEQB  (SI)(R8*1), Y8, Y0
	VPCMPEQB  (DX)(R8*1), Y9, Y1
	VPAND     Y0, Y1, Y0
	VPMOVMSKB Y0, AX
	TZCNTL    AX, AX // Sets the carry if there is no pair.
	JCC       found
	ADDQ      $32, R8
	JMP       block

found:
	ADDQ AX, R8

done:
	MOVQ R8, ret+40(FP)
	VZEROUPPER
	RET

// Checking UTF-8.

EACH(lowNibble, 0x0f0f0f0f0f0f0f0f)
EACH(topBit, 0x8080808080808080)
EACH(e0ToTopBit, 0x6060606060606060)
EACH(f0ToTopBit, 0x7070707070707070)

// This is the lookup method of Keiser and Lemire, "Validating UTF-8 In Less Than One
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

// func areBlocksUTF8(text []byte) bool
TEXT ·areBlocksUTF8(SB), NOSPLIT, $0-25
	MOVQ    text_base+0(FP), SI
	MOVQ    text_len+8(FP), R9
	LEAQ    -32(SI)(R9*1), R9 // the last place where a block fits
	VMOVDQU lowNibble<>(SB), Y8
	VMOVDQU firstHigh<>(SB), Y9
	VMOVDQU firstLow<>(SB), Y10
	VMOVDQU secondHigh<>(SB), Y11
	VPXOR   Y0, Y0, Y0
	VPXOR   Y7, Y7, Y7 // the faults so far

block:
	CMPQ      SI, R9
	JGT       done
	VMOVDQA   Y0, Y1 // the block before
	VMOVDQU   (SI), Y0
	ADDQ      $32, SI
	VPOR      Y0, Y1, Y2
	VPMOVMSKB Y2, AX
	TESTL     AX, AX
	JZ        block // ASCII that follows ASCII needs no check.

	// Y4, Y5 and Y6 are the text from one, two and three bytes back.
	VPERM2I128 $0x21, Y0, Y1, Y6
	VPALIGNR   $15, Y6, Y0, Y4
	VPALIGNR   $14, Y6, Y0, Y5
	VPALIGNR   $13, Y6, Y0, Y6
	VPSRLW     $4, Y4, Y2
	VPAND      Y8, Y2, Y2
	VPSHUFB    Y2, Y9, Y2
	VPAND      Y8, Y4, Y4
	VPSHUFB    Y4, Y10, Y4
	VPAND      Y4, Y2, Y2
	VPSRLW     $4, Y0, Y4
	VPAND      Y8, Y4, Y4
	VPSHUFB    Y4, Y11, Y4
	VPAND      Y4, Y2, Y2
	VPSUBUSB   e0ToTopBit<>(SB), Y5, Y5
	VPSUBUSB   f0ToTopBit<>(SB), Y6, Y6
	VPOR       Y6, Y5, Y5
	VPAND      topBit<>(SB), Y5, Y5
	VPXOR      Y5, Y2, Y2
	VPOR       Y2, Y7, Y7
	JMP        block

done:
	VPTEST Y7, Y7
	SETEQ  ret+24(FP)
	VZEROUPPER
	RET
