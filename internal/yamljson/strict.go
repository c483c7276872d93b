package yamljson

import (
	"fmt"
	"math"

	"go.yaml.in/yaml/v4"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
)

var (
	disputedSpace = lazy.Regexp(`[\r\x{85}\x{2028}\x{2029}\x{feff}]`)
	noJSONNumber  = lazy.Regexp(`^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
	leadingZeros  = lazy.Regexp(`^([-+]?)0+(\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)$`)
)

// ConvertStrict is for YAML that other programs must read to the same JSON. It keeps to the core schema of
// version 1.2, where 007 is a number, and refuses what parsers disagree on. Lines must end in a line feed alone.
func ConvertStrict(data []byte, maxDepth int) ([]byte, error) {
	if at := disputedSpace().FindIndex(data); at != nil {
		return nil, fmt.Errorf("has the invisible character %+q in line %d; remove it", data[at[0]:at[1]], lineAt(data, at[0]))
	}
	root, err := parseYAML(data)
	if err != nil {
		return nil, err
	}
	if err := makeStrict(root, maxDepth); err != nil {
		return nil, err
	}
	c := converter{limit: math.MaxInt, maxDepth: maxDepth} // With no aliases, it cannot grow much.
	err = c.value(root, 0)
	return c.json, err
}

func makeStrict(node *yaml.Node, depthLeft int) error {
	switch plain := node.Kind == yaml.ScalarNode && node.Style == 0; {
	case depthLeft < 0:
		return ErrTooDeep
	case node.Kind == yaml.AliasNode || node.Style&yaml.TaggedStyle != 0 || plain && node.Value == "<<":
		return fmt.Errorf("has a YAML alias, tag or merge in line %d; write the value out, in quotes if * or ! starts it", node.Line)
	case plain && noJSONNumber().MatchString(node.Value):
		return fmt.Errorf("has %s in line %d, which JSON has no number for; put it in quotes", node.Value, node.Line)
	case plain:
		node.Value = leadingZeros().ReplaceAllString(node.Value, "$1$2")
	}
	keys := map[string]bool{}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 && child.Kind == yaml.ScalarNode {
			if keys[child.Value] {
				return fmt.Errorf("has %.100q a second time in line %d; remove one", child.Value, child.Line)
			}
			keys[child.Value] = true
			if child.Value != "<<" {
				continue // A key is text, whatever it looks like.
			}
		}
		if err := makeStrict(child, depthLeft-1); err != nil {
			return err
		}
	}
	return nil
}
