package gemini

import (
	"context"
	"errors"

	"github.com/toolbus-mcp/toolbus/host"
)

// Generate implements [host.Model].
func (m *Model) Generate(context.Context, *host.Request, func(host.Delta)) (*host.Reply, error) {
	return nil, errors.ErrUnsupported
}
