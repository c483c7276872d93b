package guard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/access"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// An Extent is how much a person's yes to a question about flow covers.
type Extent string

// The three extents. None of them lifts a rule.
const (
	Once       Extent = "once"    // this call
	ForSession Extent = "session" // its destinations, until the caller's flow state ends
	Always     Extent = "always"  // its destinations, until [Guard.ForgetDestination]
)

// ForScript is an answer while a script waits, also to a rule's question. It covers the script's later calls of that
// tool where the same rule asks, or where flow asks about the same destinations, whichever the question was about.
const ForScript Extent = "script"

// ErrOnlyOnce means that a call cannot be approved to a greater [Extent] than [Once].
var ErrOnlyOnce = errors.New("this call can be approved only once")

// An AllowedDestination is one that a person has allowed a caller [Always].
type AllowedDestination struct {
	Destination string    `json:"destination"`
	Issuer      string    `json:"issuer,omitzero"`
	Caller      string    `json:"caller,omitzero"` // its subject
	Time        time.Time `json:"time"`
}

func (d AllowedDestination) caller() mcp.Caller {
	return mcp.Caller{Issuer: d.Issuer, Subject: d.Caller}
}

func destinationKey(caller mcp.Caller, destination string) string {
	return destinationKeys + keyPart(caller.ID(), destination)
}

// withoutAllowed returns r without the destinations that the caller is always allowed.
func (g *Guard) withoutAllowed(ctx context.Context, caller mcp.Caller, r reach) (reach, error) {
	left := reach{unknown: r.unknown}
	for _, destination := range r.destinations {
		found, err := g.load(ctx, destinationKey(caller, destination), &AllowedDestination{})
		if err != nil {
			return left, err
		}
		if !found {
			left.add(destination, true)
		}
	}
	return left, nil
}

// allow remembers a person's yes to some destinations of a caller whose flow state is at flowKey.
func (g *Guard) allow(ctx context.Context, extent Extent, caller mcp.Caller, flowKey string, destinations []string) error {
	switch extent {
	case ForSession:
		return g.allowForSession(ctx, caller, flowKey, destinations)
	case Always:
		for _, destination := range destinations {
			allowed := AllowedDestination{destination, caller.Issuer, caller.Subject, time.Now()}
			if err := g.save(ctx, destinationKey(caller, destination), allowed, forever); err != nil {
				return err
			}
		}
	}
	return nil
}

// AllowedDestinations returns what people have allowed [Always], sorted by destination.
func (g *Guard) AllowedDestinations(ctx context.Context) ([]AllowedDestination, error) {
	keys, err := g.config.State.Keys(ctx, destinationKeys)
	if err != nil {
		return nil, err
	}
	var all []AllowedDestination
	for _, key := range keys {
		var allowed AllowedDestination
		if found, err := g.load(ctx, key, &allowed); err != nil {
			return nil, err
		} else if found {
			all = append(all, allowed)
		}
	}
	slices.SortFunc(all, func(a, b AllowedDestination) int {
		return cmp.Or(cmp.Compare(a.Destination, b.Destination), cmp.Compare(a.Caller, b.Caller))
	})
	return all, nil
}

// ForgetDestination takes back an answer of [Always], and reports whether there was one.
// Caller is a pattern as in a [Rule], so "" means everyone.
func (g *Guard) ForgetDestination(ctx context.Context, destination, caller string) (found bool, err error) {
	all, err := g.AllowedDestinations(ctx)
	for _, allowed := range all {
		if allowed.Destination != destination || !access.MatchesCaller(allowed.caller(), caller, "", "") {
			continue
		}
		if _, err := g.spend(ctx, destinationKey(allowed.caller(), destination)); err != nil {
			return found, fmt.Errorf("forgetting %s: %w", destination, err)
		}
		found = true
	}
	return found, err
}
