// Package paging words the note that tells a model of a list's further pages, and reads it back for scripts.
package paging

import (
	"fmt"
	"strings"
)

const (
	totalFormat = "There are %d items in all."
	nextPrefix  = "For the next page, call again with these arguments changed: "
)

// Total says how long the whole list is. It comes first in a note.
func Total(items uint64) string { return fmt.Sprintf(totalFormat, items) }

// Next names the arguments, a JSON object, that lead to the next page.
func Next(arguments string) string { return nextPrefix + arguments }

// Parse reports whether note is a [Total], a [Next] or both, and returns the arguments of the latter.
func Parse(note string) (arguments string, ok bool) {
	var items uint64
	if _, err := fmt.Sscanf(note, totalFormat, &items); err == nil {
		if note == Total(items) {
			return "", true
		}
		note = strings.TrimPrefix(note, Total(items)+" ")
	}
	return strings.CutPrefix(note, nextPrefix)
}
