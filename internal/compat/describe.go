package compat

import (
	"bytes"
	"fmt"
	"strings"
)

// maxQuoted is how many characters of a schema a summary quotes at a time.
const maxQuoted = 80

// describeValues says how a keyword went from its old value to its new one. Nil is no value.
func (c *comparison) describeValues(keyword string, from, to []byte) string {
	before, after := from, to
	if c.ofResults {
		before, after = to, from
	}
	switch {
	case before == nil:
		return fmt.Sprintf("%q is now %s", keyword, shorten(string(after)))
	case after == nil:
		return fmt.Sprintf("%q was %s, and is gone", keyword, shorten(string(before)))
	case bytes.Equal(before, after):
		return fmt.Sprintf("%q refers to a schema that differs", keyword)
	}
	return fmt.Sprintf("%q was %s, and is now %s", keyword, shorten(string(before)), shorten(string(after)))
}

// describeList joins JSON values.
func describeList(values []string) string { return shorten(strings.Join(values, ", ")) }

func shorten(text string) string {
	if start := fmt.Sprintf("%.*s", maxQuoted, text); len(start) < len(text) {
		return start + "..."
	}
	return text
}
