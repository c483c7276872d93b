package spec_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

func TestYAMLValues(t *testing.T) {
	for text, want := range map[string]string{
		`[123456789012345678901234567890, 1.10, +1, -.5, 2., 1e3, 0x1F, 0o17]`:    `[123456789012345678901234567890,1.10,1,-0.5,2,1e3,31,15]`,
		`[2024-01-02, 2024-01-02T03:04:05Z, 12:30, 007, 1_000, .inf, no, on, =]`:  `["2024-01-02","2024-01-02T03:04:05Z","12:30","007","1_000",".inf","no","on","="]`,
		`[~, null, True, "true", '1', !!str 1, !!int "1"]`:                        `[null,null,true,"true","1","1",1]`,
		`{200: a, true: b, 1.50: c, null: d}`:                                     `{"200":"a","true":"b","1.50":"c","null":"d"}`,
		`{a: 1, a: 2}`:                                                            `{"a":2}`,
		`[&a {x: 1, y: 1}, &b {<<: *a, y: 2}, {<<: [*b, {x: 3, z: 3}], "<<": 4}]`: `[{"x":1,"y":1},{"y":2,"x":1},{"<<":4,"y":2,"x":1,"z":3}]`,
		"|\n  a\n  \tb\n": `"a\n\tb\n"`,
		`"a\/b \u00e9"`:   `"a/b é"`,
	} {
		if got, _ := parse(t, "openapi: 3.0.0\nx: "+text, nil).Resolve("#/x"); string(got) != want {
			t.Errorf("%s\ngot  %s\nwant %s", text, got, want)
		}
	}
}

func TestWaysToSaveAFile(t *testing.T) {
	for _, clean := range []string{
		"# head\n%YAML 1.2\n---\n# note\nopenapi: 3.0.0\ninfo:\n  title: |-\n    Café\n    API\n---\n",
		"{\n\t\"openapi\": \"3.0.0\",\n\t\"info\": {\"title\": \"Café\\nAPI\"}\n}\n",
	} {
		crlf := strings.ReplaceAll(clean, "\n", "\r\n")
		little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
		for _, text := range []string{clean, crlf, "\ufeff" + clean, "\n\n" + clean, little, big} {
			if got := parse(t, text, nil).Title; got != "Café\nAPI" {
				t.Errorf("%q: got the title %q", text, got)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	doubling := func(format string) string {
		text := "a0: &a0 {}\n"
		for i := range 60 {
			text += fmt.Sprintf("a%d: &a%[1]d "+format+"\n", i+1, i)
		}
		return text
	}
	var sharedPaths strings.Builder
	for i := range 500 {
		fmt.Fprintf(&sharedPaths, `"/%d":{"$ref":"#/item"},`, i)
	}
	for i, c := range []struct{ text, want string }{
		{" \n", "is empty"},
		{"# nothing", "is empty"},
		{"\n<!doctype HTML><title>Docs</title>", "is an HTML page"},
		{`<?xml version="1.0"?><definitions/>`, "is XML"},
		{"\x1f\x8b\x08", "is compressed"},
		{"{\x00\"\x00", "UTF-16"},
		{"openapi: 3.0.0\ntitle: Caf\xe9", "not UTF-8 in line 2"},
		{"404 page not found", "is not OpenAPI"},
		{`[1]`, "is not OpenAPI"},
		{`{"asyncapi":"3.0.0"}`, "is AsyncAPI"},
		{`{"swaggerVersion":"1.2"}`, `swaggerVersion "1.2"`},
		{"openapi: 4.0.0", `openapi "4.0.0"`},
		{"{\"openapi\":\"3.0.0\",\n\"a\":1\n\"b\":2}", "not valid JSON in line 3"},
		{"{\n// note\n\"openapi\":\"3.0.0\"}", "line 2: JSON has no comments"},
		{`{"openapi":"3.0.0","paths":{`, "cut off"},
		{`{"openapi":"3.0.0"} {}`, "more follows"},
		{"openapi: 3.0.0\npaths: []", "paths: they are not an object"},
		{"a: b: c", "not valid JSON or YAML"},
		{"a:\n\tc: d", "line 2 has a tab"},
		{"a:\u00a0b\nc: d", "line 1 has a tab or a no-break space"},
		{"```yaml\na: b\n```", "code fence"},
		{`{"a":[1, ]}`, "no comma after the last"},
		{`{"a":1, }`, "no comma after the last"},
		{"a: b\n---\nc: d", "second YAML document"},
		{"a: {{b}}", "key in line 1"},
		{`{"a":` + strings.Repeat("[", 100_000), "nests more than 500"},
		{"a: " + strings.Repeat("[", 600) + strings.Repeat("]", 600), "nests more than 500"},
		{"a: &a [*a]", "alias in line 1 that holds itself"},
		{"a: &a {<<: *a}", "alias in line 1 that holds itself"},
		{doubling("[*a%[2]d, *a%[2]d]"), "YAML aliases"},
		{doubling("{<<: [*a%[2]d, *a%[2]d]}"), "YAML aliases"},
		{"a: [" + strings.Repeat(",", 10_000_001), "the limit for YAML"},
		{`{"openapi":"3.0.0","paths":{` + sharedPaths.String() + `"/":{}},"item":{"x":"` + strings.Repeat("x", 1<<20) + `"}}`, "repeat too much"},
	} {
		if _, err := spec.Parse(t.Context(), spec.Source{Data: []byte(c.text)}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%d, %.40q: got %v, want %s", i, c.text, err, c.want)
		}
	}
	if _, err := spec.Parse(t.Context(), spec.Source{Data: make([]byte, spec.MaxBytes+1)}); err == nil || !strings.Contains(err.Error(), "256 MiB") {
		t.Errorf("got %v for too large a document", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"openapi":"3.2.0","paths":{"/{a}":{"query":{"parameters":[{"name":"a","in":"path","schema":{"$ref":"d/o#/A"}}]}}}}`, `A: {$id: x, items: {$ref: '../o#/A'}}`)
	f.Add("swagger: '2.0'\npaths: {/a: {$ref: o}}", "post: &a {parameters: [{name: a, in: formData, type: array, default: 0x1}]}\nput: {<<: *a}")
	f.Add("openapi: 3.1.0\n$self: /s\npaths: {/a: {put: {requestBody: {content: {a/b: {itemSchema: {$ref: 's#/b'}}}}}}}\nb: {$ref: o}", `{"$ref":"#"}`)
	f.Fuzz(func(t *testing.T, text, other string) {
		doc, err := spec.Parse(t.Context(), spec.Source{Data: []byte(text), Open: func(_ context.Context, name string) ([]byte, error) {
			if !staysBelow(name) {
				t.Errorf("opened %q", name)
			}
			return []byte(other), nil
		}})
		if err != nil {
			return
		}
		for _, op := range doc.Operations {
			isTaken := map[string]bool{"": true, "body": true}
			for _, p := range op.Parameters {
				if isTaken[p.Argument] {
					t.Errorf("%s has the argument %q", outline(op), p.Argument)
				}
				isTaken[p.Argument] = true
			}
			for _, schema := range schemasOf(op) {
				if schema != nil && !jsontext.Value(schema).IsValid(rawjson.Options, jsontext.AllowDuplicateNames(true)) {
					t.Errorf("the schema %s is not JSON", schema)
				}
				doc.Resolve(rawjson.String(rawjson.Get(schema, "$ref")))
			}
		}
	})
}
