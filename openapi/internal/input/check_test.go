package input_test

import (
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

const search = `"parameters":[
	{"name":"query","in":"query","required":true,"schema":{"type":"string","minLength":1}},
	{"name":"limit","in":"query","schema":{"type":"integer","maximum":50}},
	{"name":"id","in":"query","schema":{"$ref":"@Id"}},
	{"name":"state","in":"query","schema":{"type":"string","enum":["open","closed"]}},
	{"name":"tags","in":"query","schema":{"type":"array","items":{"type":"string"}}}]`

const issue = `{"type":"object","required":["id","title"],"properties":{
	"id":{"$ref":"@Id"},"title":{"type":"string"},"due":{"type":"string","format":"date"},
	"owner":{"type":"string","nullable":true,"enum":["me"]},"code":{"type":"string","pattern":"^[a-z]+$"},
	"labels":{"type":"array","uniqueItems":true,"items":{"oneOf":[{"type":"integer"},{"type":"number"},{"type":"object"}]}},
	"size":{"oneOf":[{"type":"integer"},{"type":"string"}]},"port":{"type":"string","format":"int-or-string"}}}`

func TestCheck(t *testing.T) {
	patches := body(`{"type":"object"}`, "application/json-patch+json", "application/merge-patch+json")
	upload := body(`{"properties":{"file":{"type":"string","format":"binary"}}}`, "multipart/form-data")
	for _, test := range []struct{ name, operation, arguments, want string }{
		{"no arguments", ``, `null`, `{}`},
		{"null for optional", search, `{"query":"a","limit":null}`, `{"query":"a"}`},
		{"null for required", search, `{"query":null}`, `query: is required; send a string`},
		{"JSON in strings", search, `{"query":"5","limit":"5.0","tags":"[\"a\"]"}`, `{"query":"5","limit":5,"tags":["a"]}`},
		{"written alike", search, `{"query":5,"tags":"a"}`, `{"query":"5","tags":["a"]}`},
		{"every digit", search, `{"query":"a","id":"9007199254740993"}`, `{"query":"a","id":9007199254740993}`},
		{"huge exponent", search, `{"query":"a","id":1e999999999}`, `id: must be an integer, got 1e999999999`},
		{"several mistakes", search, `{"qeury":"a","limit":70}`,
			"qeury: is not a known name; did you mean \"query\"?\nlimit: must be at most 50, got 70\nquery: is required; send a string"},
		{"enum", search, `{"query":"","state":"Open"}`,
			"query: must have at least 1 character, got 0\n" + `state: must be one of "open", "closed", got "Open"; did you mean "open"?`},
		{"escaped enum", search, `{"query":"a","state":"\u006fpen"}`, `{"query":"a","state":"\u006fpen"}`},
		{"no object", search, `[]`, `must be an object, got []`},
		{"outside the body", body(issue), `{"title":"a"}`, "title: is not a known name; put it inside \"body\"\nbody: is required; send an object"},
		{"misspelt in the body", body(issue), `{"body":{"titel":"a"}}`, `body.title: is required; send a string ("titel" is not a known name)`},
		{"body in a string", body(issue), `{"body":"{\"title\":\"a\"}"}`, `{"body":{"title":"a"}}`},
		{"nulls", body(issue), `{"body":{"title":"a","due":null,"owner":null}}`, `{"body":{"title":"a","owner":null}}`},
		{"sloppy document", body(issue), `{"body":{"id":"x","title":"a","due":"soon","labels":[1],"size":"5","port":80,"new":1}}`,
			`{"body":{"id":"x","title":"a","due":"soon","labels":[1],"size":"5","port":80,"new":1}}`},
		{"rules", body(issue), `{"body":{"title":"a","code":"A","labels":[true,true]}}`, strings.Join([]string{
			`body.code: must match the pattern ^[a-z]+$, got "A"`,
			`body.labels[0]: must be an integer or a number or an object, got true`,
			`body.labels[1]: must be an integer or a number or an object, got true`,
			`body.labels: repeats an item; the items must all differ`}, "\n")},
		{"pattern that Go lacks", body(`{"type":"string","pattern":"^(?!a)"}`), `{"body":"b"}`, `{"body":"b"}`},
		{"alternative mended", body(`{"$ref":"@Pet"}`), `{"body":{"kind":"cat","lives":"9"}}`, `{"body":{"kind":"cat","lives":9}}`},
		{"alternative meant", body(`{"$ref":"@Pet"}`), `{"body":{"kind":"dog"}}`, `body.bark: is required; send true or false`},
		{"below a cycle", body(`{"$ref":"@Tree"}`), `{"body":{"kids":[{"kids":[{"name":1}]}]}}`, `body.kids[0].kids[0].name: must be a string, got 1`},
		{"part of itself", body(`{"$ref":"@Loop"}`), `{"body":1}`, `{"body":1}`},
		{"null in a map", body(`{"additionalProperties":{"type":"object"}}`), `{"body":{"old.txt":null}}`, `{"body":{"old.txt":null}}`},
		{"bound past a float's digits", body(`{"maximum":9007199254740992}`), `{"body":9007199254740993}`,
			`body: must be at most 9007199254740992, got 9007199254740993`},
		{"merge patch", body(issue, "application/merge-patch+json"), `{"body":{"due":null}}`, `{"body":{"due":null}}`},
		{"either patch: object", patches, `{"body":{"a":null}}`, `{"body":{"a":null}}`},
		{"either patch: array", patches, `{"body":[{"op":"add","path":"/a","value":null}]}`, `{"body":[{"op":"add","path":"/a","value":null}]}`},
		{"bad JSON Patch", patches, `{"body":[{"op":"remove"}]}`, `body[0].path: is required; send a string`},
		{"file", upload, `{"body":{"file":{"name":"a","text":"b"}}}`, `{"body":{"file":{"name":"a","text":"b"}}}`},
		{"path for a file", upload, `{"body":{"file":"a.txt"}}`, `body.file: must be an object, got "a.txt"`},
	} {
		t.Run(test.name, func(t *testing.T) {
			schemas, op := operation(t, test.operation)
			mended, err := schemas.Check(op, []byte(test.arguments))
			got := string(mended)
			if err != nil {
				got = err.Error()
			}
			if got != test.want {
				t.Errorf("got\n%s\nwant\n%s", got, test.want)
			}
		})
	}
}

func TestCheckRefusesWhatIsPastItsLimits(t *testing.T) {
	schemas, op := operation(t, body(`{"$ref":"@Fork"}`))
	nested := func(depth int) string {
		return `{"body":` + strings.Repeat("[", depth) + "1" + strings.Repeat("]", depth) + "}"
	}
	for arguments, want := range map[string]string{
		nested(60):              "too deeply among the schema's alternatives",
		nested(1001):            "deeper than the limit",
		`{"body":[],"body":[]}`: "not valid JSON",
	} {
		if _, err := schemas.Check(op, []byte(arguments)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	schemas, op := operation(t, search+","+body(`{"$ref":"@Pet"}`))
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if _, err := schemas.Check(op, []byte(`{"query":"a","limit":5,"body":{"kind":"dog","bark":true}}`)); err != nil {
				t.Error(err)
			}
		})
		group.Go(func() {
			if _, _, err := schemas.Listed(op, 1000); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
}

func FuzzSchemaAndArguments(f *testing.F) {
	f.Add(issue, `{"body":{"title":"a","labels":"[1]"}}`, 300)
	f.Add(`{"allOf":[{"$ref":"@Pet"},{"nullable":true,"minimum":1,"exclusiveMinimum":true}]}`, `{"body":{"kind":"cat"}}`, 900)
	f.Fuzz(func(t *testing.T, schema, arguments string, maxBytes int) {
		if !utf8.ValidString(schema) || rawjson.Check([]byte(schema)) != nil || strings.Count(schema, "$ref") != strings.Count(schema, `"$ref":"@Pet"`)+strings.Count(schema, `"$ref":"@Id"`) {
			return
		}
		schemas, op := operation(t, body(schema))
		maxBytes = 200 + maxBytes&0xfff
		listed, _, err := schemas.Listed(op, maxBytes)
		if err != nil {
			t.Fatal(err)
		}
		compile(t, listed, maxBytes)
		if mended, err := schemas.Check(op, []byte(arguments)); err == nil && rawjson.Check(mended) != nil {
			t.Errorf("the mended arguments are not JSON: %s", mended)
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	schemas, op := operation(b, search+","+body(issue))
	arguments := []byte(`{"query":"a","limit":5,"state":"open","body":{"title":"A title","size":3}}`)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := schemas.Check(op, arguments); err != nil {
			b.Fatal(err)
		}
	}
}
