package mcp

import "time"

// A Lifetime says when a [Conn] stops a process or ends a session. The next request starts another.
// With the zero value, each lasts until the Conn is closed or needs the room.
//
// A server is in use while it has a request, an unanswered question, a running task or a subscription to a resource.
// A subscription to changes of its lists is no use. That stays open while the server is stopped, and gets
// a notice for each list when the server runs again.
type Lifetime struct {
	// Idle is how long a server may go unused. Listing it does not start this time anew. Zero means for ever.
	Idle time.Duration

	// ListedIdle is a shorter Idle for a server that has only been listed. It does not
	// apply to one whose lists have been seen to change by themselves. Zero means Idle.
	ListedIdle time.Duration

	// Revoked, if not nil, returns a channel that is closed once a caller has lost access.
	// That caller's own processes and sessions then end, even if they are in use.
	Revoked func(Caller) <-chan struct{}

	// AnnounceRestarts adds a last block of text to a caller's first tool result
	// after a restart, if that caller had called the server before.
	AnnounceRestarts bool
}
