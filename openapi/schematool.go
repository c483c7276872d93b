package openapi

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/mcp"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
	"github.com/toolbus-mcp/toolbus/server"
)

// A schemaTool gives what had to be cut from the definitions of other tools.
type schemaTool struct {
	name     string
	tools    map[string]*tool
	isNeeded bool
}

type schemaArguments struct {
	Tool string `json:"tool" doc:"The name of a tool of this API."`
	Path string `json:"path,omitzero" doc:"The part to show, as property names joined by dots, such as body.spec.template. Leave it out for all the arguments."`
}

// newSchemaTool takes a name that no operation has.
func newSchemaTool(toolNames map[*spec.Operation]string) *schemaTool {
	taken := slices.Collect(maps.Values(toolNames))
	name := "get_input_schema"
	for n := 2; slices.Contains(taken, name); n++ {
		name = fmt.Sprintf("get_input_schema_%d", n)
	}
	return &schemaTool{name: name, tools: map[string]*tool{}}
}

func (s *schemaTool) add(t *tool) {
	s.tools[t.definition.Name] = t
	s.isNeeded = s.isNeeded || t.isCut
}

func (s *schemaTool) feature() server.Feature {
	return server.Tool(s.name, s.call).
		Describe("Returns what was left out of a tool's shortened definition: the JSON Schema of one part of its arguments. For more depth, give a longer path.").
		ReadOnly().
		OpenWorld(false)
}

func (s *schemaTool) call(_ context.Context, in schemaArguments) ([]mcp.Content, error) {
	t, ok := s.tools[in.Tool]
	if !ok {
		return nil, s.unknownTool(in.Tool)
	}
	schema, err := t.api.schemas.Whole(t.inputs, in.Path)
	if err != nil {
		return nil, err
	}
	content := []mcp.Content{mcp.Text(string(schema))}
	whole := describe(t.op)
	if listed, _ := clipQuoted(whole, maxDescriptionBytes); in.Path == "" && listed != whole {
		content = append(content, mcp.Text(whole))
	}
	return content, nil
}

func (s *schemaTool) unknownTool(name string) error {
	if meant, ok := names.Closest(name, slices.Sorted(maps.Keys(s.tools))); ok {
		return fmt.Errorf("this API has no tool %.200q; did you mean %q?", name, meant)
	}
	return fmt.Errorf("this API has no tool %.200q; give the name that the tool's description has", name)
}
