package mcp

import (
	"io"
	"log/slog"
)

// A Conn is a server at the other end of a transport. It connects on first
// use, finds the server's revision by itself, and connects again when the
// connection is lost. Close ends its calls and releases what it holds.
type Conn interface {
	Handler
	io.Closer
}

// DialOptions are the settings that every kind of [Conn] takes. The zero value is the default.
type DialOptions struct {
	// Protocol fixes the revision to one of [Versions].
	Protocol string

	// Answer takes the questions that a legacy server asks outside any call. If nil, they are refused.
	Answer AnswerFunc

	// Limits bound the server's messages, by MessageBytes and Depth.
	Limits Limits

	// Lifetime says when the server's processes or sessions are stopped.
	Lifetime Lifetime

	// Logger takes what has no caller to go to, such as stray output. Nil means [slog.Default].
	Logger *slog.Logger

	// Trace sees each message as it is sent or received. It may be called concurrently, and must not keep message.
	Trace func(sent bool, message []byte)
}
