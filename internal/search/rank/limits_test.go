package rank_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/search/rank"
)

func TestOnlyTheStartOfAQueryOrADescriptionCounts(t *testing.T) {
	const lead, word = "Look at the clouds. ", "weather"
	endingAt := func(size int) string { return lead + strings.Repeat(" ", size-len(lead)-len(word)) + word }
	afterWords := func(n int) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, "zq%c%cx ", 'a'+i/26, 'a'+i%26)
		}
		return text.String() + word
	}
	for name, test := range map[string]struct {
		description, query string
		hits               int
	}{
		"query of 2 KiB":       {word, endingAt(2 << 10), 1},
		"longer query":         {word, endingAt(2<<10 + len(word)), 0},
		"64 words":             {word, afterWords(63), 1},
		"65 words":             {word, afterWords(64), 0},
		"description of 8 KiB": {endingAt(8 << 10), word, 1},
		"longer description":   {endingAt(8<<10 + len(word)), word, 0},
		"starts of long ones":  {word + strings.Repeat(" a", 8<<10), word + strings.Repeat(" b", 2<<10), 1},
	} {
		if hits := rank.New([]rank.Doc{described("sky", "outlook", test.description)}).Search(test.query, 5); len(hits) != test.hits {
			t.Errorf("%s: got %v, want %d hits", name, hits, test.hits)
		}
	}
}
