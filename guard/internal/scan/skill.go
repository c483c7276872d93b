package scan

import (
	"strings"
	"unicode/utf8"

	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// SkillFile returns what would block a definition in a skill's file: one finding of each kind, the first that blocks, or else the first.
// A binary file has none.
//
// A skill is made of orders, and honest ones often look like one kind of attack. So its wording
// blocks only where one paragraph has two kinds, such as to send a key and to keep that from the user.
func SkillFile(content []byte) []Finding {
	text := string(files.Text(content))
	if !utf8.Valid(content) && strings.Contains(text, "\x00") {
		return nil
	}
	isUnicode := utf8.ValidString(text) // In another encoding, its ASCII can be read, and other bytes may pass for hidden characters.
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\r\n", "\n")
	var all walker
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		var orders []Finding
		for _, f := range poisoning(rawjson.Quote(paragraph)) {
			switch {
			case f.Severity != Block:
			case f.Kind == Concealment || f.Kind == Exfiltration || f.Kind == Override:
				orders = append(orders, f)
			case isUnicode:
				all.report(f.Kind, Block, f.Excerpt)
			}
		}
		severity := Note
		if len(orders) > 1 {
			severity = Block
		}
		for _, f := range orders {
			all.report(f.Kind, severity, f.Excerpt)
		}
	}
	return all.found
}
