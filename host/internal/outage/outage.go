// Package outage marks the failures of a model's API that nothing in the request can have caused.
package outage

// An Error is such a failure: no connection, a bad key, no credit, a rate limit or an overload.
type Error struct{ error }

// Mark returns err as an [Error].
func Mark(err error) error { return Error{err} }
