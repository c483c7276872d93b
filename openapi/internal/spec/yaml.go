package spec

import (
	"errors"
	"fmt"

	"github.com/toolbus-mcp/toolbus/internal/yamljson"
)

// yamlToJSON converts a document, and gives its faults the cures that OpenAPI has.
func yamlToJSON(data []byte, maxBytes int) ([]byte, error) {
	json, err := yamljson.Convert(data, maxBytes, maxDepth)
	switch {
	case errors.Is(err, yamljson.ErrAliases):
		return nil, fmt.Errorf("%w; use $ref in their place", err)
	case errors.Is(err, yamljson.ErrAliasLoop):
		return nil, fmt.Errorf("%w; use $ref in its place", err)
	case errors.Is(err, yamljson.ErrTooLarge):
		return nil, errTooLarge
	case errors.Is(err, yamljson.ErrTooDeep):
		return nil, errTooDeep
	}
	return json, err
}
