package gateway

import (
	"context"
	"fmt"

	"github.com/toolbus-mcp/toolbus/internal/results"
)

// ReadResult is the tool that pages, searches or takes a path into a result that was too large to show.
const ReadResult = results.ToolName

// LoadResult returns the whole text of a stored result. It is for a [Tool]'s Call, with the context
// that Call got or an [mcp.Detach] of it. Its error is meant for the model.
func LoadResult(ctx context.Context, handle string) (string, error) {
	if scope, _ := scopeFrom(ctx); scope.Results != nil {
		if text, ok := scope.Results(handle); ok {
			return text, nil
		}
	}
	return "", fmt.Errorf("no result has the handle %.40q", handle)
}
