package mask

import "strings"

// IsNote reports whether text is, word for word, a note that is added to an altered result.
func IsNote(text string) bool {
	return strings.HasPrefix(text, "[Toolbus") && (text == Note(true, false) || text == Note(false, true) || text == Note(true, true))
}

// Note tells a model that secrets were hidden in a result, or that invisible characters were revealed, or both.
func Note(hid, revealed bool) string {
	note := "[Toolbus altered this."
	if hid {
		note += " " + Mark + " stands for a secret, which is intact at the source."
	}
	if revealed {
		note += " Invisible characters are spelled out where it says" + TagRemark + "."
	}
	return note + " Edit around such a part: to write it back, or to drop it in a rewrite, would lose the real text.]"
}
