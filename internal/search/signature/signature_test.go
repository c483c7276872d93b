package signature_test

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/toolbus-mcp/toolbus/internal/search/signature"
)

var signatures = map[string]string{
	`{"type":"object"}`: `{}`,
	`{"properties":{"b":{"enum":["x",1],"default":"x"},"a":{"type":"string","format":"date","description":"The\n day."}},"required":["a"]}`: `{a: string(date) /* The day. */, b?: "x"|1 = "x"}`,
	`{"properties":{"a":{"items":{"type":["string","null"]}},"n":{"type":"integer","minimum":1}}}`:                                          `{a?: (string|null)[], n?: integer(1..)}`,
	`{"properties":{"a":{"anyOf":[{"$ref":"#/$defs/p"},{"type":"null"}]}},"$defs":{"p":{"properties":{"x":{"const":1}}}}}`:                  `{a?: {x?: 1}|null}`,
	`{"type":"object","additionalProperties":{"type":"number"}}`:                                                                            `{[key]: number}`,
	`{"properties":{"a":{"$ref":"#"}}}`:     `{a?: {a?: {a?: {a?: {a?: {…}}}}}}`,
	`{"anyOf":[{"$ref":"#"},{"$ref":"#"}]}`: `…`,
}

func TestOf(t *testing.T) {
	for schema, want := range signatures {
		if got := signature.Of([]byte(schema), 300); got != want {
			t.Errorf("%s:\n got %.200s\nwant %s", schema, got, want)
		}
	}
}

func TestFits(t *testing.T) {
	const schema = `{"properties":{"n":{"type":"integer","maximum":5},"tags":{"items":{"enum":["a"]}}},"required":["n"]}`
	for arguments, want := range map[string]bool{
		`{"n":1.0,"tags":["a"]}`: true, `{}`: false, `{"n":"1"}`: false, `{"n":1.5}`: false, `{"n":6}`: false, `{"n":1,"tags":["b"]}`: false, `{"n":1,"tag":[]}`: false,
	} {
		if signature.Fits([]byte(schema), []byte(arguments)) != want {
			t.Errorf("%s: want %t", arguments, want)
		}
	}
}

func FuzzOf(f *testing.F) {
	for schema := range signatures {
		f.Add(schema)
	}
	f.Fuzz(func(t *testing.T, schema string) {
		if !json.Valid([]byte(schema)) || !utf8.ValidString(schema) {
			return
		}
		signature.Fits([]byte(schema), []byte(schema))
		if got := signature.Of([]byte(schema), 50); got == "" || len(got) > 6000 {
			t.Errorf("got %q", got)
		}
	})
}
