package results_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/results"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

func textBlock(text string) []byte { return rawjson.MustMarshal(mcp.Text(text)) }

func toolResult(structured []byte, blocks ...[]byte) mcp.Object {
	result := mcp.Object{{Name: "content", Value: rawjson.Array(blocks)}}
	if structured != nil {
		return result.With("structuredContent", structured)
	}
	return result
}

func TestSplitLosesNothingAndStoresNothingTwice(t *testing.T) {
	list := rows(1000)
	medium := rows(300) // under the limit, but not once it is quoted
	prose := strings.Repeat("word ", 10_000)
	note := textBlock("[Toolbus hid 1 secret.]")
	image := []byte(`{"type":"image","mimeType":"image/png","data":"` + strings.Repeat("AAAA", 20_000) + `"}`)
	link := []byte(`{"type":"resource_link","uri":"file:///a","name":"a"}`)
	links := slices.Repeat([][]byte{link}, 1000)
	embedded := rawjson.MustMarshal(map[string]any{"type": "resource", "resource": map[string]string{"uri": "file:///b", "text": list}})
	for name, c := range map[string]struct {
		result mcp.Object
		parts  []string
		shown  [][]byte
	}{
		"a duplicate counts once":  {result: toolResult([]byte(medium), textBlock(medium))},
		"an image does not count":  {result: toolResult(nil, image, note)},
		"at the limit":             {result: toolResult(nil, textBlock(prose[:results.Limit]))},
		"past the limit":           {toolResult(nil, textBlock(prose[:results.Limit+1])), []string{prose[:results.Limit+1]}, nil},
		"an indented duplicate":    {toolResult([]byte(list), textBlock(strings.ReplaceAll(list, ",", ",\n ")), note), []string{list}, [][]byte{note}},
		"a wrapped duplicate":      {toolResult([]byte(`{"result":"`+prose+`"}`), textBlock(prose)), []string{prose}, nil},
		"a wrapped one and a note": {toolResult([]byte(`{"result":"`+prose+`"}`), textBlock(prose), note), []string{prose + "\n[Toolbus hid 1 secret.]"}, [][]byte{note}},
		"both differ":              {toolResult([]byte(list), textBlock(prose)), []string{prose, list}, nil},
		"only structured":          {toolResult([]byte(list), note), []string{list}, [][]byte{note}},
		"small structured":         {toolResult([]byte(`{"n":1}`), textBlock(list)), []string{list}, [][]byte{textBlock(`{"n":1}`)}},
		"a block for each value":   {toolResult(nil, textBlock(medium), textBlock(medium), note), []string{"[" + medium + "," + medium + "]"}, [][]byte{note}},
		"other blocks stay":        {toolResult(nil, textBlock(list), link, image, note), []string{list}, [][]byte{link, image, note}},
		"many links":               {toolResult(nil, links...), []string{string(rawjson.Array(links))}, nil},
		"an embedded resource":     {toolResult(nil, embedded), []string{list}, [][]byte{textBlock("The text includes that of these embedded resources: file:///b")}},
	} {
		parts, shown := results.Split(c.result)
		if !slices.EqualFunc(parts, c.parts, func(p results.Part, want string) bool { return p.Text == want }) {
			t.Errorf("%s: the parts are %.60q", name, parts)
		}
		if !slices.EqualFunc(shown, c.shown, slices.Equal) {
			t.Errorf("%s: shown are %.60q", name, shown)
		}
	}
}
