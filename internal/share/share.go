// Package share divides a limit among callers and servers, so that none can keep the others out, and logs the limits that are reached.
//
// The rule is the same for calls, sessions and stored bytes. Anyone may fill the limit, so a caller
// who is alone loses nothing. Past it lies a reserve of the same size, which is only for callers
// who hold no more than a share. All anonymous callers count as one.
package share

import (
	"context"
	"slices"

	"github.com/toolbus-mcp/toolbus/mcp"
)

// sharesInLimit is how many shares make up a limit.
const sharesInLimit = 16

// Of returns one share of a limit.
func Of(limit int) int { return max(limit/sharesInLimit, 1) }

// Fits reports whether a caller may hold so much of a total. Both figures include what it asks for.
func Fits(held, total, limit int) bool {
	excess := total - limit
	return excess <= 0 || excess <= limit && held <= Of(limit)
}

// Victim returns the index of the item that makes room in a full cache, whose items are given oldest first.
// That is the oldest of a caller who holds more than a share, or else the oldest of all.
func Victim[T any, K comparable](items []T, limit int, owner func(T) K) int {
	var held Tally[K]
	for _, item := range items {
		held.Add(owner(item), 1)
	}
	return max(slices.IndexFunc(items, func(item T) bool { return held[owner(item)] > Of(limit) }), 0)
}

// A Caller is a map key that is equal when [mcp.Caller.ID] is, and takes no allocation.
type Caller struct{ issuer, subject string }

// CallerFrom returns the key of the caller in ctx.
func CallerFrom(ctx context.Context) Caller {
	caller := mcp.CallerFrom(ctx)
	return Caller{caller.Issuer, caller.Subject}
}

// A Tally holds an amount for each key, and forgets a key whose amount is zero. The zero value is ready for use.
type Tally[K comparable] map[K]int

// Add changes the amount of a key by n, which may be negative.
func (t *Tally[K]) Add(key K, n int) {
	if *t == nil {
		*t = Tally[K]{}
	}
	if sum := (*t)[key] + n; sum == 0 {
		delete(*t, key)
	} else {
		(*t)[key] = sum
	}
}
