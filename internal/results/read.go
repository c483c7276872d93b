package results

import (
	"cmp"
	"fmt"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/toolbus-mcp/toolbus/internal/safetext"
)

const excerptMargin = 100 // bytes on each side of a match

// Read answers a query with at most limit bytes of a result's text.
func Read(text string, q Query, limit int) Excerpt {
	limit = max(limit, utf8.UTFMax) // so that each page moves on
	var remark string
	if strings.TrimSpace(q.Path) != "" {
		selected := follow(text, q.Path)
		if selected.IsError {
			selected.Text = clip(selected.Text, limit)
			return selected
		}
		text = selected.Text
		remark = selected.Note + " "
	}
	if q.Offset < 0 || q.Offset > len(text) {
		return Excerpt{Note: fmt.Sprintf("offset must be from 0 to %d", len(text)), IsError: true}
	}
	var answer Excerpt
	if from := runeStart(text, q.Offset); q.Search == "" {
		answer = page(text, q, from, limit)
	} else {
		answer = search(text, q.Search, from, limit)
	}
	answer.Note = remark + answer.Note
	return answer
}

func page(text string, q Query, from, limit int) Excerpt {
	shown := safetext.Head(text[from:], limit)
	to := from + len(shown)
	if to == len(text) {
		return Excerpt{Text: shown, Note: fmt.Sprintf("These are bytes %d to %d, the end.", from, to)}
	}
	samePath := ""
	if q.Path != "" {
		samePath = ", the same path"
	}
	return Excerpt{Text: shown, Note: fmt.Sprintf("These are bytes %d to %d of %d. For more, call %s with handle %q%s and offset %d, or with a search.",
		from, to, len(text), ToolName, q.Handle, samePath, to)}
}

// search returns the text around each match from an offset on.
func search(text, wanted string, from, limit int) Excerpt {
	folded := fold(text)
	wanted = fold(wanted).text
	margin := max(0, min(excerptMargin, (limit-len(wanted))/4))
	var found strings.Builder
	next := sort.Search(len(folded.text), func(i int) bool { return folded.origin(i) >= from })
	for shown := 0; ; {
		skipped := strings.Index(folded.text[next:], wanted)
		if skipped < 0 {
			return Excerpt{Text: cmp.Or(found.String(), clip("[no match]", limit)), Note: "There are no further matches."}
		}
		at := folded.origin(next + skipped)
		next += skipped + len(wanted)
		end := folded.origin(next)
		if end <= shown {
			continue
		}
		start := runeStart(text, at-margin)
		shown = runeStart(text, end+margin)
		line := fmt.Sprintf("[offset %d] %s\n", start, text[start:shown])
		if found.Len() > 0 && found.Len()+len(line) > limit {
			return Excerpt{Text: found.String(), Note: fmt.Sprintf("For further matches, search again with offset %d.", at)}
		}
		found.WriteString(clip(line, limit))
	}
}

// runeStart returns the start of the character at offset i, or the nearer end of text.
func runeStart(text string, i int) int { return len(safetext.Head(text, i)) }

// clip returns at most n bytes of text, which end in … if any were cut.
func clip(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return safetext.Clip(text, n-len("…"))
}
