package advice_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/advice"
	"github.com/toolbus-mcp/toolbus/internal/testkit/spectest"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

const goodTool = `{"name":"find","description":"Find.","annotations":{"readOnlyHint":true},
	"inputSchema":{"type":"object","properties":{"query":{"type":"string","description":"Words."},"limit":{"type":"integer"}}}}`

func edited(from, to string) mcp.Object {
	return mcp.Split([]byte(strings.Replace(goodTool, from, to, 1)))
}

func faults(notes []advice.Note) (kinds []advice.Kind) {
	for _, note := range notes {
		if note.Kind != advice.Cost {
			kinds = append(kinds, note.Kind)
		}
	}
	return kinds
}

func TestEachFaultHasItsNote(t *testing.T) {
	for _, c := range []struct {
		server, from, to string
		want             advice.Kind
	}{
		{"shop", "find", strings.Repeat("a", 53), ""},
		{"shop", "find", strings.Repeat("a", 54), advice.LongNames},
		{"", "find", strings.Repeat("a", 41), ""},
		{"", "find", strings.Repeat("a", 42), advice.LongNames},
		{"", "find", "books.find", advice.NameCharacters},
		{"", "Find.", " ", advice.NoDescription},
		{"", "Find.", strings.Repeat("a", 2049), advice.LongDescription},
		{"", `,"description":"Words."`, "", advice.UndescribedArguments},
		{"", `"readOnlyHint":true`, `"title":"Find"`, advice.NoHints},
		{"", `"readOnlyHint":true`, `"destructiveHint":true`, ""},
		{"", `"integer"`, `"array"`, advice.Schemas},
	} {
		got := faults(advice.For(c.server, []mcp.Object{edited(c.from, c.to)}))
		if fmt.Sprint(got) != fmt.Sprintf("[%s]", c.want) {
			t.Errorf("%s to %.60s: got %v, want %q", c.from, c.to, got, c.want)
		}
	}
}

func TestManyTools(t *testing.T) {
	var tools []mcp.Object
	for i := range 129 {
		tools = append(tools, edited(`find","description":"`, fmt.Sprintf(`t%d","description":"%s`, i, strings.Repeat("word", i))))
	}
	notes := advice.For("", tools)
	if !slices.Equal(faults(notes), []advice.Kind{advice.ToolCount}) || !slices.Equal(notes[1].Tools, []string{"t128", "t127", "t126"}) {
		t.Errorf("got %+v", notes)
	}
	if got := faults(advice.For("", append(tools[:128:128], tools[0]))); got != nil {
		t.Errorf("a tool that is listed twice gave %v", got)
	}
}

// With -v, it prints how many servers get each kind of note.
func TestAdviceOnPublicServersIsShort(t *testing.T) {
	const maxLines = 16
	servers, longest := 0, 0
	counts := map[advice.Kind]int{}
	for _, name := range []string{"azure", "contextcost", "github", "livemcpbench", "toucan"} {
		content, err := os.ReadFile(spectest.Shared(t, "data", "catalogs", name+".jsonl"))
		if err != nil {
			t.Fatal(err)
		}
		for server := range bytes.Lines(content) {
			var tools []mcp.Object
			for tool := range rawjson.Elements(rawjson.Get(server, "tools")) {
				tools = append(tools, mcp.Split(tool))
			}
			lines := 0
			for _, note := range advice.For("", tools) {
				counts[note.Kind]++
				lines += 1 + strings.Count(note.Text, "\n")
			}
			servers++
			longest = max(longest, lines)
		}
	}
	t.Logf("%d servers, at most %d lines: %v", servers, longest, counts)
	if longest == 0 || longest > maxLines {
		t.Errorf("the longest advice has %d lines", longest)
	}
}
