package pin

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// maxAlternatives bounds the further forms of one name. The oldest makes room.
const maxAlternatives = 64

// Approve pins exactly the changes of some reviews, whatever the servers offer by now. It writes the lock
// file once, and after an error that has not changed. What is for callers is stored first, server by server.
//
// It takes effect at once, and the next [Lock.Reload] or [Lock.PollCallers] names the servers.
func (l *Lock) Approve(reviews ...*Review) error {
	var forCallers, forFile []*Review
	for _, review := range reviews {
		var removals []Change
		for _, c := range review.Changes {
			if _, ok := c.kind(); !ok {
				return fmt.Errorf("the change to the %.20s %.200q is malformed; approve one that Review returned", c.Kind, c.Name)
			}
			if len(c.Offered) == 0 {
				removals = append(removals, c)
			}
		}
		if !review.PerCaller {
			forFile = append(forFile, review)
			continue
		}
		forCallers = append(forCallers, review)
		if removals != nil {
			forFile = append(forFile, &Review{Server: review.Server, Changes: removals})
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.approveForCallers(forCallers); err != nil || forFile == nil {
		return err
	}
	stored, err := l.storage.update(func(stored records) records {
		approved := records{}
		for _, review := range forFile {
			before := l.withUnsavedParts(review.Server, cmp.Or(stored[review.Server], l.record(review.Server)))
			approved[review.Server] = cmp.Or(approved[review.Server], before).after(review.Changes)
		}
		return stored.with(approved)
	})
	if err != nil {
		return err
	}
	for _, review := range forFile {
		delete(l.unsavedParts, review.Server)
	}
	l.adopt(stored, nil)
	return nil
}

// after returns the record that well-formed changes make of r, which may be nil.
func (r *record) after(changes []Change) *record {
	p := newPins()
	if r != nil {
		for k, old := range r.pins().definitions {
			maps.Copy(p.definitions[k], old)
			maps.Copy(p.alternatives[k], r.pins().alternatives[k])
			maps.Copy(p.late[k], r.pins().late[k])
		}
	}
	for _, c := range changes {
		p.apply(c)
	}
	maps.DeleteFunc(p.definitions[appToolKind], func(name string, tool []byte) bool {
		return bytes.Equal(tool, p.definitions[toolKind][name]) && p.alternatives[appToolKind][name] == nil
	})
	return p.record()
}

func (p pins) apply(c Change) {
	k, _ := c.kind()
	if len(c.Offered) == 0 {
		delete(p.definitions[k], c.Name)
		delete(p.alternatives[k], c.Name)
		return
	}
	offered := rawjson.Canonical(c.Offered)
	if common := p.definitions[toolKind][c.Name]; k == appToolKind && p.definitions[k][c.Name] == nil && common != nil {
		p.definitions[k][c.Name] = common
	}
	pinned := p.definitions[k][c.Name]
	rewords := func(form []byte) bool { return c.Difference == Reworded && bytes.Equal(form, c.Pinned) }
	isAlternative := c.Late && pinned != nil && !rewords(pinned) || slices.ContainsFunc(p.alternatives[k][c.Name], rewords)
	if isAlternative {
		others := slices.DeleteFunc(slices.Clone(p.alternatives[k][c.Name]), func(form []byte) bool {
			return rewords(form) || bytes.Equal(form, offered)
		})
		p.alternatives[k][c.Name] = append(others[max(0, len(others)+1-maxAlternatives):], offered)
		return
	}
	if compare(k, pinned, offered).altersContract() { // They were forms of the definition that this one replaces.
		delete(p.alternatives[k], c.Name)
	}
	p.definitions[k][c.Name] = offered
	if c.Late {
		p.late[k][c.Name] = true
	}
}

// kind also checks that the change would leave the lock file whole, since anyone can make a Change.
func (c Change) kind() (_ kind, ok bool) {
	for k := range instructionsKind + 1 {
		offered := jsontext.Value(c.Offered)
		fits := k != instructionsKind && offered.Kind() == '{' || k == instructionsKind && offered.Kind() == '"' && (c.Name == "" || c.Name == appInstructions)
		if c.Kind == kinds[k].noun && (len(offered) == 0 || fits && offered.IsValid(rawjson.Options)) {
			return k, true
		}
	}
	return 0, false
}
