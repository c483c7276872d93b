package server_test

import (
	"go/token"
	"strings"
	"testing"
	"text/scanner"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/mcptest"
	"github.com/toolbus-mcp/toolbus/server"
	"github.com/toolbus-mcp/toolbus/validate"
)

type quad[T any] struct {
	A, B, C, D *T
}

type quad4[T any] = quad[quad[quad[quad[T]]]]

func TestSchemasDoNotGrowExponentially(t *testing.T) {
	type deep = quad4[quad4[quad4[quad4[headcount]]]] // 4^16 leaves
	listed := collect(t, client.New(serve(t, server.Config{}, tool("t", mirror[deep]))).Tools(t.Context()))[0]
	if in, out := len(listed.InputSchema), len(listed.OutputSchema); in > 16<<10 || out > 16<<10 {
		t.Errorf("the schemas take %d and %d bytes", in, out)
	}
}

func TestSmallSchemasStayInline(t *testing.T) {
	s := serve(t, server.Config{}, tool("small", mirror[quad[quad[entry]]]), tool("medium", mirror[quad[quad[quad[entry]]]]))
	tools := collect(t, client.New(s).Tools(t.Context()))
	for _, schema := range [][]byte{tools[0].InputSchema, tools[0].OutputSchema, tools[1].InputSchema} {
		if strings.Contains(string(schema), "$ref") {
			t.Errorf("not inline: %s", schema)
		}
	}
	wantText(t, string(tools[1].OutputSchema), `"#/$defs/quad_entry"`)
}

func TestSharedTypes(t *testing.T) {
	type tree struct {
		Go   quad[token.Position]
		Text quad[scanner.Position]
		Deep quad4[entry]
		Kids []tree
	}
	value := tree{Kids: []tree{{Go: quad[token.Position]{A: &token.Position{Line: 7}}}}}
	mcptest.Run(t, serve(t, server.Config{}, tool("t", returns([]tree{value}, nil))), func(t *testing.T, conn mcp.Handler) {
		c := client.New(conn)
		output := collect(t, c.Tools(t.Context()))[0].OutputSchema
		wantText(t, string(output), `/$defs/token_Position"`, `/$defs/scanner_Position"`, `/$defs/tree"`)
		schema, err := validate.Compile(output)
		if err != nil {
			t.Fatal(err)
		}
		res, err := c.CallTool(t.Context(), "t", nil)
		if err != nil {
			t.Fatal(err)
		}
		if err := schema.Check(res.StructuredContent); err != nil {
			t.Error(err)
		}
		wrong := strings.Replace(string(res.StructuredContent), `"Line":7`, `"Line":"7"`, 1)
		if schema.Check([]byte(wrong)) == nil {
			t.Errorf("the schema allows %s", wrong)
		}
	})
}
