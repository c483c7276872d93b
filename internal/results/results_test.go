package results_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/toolbus-mcp/toolbus/internal/results"
)

const document = ` {"items": [{"id": 1, "name": "Ann", "tags": ["a", "b"]}, {"id": 12345678901234567890, "name": "Bob", "tags": []}, {"id": 3, "name": null}],
	"a/b": {"x.y": true, "$ref": 7, "*": 8}, "inner": "{\"n\": [5]}", "none": [], "next": "c2"} `

var paths = map[string]string{
	"items[1].name": "Bob", "$.items[1].name": "Bob", ".items[1].name": "Bob", "/items/1/name": "Bob", "#/items/1/name": "Bob",
	"items.1.name": "Bob", "items[-2].name": "Bob", `$['items'][1]["name"]`: "Bob", ` items[ 1 ]."name" `: "Bob",

	"items[*].name": `["Ann","Bob",null]`, ".items[].name": `["Ann","Bob",null]`, "/items/*/name": `["Ann","Bob",null]`, "$..name": `["Ann","Bob",null]`,
	"items[:1].id": "[1]", "items[-1:].id": "[3]", "items[1:-1].id": "[12345678901234567890]", "items[5:9]": "[]", "items[0,-1].id": "[1,3]",
	"items[2,0].id": "[3,1]", "items[0,-3].id": "[1]",
	"items[0].{id, name}": `{"id":1,"name":"Ann"}`, "items[2:]['id','name']": `[{"id":3,"name":null}]`,
	"items[*].tags[*]": `["a","b"]`, "none[*].x": "[]", "items.length": "3", "inner.n[0]": "5",
	"/a~1b/x.y": "true", `["a/b"]['x.y']`: "true", "a/b.$ref": "7", `a/b["*"]`: "8",
}

func TestPathsAsModelsWriteThem(t *testing.T) {
	for path, want := range paths {
		if got := results.Read(document, results.Query{Path: path}, 1000); got.Text != want || got.IsError {
			t.Errorf("%s: got %+v, want %s", path, got, want)
		}
	}
	got := results.Read(document, results.Query{Path: "items[*].tags"}, 1000)
	if !strings.Contains(got.Note, "a list of 2. It leaves out 1") {
		t.Errorf("the note is %q", got.Note)
	}
}

func TestAWrongPathSaysWhatIsThere(t *testing.T) {
	for path, want := range map[string]string{
		"itmes":                        "{items: array(3) of",
		"items[0].nmae":                "{id: number, name: string, tags: array(2) of string}",
		"items[*].nmae":                "step 3",
		"items[3]":                     "array(3)",
		"items[-4]":                    "array(3)",
		"items.name":                   "array(3)",
		"next.x":                       "string",
		"items[?(@.id==1)]":            "no filters",
		".items | length":              "no filters",
		"items[1":                      "not understood",
		"items[::2]":                   "not understood",
		strings.Repeat("a.", 40) + "a": "32 steps",
	} {
		got := results.Read(document, results.Query{Path: path}, 1000)
		if !got.IsError || !strings.Contains(got.Text+got.Note, want) {
			t.Errorf("%s: got %+v, want %s", path, got, want)
		}
	}
	if got := results.Read("plain", results.Query{Path: "a"}, 1000); !got.IsError || !strings.Contains(got.Note, "not JSON") {
		t.Errorf("got %+v", got)
	}
}

func TestShapes(t *testing.T) {
	for value, want := range map[string]string{
		document: `{items: array(3) of {id: number, name: string|null, tags?: array(0..2) of string}, ` +
			`"a/b": {"x.y": boolean, "$ref": number, "*": number}, inner: string, none: array(0), next: string}`,
		`[true, false, [1], {}]`: "array(4) of boolean|{}|array(1) of number",
		`"x"`:                    "string",
		`{"a":`:                  "text of 5 bytes",
	} {
		if got := results.Shape([]byte(value)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	byID := map[string]map[string]int{}
	for i := range 5000 {
		byID[fmt.Sprint("key", i)] = map[string]int{"count": i}
	}
	wide, _ := json.Marshal(byID)
	if got := results.Shape(wide); len(got) > 1500 || !strings.HasSuffix(got, "… of 5000 keys}") {
		t.Errorf("got %s", got)
	}
}

// rows returns a document with n items of about 100 bytes.
func rows(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, `,{"id":%d,"name":"Ünit %d","owner":{"login":"someone"},"tags":["a","b"],"body":"some words here"}`, i, i)
	}
	return `{"items":[` + b.String()[1:] + `],"next":"cursor2"}`
}

func TestASummaryShowsTheEndOfADocumentToo(t *testing.T) {
	text := rows(1000)
	got := results.Summary("h", text, results.Limit)
	for _, want := range []string{"array(1000) of {id: number", `"Ünit 0"`, "… 997 more", `"next":"cursor2"`, fmt.Sprint(len(text), " bytes"), `handle "h"`} {
		if !strings.Contains(got.Text+got.Note, want) {
			t.Errorf("%s is not in %+v", want, got)
		}
	}
}

var nextOffset = regexp.MustCompile(`offset (\d+)`)

// readAll follows the notes to the end.
func readAll(text string, q results.Query, limit int) (all string) {
	for {
		got := results.Read(text, q, limit)
		all += got.Text
		next := nextOffset.FindStringSubmatch(got.Note)
		if next == nil {
			return all
		}
		q.Offset, _ = strconv.Atoi(next[1])
	}
}

func TestPagesAndSearchesMissNothing(t *testing.T) {
	text := rows(50)
	for _, limit := range []int{1, 7, 100, 1000} {
		if got := readAll(text, results.Query{}, limit); got != text {
			t.Errorf("pages of %d make %s", limit, got)
		}
	}
	found := readAll(text, results.Query{Search: "üNIT"}, 500)
	for i := range 50 {
		if !strings.Contains(found, fmt.Sprintf(`Ünit %d"`, i)) && !strings.Contains(found, fmt.Sprintf(`"id":%d,"name":"Ünit`, i)) {
			t.Errorf("item %d was not found", i)
		}
	}
	if got := readAll(text, results.Query{Path: "items[:12].id"}, 5); got != "[0,1,2,3,4,5,6,7,8,9,10,11]" {
		t.Errorf("got %s", got)
	}
}

// Python escapes all that is not ASCII, Go escapes < and &, and PHP escapes slashes.
func TestASearchFindsTextHoweverItIsSpelled(t *testing.T) {
	gap := strings.Repeat(`\u00e9`, 50)
	for spelled, search := range map[string]string{
		`Z\u00dcrich`: "zürich", `\u6771\u4eac`: "東京", `a\ud83d\ude00`: "a😀", `R\u0026D`: "r&d", `a\/b`: "a/b",
		`M\u00fcller`: `M\u00fcller`, "Köln": `k\u00f6ln`, `C:\\u0041`: "u0041", `C:\new`: "new", `a\ud83d`: `a\ud83d`,
		"İzmir": "izmir", "STRAẞE": "straße",
	} {
		text := gap + spelled + gap + spelled + gap
		found := readAll(text, results.Query{Search: search}, 100)
		if strings.Count(found, spelled) != 2 {
			t.Errorf("%s in %s: got %s", search, spelled, found)
		}
	}
}

func TestQueries(t *testing.T) {
	q, err := results.ParseQuery([]byte(`{"handle":"h","offset":"12","search":null,"path":"a"}`))
	if want := (results.Query{Handle: "h", Offset: 12, Path: "a"}); q != want || err != nil {
		t.Errorf("got %+v, %v", q, err)
	}
	for _, bad := range []string{`{}`, `{"handle":1}`, `{"handle":"h","offset":1.5}`, `{"handle":"h","offset":"NaN"}`, `{"handle":"h","search":"` + strings.Repeat("x", 201) + `"}`} {
		if _, err := results.ParseQuery([]byte(bad)); err == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}

func FuzzRead(f *testing.F) {
	for path := range paths {
		f.Add(document, path, "", 0)
	}
	f.Add("İẞK é", "", "k", 2)
	f.Fuzz(func(t *testing.T, text, path, search string, offset int) {
		const limit = 64
		text = strings.ToValidUTF8(text, "?")
		got := results.Read(text, results.Query{Path: path, Search: search, Offset: offset}, limit)
		if len(got.Text) > limit || len(got.Note) >= results.MaxNoteBytes || !utf8.ValidString(got.Text) {
			t.Errorf("got %+v", got)
		}
		whole := results.Read(text, results.Query{Path: path}, 1<<30)
		if strings.Contains(whole.Note, "a list of") && !json.Valid([]byte(whole.Text)) {
			t.Errorf("got %+v", whole)
		}
		if summary := results.Summary("h", text, 4*limit); len(summary.Text) > limit {
			t.Errorf("got %+v", summary)
		}
	})
}

func BenchmarkLarge(b *testing.B) {
	for _, n := range []int{30_000, 300_000} {
		text := rows(n)
		run := func(name string, do func()) {
			b.Run(fmt.Sprintf("%s/%dMB", name, n/10_000), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					do()
				}
			})
		}
		run("summary", func() { results.Summary("h", text, results.Limit) })
		run("search", func() { results.Read(text, results.Query{Search: "some words there"}, results.Limit) })
		run("path", func() { results.Read(text, results.Query{Path: "items[*].{id,name}"}, results.Limit) })
		indented := strings.ReplaceAll(text, ",", ", ")
		result := toolResult([]byte(text), textBlock(indented))
		run("split", func() { results.Split(result) })
	}
}
