//go:build !linux || !(amd64 || arm64)

package interpreter

import "github.com/toolbus-mcp/toolbus/script/internal/engine/frame"

// confine does nothing here. The script still has no function that reaches the system.
func confine(frame.Limits) {}
