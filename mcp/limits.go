package mcp

import (
	"cmp"
	"time"
)

// Limits bound what a peer can make a transport hold. A zero field means its
// default, and the error for passing a limit names the field.
//
// Over HTTP, one caller can fill Calls or Subscriptions but cannot keep others out: past
// the limit each other [Caller] still gets a sixteenth of it, up to twice the limit in all.
// Sessions are shared likewise. On any transport, so are Calls among the servers behind a gateway.
//
// Large messages also share one budget of bytes for the whole process, with a share
// for each Caller. It follows the process's memory limit, such as GOMEMLIMIT.
type Limits struct {
	MessageBytes  int           // size of one message; 32 MiB
	Depth         int           // nesting of objects and arrays in one message; 1,000
	Calls         int           // requests in flight, subscriptions aside; 4,096
	Subscriptions int           // open subscriptions; 20,000
	Sessions      int           // HTTP sessions of legacy clients; 20,000
	SessionIdle   time.Duration // how long such a session lasts unused; 1 hour
	CallTime      time.Duration // how long a legacy HTTP call runs, since in a session a disconnect does not end it; 1 hour
}

// OrDefaults returns l with the default in place of each zero field.
func (l Limits) OrDefaults() Limits {
	return Limits{
		MessageBytes:  cmp.Or(l.MessageBytes, 32<<20),
		Depth:         cmp.Or(l.Depth, 1000),
		Calls:         cmp.Or(l.Calls, 4096),
		Subscriptions: cmp.Or(l.Subscriptions, 20_000),
		Sessions:      cmp.Or(l.Sessions, 20_000),
		SessionIdle:   cmp.Or(l.SessionIdle, time.Hour),
		CallTime:      cmp.Or(l.CallTime, time.Hour),
	}
}
