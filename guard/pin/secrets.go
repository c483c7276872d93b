package pin

import (
	"bytes"
	"slices"
	"sync"

	"github.com/toolbus-mcp/toolbus/guard/redact"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// redactions are what a Lock keeps out of its pins.
type redactions struct {
	mu     sync.Mutex
	hiders []func(json []byte) []byte
	former redact.Secrets
}

// Redact has hide take the secrets out of each definition before it is pinned, compared or reviewed, since
// a lock file is meant to be committed. What is served is not changed. A guard.Guard calls this for its own secrets.
func (l *Lock) Redact(hide func(json []byte) []byte) {
	l.redactions.mu.Lock()
	defer l.redactions.mu.Unlock()
	l.redactions.hiders = append(l.redactions.hiders, hide)
}

// AddFormerSecrets names values that no longer count as secrets. A pin that has [redacted] in their place still matches.
func (l *Lock) AddFormerSecrets(values ...string) { l.redactions.former.Add(values...) }

func (r *redactions) hide(json []byte) []byte {
	r.mu.Lock()
	hiders := r.hiders
	r.mu.Unlock()
	for _, hide := range hiders {
		json = hide(json)
	}
	return json
}

func (r *redactions) hideText(text string) string { return rawjson.String(r.hide(rawjson.Quote(text))) }

// withoutSecrets gives each definition the name and the canonical form that its pin has, or is to have.
func (s source) withoutSecrets(k kind, definitions []definition) []definition {
	r := &s.lock.redactions
	offered := make([][]byte, len(definitions))
	for i, d := range definitions {
		offered[i] = d.raw
	}
	hidden := r.hide(rawjson.Array(offered)) // As one value, since hidden member names are numbered through a whole list.
	former := slices.Collect(rawjson.Elements(r.former.JSON(hidden)))
	for i, form := range slices.Collect(rawjson.Elements(hidden)) {
		if !bytes.Equal(form, former[i]) {
			earlier := definitions[i].storedAs(k, former[i])
			if pinned, _ := s.lock.record(s.name).match(k, earlier.name, earlier.canonical, anyWording); bytes.Equal(pinned, earlier.canonical) {
				form = former[i]
			}
		}
		definitions[i] = definitions[i].storedAs(k, form)
	}
	return definitions
}

func (d definition) storedAs(k kind, form []byte) definition {
	if !bytes.Equal(form, d.raw) {
		d.name = rawjson.String(rawjson.Get(form, kinds[k].key))
		d.canonical = rawjson.Canonical(form)
	}
	return d
}

// offeredName is the name that clients use. It differs from d.name if it holds a secret.
func (d definition) offeredName(k kind) string {
	return rawjson.String(rawjson.Get(d.raw, kinds[k].key))
}

// servedAs returns a pin, to be served in the place of d. Where a secret was taken out of its name or
// a schema, no call could fit the pin, so those come from the server, without their wording.
// It returns nil if such a schema has changed, since that would show what is not approved.
func (d definition) servedAs(k kind, pinned []byte) []byte {
	if k == instructionsKind || bytes.Equal(d.canonical, rawjson.Canonical(d.raw)) {
		return pinned
	}
	served := mcp.Split(pinned).With(kinds[k].key, rawjson.Get(d.raw, kinds[k].key))
	for _, member := range []string{"inputSchema", "outputSchema"} {
		schema := rawjson.Get(d.raw, member)
		redacted := bareSchema(rawjson.Get(d.canonical, member))
		if !k.isTool() || schema == nil || bytes.Equal(bareSchema(rawjson.Canonical(schema)), redacted) {
			continue
		}
		if !bytes.Equal(redacted, bareSchema(served.Get(member))) {
			return nil
		}
		served = served.With(member, bareSchema(schema))
	}
	return served.JSON()
}
