package pin

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/catalog"
	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

const (
	maxApprovals  = catalog.MaxEntries        // of one server; the oldest makes room
	approvalsLife = 10 * 365 * 24 * time.Hour // A store needs some time; only their number limits them.
)

// An approvalsEntry is what has been approved for the callers of one server.
//
// It is definitions that are approved, not callers: most changes reach every caller, and some come
// by only weeks later. That shows nobody anything, since a caller gets only what the server offers it.
type approvalsEntry struct {
	Version int      `json:"version"`
	Digests []string `json:"digests"` // newest first
}

// approvalsPrefix starts the keys of a server's approvals. A store cannot change an entry in one step, so
// each approval writes a new entry with all that it has read, and then removes the entries that it read.
// There is more than one only after two approvals at once.
func approvalsPrefix(server string) string { return "caller-approvals/" + names.Digest(server) + "/" }

// readApprovals returns the digests in all of a server's entries, newest first, and the keys of those entries.
func (l *Lock) readApprovals(ctx context.Context, server string) (digests, keys []string, err error) {
	if keys, err = l.callers().Keys(ctx, approvalsPrefix(server)); err != nil {
		return nil, nil, err
	}
	for _, key := range slices.Backward(keys) {
		var stored approvalsEntry // One that has just been replaced is empty, and the next poll finds the new one.
		if err := l.readEntry(ctx, key, &stored); err != nil {
			return nil, nil, err
		}
		digests = append(digests, stored.Digests...)
	}
	return digests, keys, nil
}

// addApprovals stores digests ahead of those that a server has.
func (l *Lock) addApprovals(ctx context.Context, server string, added []string) error {
	stored, replaced, err := l.readApprovals(ctx, server)
	if err != nil {
		return err
	}
	next := approvalsEntry{Version: callersVersion}
	seen := map[string]bool{}
	for _, digest := range slices.Concat(added, stored) {
		if !seen[digest] && len(next.Digests) < maxApprovals {
			seen[digest] = true
			next.Digests = append(next.Digests, digest)
		}
	}
	key := fmt.Sprintf("%s%020d-%s", approvalsPrefix(server), time.Now().UnixNano(), rand.Text())
	if err := l.callers().Put(ctx, key, rawjson.MustMarshal(next), approvalsLife); err != nil {
		return err
	}
	for _, old := range replaced {
		l.callers().Take(ctx, old) // One that stays only repeats what the new one has.
	}
	return nil
}

func approvalDigest(k kind, canonical []byte) string {
	if k.isTool() { // One approval holds for both kinds of client.
		k = toolKind
	}
	return names.Digest(kinds[k].noun + string(canonical))
}

// approvals are the definitions that any caller of a server may have pinned.
type approvals struct {
	digests map[string]bool
	locked  *record // what the lock file holds from when the server's callers shared their pins
	stamp   string  // changes with digests
}

func (a approvals) cover(k kind, name string, canonical []byte) bool {
	isIt := func(pinned []byte) bool { return bytes.Equal(pinned, canonical) }
	return a.digests[approvalDigest(k, canonical)] || slices.ContainsFunc(a.locked.forms(k, name), isIt)
}

// approvals returns a server's. After an error they are only the lock file's.
func (l *Lock) approvals(ctx context.Context, server string) (approvals, error) {
	a := approvals{digests: map[string]bool{}, locked: l.record(server)}
	digests, _, err := l.readApprovals(ctx, server)
	if err != nil {
		l.approvalsSeen.LoadOrStore(server, "") // No stamp is empty, so the store's return is news.
		return a, err
	}
	for _, digest := range digests {
		a.digests[digest] = true
	}
	a.stamp = names.Digest(string(rawjson.MustMarshal(digests)))
	l.approvalsSeen.LoadOrStore(server, a.stamp)
	return a, nil
}

// PollCallers returns the servers with [Options.PerCaller] that have had an approval since
// this Lock went by their approvals. It reads those of each such server from [Lock.Callers].
func (l *Lock) PollCallers(ctx context.Context) (changedServers []string) {
	for key, seen := range l.approvalsSeen.Range {
		server := key.(string)
		if now, err := l.approvals(ctx, server); err == nil && now.stamp != seen { // A listing logs any failure.
			l.approvalsSeen.Store(server, now.stamp)
			changedServers = append(changedServers, server)
		}
	}
	slices.Sort(changedServers)
	return changedServers
}

// approveForCallers adds the definitions of some well-formed reviews to their servers' approvals.
// One that leaves the lock file is among them, so that nobody who is offered it loses it.
func (l *Lock) approveForCallers(reviews []*Review) error {
	added := map[string][]string{}
	for _, review := range reviews {
		for _, c := range review.Changes {
			k, _ := c.kind()
			definition := c.Offered
			if len(definition) == 0 {
				definition = c.Pinned
			}
			added[review.Server] = append(added[review.Server], approvalDigest(k, rawjson.Canonical(definition)))
		}
	}
	for _, server := range slices.Sorted(maps.Keys(added)) {
		if err := l.addApprovals(context.Background(), server, added[server]); err != nil {
			return err
		}
	}
	return nil
}
