//go:build !unix

package stdio

import "io"

// directWrite returns nil: a write to a pipe may block here.
func directWrite(io.Writer) func([]byte) int { return nil }
