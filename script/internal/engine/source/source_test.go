package source_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/script/internal/engine/source"
)

// Any text gives a program or an Error, and any place in a program can be looked up.
func FuzzCompile(f *testing.F) {
	for _, code := range []string{
		"", "```ts\nexport default 1\n```", "async function () {}", "'é'; 9007199254740993", "}{", "a\u2028 export b", "export\tdefault function main() {}",
		"a && // b\n-9007199254740993", "import type {\nA} from 'a'", "declare namespace a {\n}", "using a = b\nconst c = 1",
		"function main() { main(0x20000000000001) }",
	} {
		f.Add(code)
	}
	f.Fuzz(func(t *testing.T, code string) {
		program, err := source.Compile(code)
		if fault, ok := errors.AsType[*source.Error](err); ok {
			source.Excerpt(code, fault.Position)
			return
		}
		if err != nil || !strings.Contains(program.JavaScript, source.Function) {
			t.Fatalf("got %+v, %v", program, err)
		}
		source.Excerpt(code, program.Origin(source.Position{Line: 2, Column: 9}))
	})
}
