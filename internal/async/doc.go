// Package async has the tools for concurrent work: a mailbox for a slow reader, cheap timers,
// the tasks whose outcome a client awaits, a wait for a call that cannot be cancelled, and work that is shared among processors.
package async
