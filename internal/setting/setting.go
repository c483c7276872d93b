// Package setting words settings for messages, as the person who runs the program would write them.
package setting

import (
	"strings"
	"sync/atomic"
	"time"
	"unicode"
)

// commandNames is nil unless the program is a command whose users write no Go.
var commandNames atomic.Pointer[map[string]string]

// UseNames has this process's messages name flags and config keys in the place of Go fields.
// The keys of names are fields, such as "Limits.MessageBytes". A field that is not among them is not named at all.
func UseNames(names map[string]string) { commandNames.Store(&names) }

// Name returns what the user sets to change a Go field, or "" if the user cannot change it.
func Name(field string) string {
	if names := commandNames.Load(); names != nil {
		return (*names)[field]
	}
	return field
}

// Hint returns the [Name] of a field for the end of a clause: a space and the name in parentheses, or nothing.
func Hint(field string) string {
	if name := Name(field); name != "" {
		return " (" + name + ")"
	}
	return ""
}

// Label returns what a log calls a limit, whose name may start with a Go field. A command has plain words for that.
func Label(name string) string {
	field, _, _ := strings.Cut(name, " ")
	if commandNames.Load() == nil || !strings.Contains(field, ".") {
		return name
	}
	return Words(field) + name[len(field):]
}

// Words returns a field's own name in plain words: "calls per server" for "Limits.CallsPerServer".
func Words(field string) string {
	var words strings.Builder
	for _, r := range field[strings.LastIndexByte(field, '.')+1:] {
		if unicode.IsUpper(r) && words.Len() > 0 {
			words.WriteByte(' ')
		}
		words.WriteRune(unicode.ToLower(r))
	}
	return words.String()
}

// Duration writes d as people do in a config: "1h", not "1h0m0s".
func Duration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// Outlast returns a default time limit, raised if need be so that a timeout which the user has set comes first.
func Outlast(limit, timeout time.Duration) time.Duration {
	return max(limit, timeout+time.Minute) // That timeout starts later, once the server has been listed.
}
