package validate_test

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/validate"
)

func TestRecursiveSchemasAreBounded(t *testing.T) {
	const (
		fork = `"$defs":{"a":{"anyOf":[{"type":"array","items":{"$ref":"#/$defs/a"}},{"type":"array","items":{"$ref":"#/$defs/a"}}]}}`
		twin = `"$defs":{"a":{"type":"array","$ref":"#/$defs/b","items":{"$ref":"#/$defs/a"}},"b":{"items":{"$ref":"#/$defs/a"}}}`
		tree = `{"anyOf":[{"type":"integer"},{"type":"array","items":{"$ref":"#"}}]}`
	)
	for _, tc := range []struct {
		name, schema string
		depth        int
		leaf, want   string
	}{
		{"alternatives that all fail", `{"$ref":"#/$defs/a",` + fork + `}`, 900, "1", "given up"},
		{"alternatives after an early mistake", `{"maxItems":0,"allOf":[{"$ref":"#/$defs/a"}],` + fork + `}`, 900, "1", "given up"},
		{"failures under not", `{"not":{"$ref":"#/$defs/a"},` + twin + `}`, 22, "1", "given up"},
		{"a deep value that fits", tree, 999, "1", "fits"},
		{"a deep mistake", tree, 100, "true", "mistakes"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			schema, err := validate.Compile([]byte(tc.schema))
			if err != nil {
				t.Fatal(err)
			}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			err = schema.Check([]byte(strings.Repeat("[", tc.depth) + tc.leaf + strings.Repeat("]", tc.depth)))
			runtime.ReadMemStats(&after)
			got := "fits"
			if _, ok := errors.AsType[validate.Mistakes](err); ok {
				got = "mistakes"
			} else if err != nil {
				got = err.Error()
			}
			if !strings.Contains(got, tc.want) {
				t.Errorf("got %q, want %q", got, tc.want)
			}
			if mib := (after.TotalAlloc - before.TotalAlloc) >> 20; mib > 200 {
				t.Errorf("the check allocated %d MiB", mib)
			}
		})
	}
}
