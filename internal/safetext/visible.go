package safetext

import (
	"fmt"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// AppendVisible appends text with a JSON escape for each character that draws nothing, for a person
// who must see all that a model would read. Compact JSON keeps its value.
func AppendVisible(dst, text []byte) []byte {
	for _, r := range string(text) {
		if ' ' <= r && r <= '~' || unicode.IsPrint(r) && !unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			dst = utf8.AppendRune(dst, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			dst = fmt.Appendf(dst, `\u%04x`, unit)
		}
	}
	return dst
}
