package compat_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/compat"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// outcome says whether changes are compatible, break every call, or break only some.
func outcome(changes []compat.Change) string {
	switch {
	case len(changes) == 0:
		return "same"
	case slices.ContainsFunc(changes, compat.Change.BreaksEveryCall):
		return "breaks all"
	case compat.Breaks(changes):
		return "breaks some"
	}
	return "compatible"
}

const tool = `{"annotations":{"readOnlyHint":true,"category":"a"},"inputSchema":{"required":["id"],"properties":{
	"id":{"type":"integer","maximum":10,"description":"Old."},"mode":{"enum":["a","b"]},"dry":{"default":true},"tree":{"$ref":"#/$defs/T"},
	"not":{"not":{"enum":[1]}},"tags":{"items":{"type":"string"}}},"$defs":{"T":{"properties":{"next":{"$ref":"#/$defs/T"},"leaf":{"minLength":2}}}}},
	"outputSchema":{"additionalProperties":false,"required":["n"],"properties":{"n":{"type":"number"},"extra":{}}}}`

func edited(from, to string) []compat.Change {
	return compat.Tool(rawjson.Canonical([]byte(tool)), rawjson.Canonical([]byte(strings.ReplaceAll(tool, from, to))))
}

func TestTool(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{`Old.`, `New.`, "same"},
		{`["a","b"]`, `["b","a"]`, "same"},
		{`T"`, `Renamed"`, "same"},
		{`"mode"`, `"new":{"type":"string"},"mode"`, "compatible"},
		{`["a","b"]`, `["a","b","c"]`, "compatible"},
		{`"default":true`, `"default":false`, "compatible"},
		{`"integer"`, `"number"`, "compatible"},
		{`10`, `11`, "compatible"},
		{`["id"]`, `[]`, "compatible"},
		{`"minLength":2`, `"minLength":1`, "compatible"},
		{`{"type":"string"}`, `{"anyOf":[{"type":"null"},{"type":"string"}]}`, "compatible"},
		{`"category":"a"`, `"category":"b"`, "compatible"},
		{`{"type":"number"}`, `{"type":"integer"}`, "compatible"},
		{`,"extra":{}`, ``, "compatible"},
		{`"mode":{"enum":["a","b"]},`, ``, "breaks some"},
		{`["a","b"]`, `["a"]`, "breaks some"},
		{`"minLength":2`, `"minLength":3`, "breaks some"},
		{`[1]`, `[1,2]`, "breaks some"},
		{`"string"`, `"number"`, "breaks some"},
		{`"dry":{"default":true},`, ``, "breaks all"},
		{`10`, `9`, "breaks all"},
		{`"maximum"`, `"x-mcp-header":"Id","maximum"`, "breaks all"},
		{`["id"]`, `["id","mode"]`, "breaks all"},
		{`"readOnlyHint":true,`, ``, "breaks all"},
		{`"extra"`, `"other"`, "breaks all"},
		{`["n"]`, `[]`, "breaks all"},
		{`"outputSchema"`, `"x"`, "breaks all"},
	} {
		if changes := edited(c.from, c.to); outcome(changes) != c.want {
			t.Errorf("%s to %s: %s, want %s: %+v", c.from, c.to, outcome(changes), c.want, changes)
		}
	}
}

func TestAffects(t *testing.T) {
	lostValue := edited(`["a","b"]`, `["a"]`)[0]
	for arguments, want := range map[string]bool{`{}`: false, `{"mode":"a"}`: false, `{"mode":"b"}`: true, `{"Mode":"\u0062"}`: true} {
		if lostValue.Affects([]byte(arguments)) != want {
			t.Errorf("%s: want %t", arguments, want)
		}
	}
}

func TestPrompt(t *testing.T) {
	for added, want := range map[string]string{`{"name":"b"}`: "compatible", `{"name":"b","required":true}`: "breaks all"} {
		if got := outcome(compat.Prompt([]byte(`{"arguments":[{"name":"a"}]}`), []byte(`{"arguments":[{"name":"a"},`+added+`]}`))); got != want {
			t.Errorf("%s: %s, want %s", added, got, want)
		}
	}
}

func TestReferencesThatDoubleAtEachLevelEnd(t *testing.T) {
	doubling := func(leaf string) []byte {
		var defs string
		for i := range 28 {
			defs += fmt.Sprintf(`"d%d":{"properties":{"a":{"$ref":"#/$defs/d%d"},"b":{"$ref":"#/$defs/d%[2]d"}}},`, i, i+1)
		}
		return []byte(`{"inputSchema":{"$ref":"#/$defs/d0","$defs":{` + defs + `"d28":{"type":"` + leaf + `"}}}}`)
	}
	if !compat.Breaks(compat.Tool(doubling("string"), doubling("number"))) {
		t.Error("another type is not breaking")
	}
}

// FuzzTool wants any comparison to end, and a definition to be the same as itself.
func FuzzTool(f *testing.F) {
	f.Add(tool, `{"inputSchema":{"$ref":"#"}}`)
	f.Fuzz(func(t *testing.T, before, after string) {
		if !json.Valid([]byte(before)) || !json.Valid([]byte(after)) {
			return
		}
		old := rawjson.Canonical([]byte(before))
		compat.Tool(old, rawjson.Canonical([]byte(after)))
		if changes := compat.Tool(old, old); len(changes) > 0 {
			t.Errorf("it differs from itself: %+v", changes)
		}
	})
}

func TestASummarySaysWhatChangedFromOldToNew(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{`10`, `9`, `"maximum" was 10, and is now 9`},
		{`"maximum":10,`, ``, `"maximum" was 10, and is gone`},
		{`"maximum"`, `"minimum":1,"maximum"`, `"minimum" is now 1`},
		{`"default":true`, `"default":false`, `"default" was true, and is now false`},
		{`["id"]`, `["id","mode"]`, `now requires "mode"`},
		{`["id"]`, `[]`, `no longer requires "id"`},
		{`["a","b"]`, `["a"]`, `no longer accepts "b"`},
		{`["a","b"]`, `["a","b","` + strings.Repeat("é", 200) + `"]`, `now also accepts "` + strings.Repeat("é", 79) + "..."},
		{`{"type":"number"}`, `{"type":"string"}`, `"type" was "number", and is now "string"`},
		{`["n"]`, `[]`, `may now lack "n"`},
	} {
		if changes := edited(c.from, c.to); len(changes) != 1 || changes[0].Summary != c.want {
			t.Errorf("%s to %s: got %+v, want %s", c.from, c.to, changes, c.want)
		}
	}
}
