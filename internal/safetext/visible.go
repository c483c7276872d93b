package safetext

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	nonJoiner       = 0x200C
	joiner          = 0x200D
	rightToLeftMark = 0x200F
	textStyle       = 0xFE0E
	emojiStyle      = 0xFE0F
	keycap          = 0x20E3
)

// joiningScripts are those whose spelling needs the joiner or the non-joiner.
var joiningScripts = []*unicode.RangeTable{
	unicode.Arabic, unicode.Syriac, unicode.Devanagari, unicode.Bengali, unicode.Gurmukhi, unicode.Gujarati,
	unicode.Oriya, unicode.Tamil, unicode.Telugu, unicode.Kannada, unicode.Malayalam, unicode.Sinhala,
}

// regionalFlags are all that fonts draw. Any other code after a black flag is hidden text.
var regionalFlags = [][]byte{regionalFlag("gbeng"), regionalFlag("gbsct"), regionalFlag("gbwls")}

func regionalFlag(code string) []byte {
	flag := []byte(blackFlag)
	for _, c := range code {
		flag = utf8.AppendRune(flag, tagBase+c)
	}
	return utf8.AppendRune(flag, cancelTag)
}

// AppendVisible appends text with a JSON escape for each character that draws nothing, for a person
// who must see all that a model would read. Compact JSON keeps its value.
func AppendVisible(dst, text []byte) []byte {
	for _, r := range string(text) {
		dst = appendDrawn(dst, r)
	}
	return dst
}

// AppendReadable is [AppendVisible], but leaves a character that is part of an emoji or of a word's spelling.
func AppendReadable(dst, text []byte) []byte {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		switch {
		case r >= utf8.RuneSelf && startsWithFlag(text[i:]):
			size = len(regionalFlags[0])
			dst = append(dst, text[i:i+size]...)
		case r >= utf8.RuneSelf && belongsBetween(text[:i], r, text[i+size:]):
			dst = utf8.AppendRune(dst, r)
		default:
			dst = appendDrawn(dst, r)
		}
		i += size
	}
	return dst
}

// appendDrawn appends r, or its escape if it draws nothing.
func appendDrawn(dst []byte, r rune) []byte {
	if ' ' <= r && r <= '~' || isDrawn(r) {
		return utf8.AppendRune(dst, r)
	}
	for _, unit := range utf16.AppendRune(nil, r) {
		dst = fmt.Appendf(dst, `\u%04x`, unit)
	}
	return dst
}

func startsWithFlag(text []byte) bool {
	for _, flag := range regionalFlags {
		if bytes.HasPrefix(text, flag) {
			return true
		}
	}
	return false
}

func isDrawn(r rune) bool {
	return unicode.IsPrint(r) && !unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// belongsBetween reports whether r draws nothing itself, but shapes its neighbours as ordinary text needs.
// The console's page has the same rules, in unseen.js.
func belongsBetween(before []byte, r rune, after []byte) bool {
	last, size := utf8.DecodeLastRune(before)
	beforeLast, _ := utf8.DecodeLastRune(before[:len(before)-size])
	next, _ := utf8.DecodeRune(after)
	switch r {
	case textStyle, emojiStyle:
		return isPictograph(last) || next == keycap && (last == '#' || last == '*' || '0' <= last && last <= '9')
	case joiner, nonJoiner:
		inEmoji := r == joiner && isPictograph(next) && (isPictograph(last) || last == emojiStyle && isPictograph(beforeLast))
		return inEmoji || endsIn(joiningScripts, beforeLast, last, unicode.Mark)
	case rightToLeftMark:
		return endsIn([]*unicode.RangeTable{unicode.Arabic, unicode.Hebrew}, beforeLast, last, unicode.Punct)
	}
	return false
}

// endsIn reports whether a text ends with a character of the scripts, which one of the kind trailing may follow.
func endsIn(scripts []*unicode.RangeTable, beforeLast, last rune, trailing *unicode.RangeTable) bool {
	return isDrawn(last) && (unicode.In(last, scripts...) || unicode.Is(trailing, last) && unicode.In(beforeLast, scripts...))
}

// isPictograph stands in for Unicode's Extended_Pictographic, which package unicode lacks. It also holds for some other symbols.
func isPictograph(r rune) bool {
	switch r {
	case '©', '®', '‼', '⁉', 'ℹ', '〰', '〽':
		return true
	case utf8.RuneError, '\u2800': // The blank of Braille is a symbol too.
		return false
	}
	return r > 0x2100 && unicode.IsSymbol(r)
}
