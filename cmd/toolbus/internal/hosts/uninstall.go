package hosts

import (
	"os"
	"slices"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/jsonedit"
	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// PlanUninstall returns the edits that take out what install added, and give the host its own entries back.
// They are for the user-level files, or for a project's if its folder is given.
func (h *Host) PlanUninstall(env Env, project string) ([]*Edit, error) {
	return h.edits(env, project, func(e *Edit) error {
		e.undoing = true
		if err := e.removeAdded(); err != nil {
			return err
		}
		restored, err := e.restore()
		if err != nil {
			return err
		}
		for _, name := range restored {
			e.say("put back %s", name)
		}
		if err := e.reportLeftovers(); err != nil {
			return err
		}
		// The bytes from before the install are better still, if they mean the same.
		original := e.file.Raw
		for _, edit := range slices.Backward(e.record.Edits) {
			original = edit.undo(original)
		}
		// A file that install made goes away, but not once the user has put a link in its place.
		if _, err := os.Readlink(e.Path); err == nil && len(original) == 0 {
			original = e.file.Raw
		}
		if text := files.Text(original); h.meanTheSame(text, e.content) {
			e.content = text
			e.original = original
		}
		e.record.Added = nil
		e.record.Edits = nil
		if e.Report == nil {
			e.say("Toolbus is not registered")
		}
		return nil
	})
}

func (e *Edit) removeAdded() error {
	entries, err := e.entries()
	if err != nil {
		return err
	}
	for _, found := range entries {
		// Without a record, an entry is known by how install writes it.
		looksAdded := found.self && !found.inherits() && (found.name == gatewayName || slices.Contains(found.spec.Args, "--config"))
		if e.wrote(found) || len(e.record.Added)+len(e.record.Wrapped) == 0 && looksAdded {
			if _, err := e.remove(found.name); err != nil {
				return err
			}
			e.say("took out %s", found.name)
		}
	}
	return nil
}

// restore gives the host its own entries back, and returns their names.
// Those whose names have been given to others stay in the record.
func (e *Edit) restore() (restored []string, err error) {
	if restored, err = e.unwrap(); err != nil {
		return nil, err
	}
	var kept []takenEntry
	for _, taken := range e.record.Taken {
		value, err := e.parse(taken.Name, []byte(taken.Text))
		if err != nil {
			return nil, err
		}
		switch now := e.value(taken.Name); {
		case now == nil:
			if err := e.set(taken.Name, []byte(taken.Text)); err != nil {
				return nil, err
			}
			restored = append(restored, taken.Name)
		case !sameJSON(now, value):
			kept = append(kept, taken)
		}
	}
	e.record.Taken = kept
	return restored, nil
}

// reportLeftovers tells of the entries that could not be restored.
func (e *Edit) reportLeftovers() error {
	for _, taken := range e.record.Taken {
		e.say("did not put back %s, since another entry has its name; it stays in %s until you rename that one and uninstall again", taken.Name, e.record.path)
	}
	for _, w := range e.record.Wrapped {
		e.say("did not put back %s, since it is commented out; uncomment it and uninstall again", w.Name)
	}
	entries, err := e.entries()
	for _, found := range entries {
		if found.inherits() {
			e.say("left %s wrapped, since there is no record of what it was; copy its command or URL from the server %s in the config", found.name, found.proxied())
		}
	}
	return err
}

// meanTheSame counts an empty list of servers as none.
func (h *Host) meanTheSame(a, b []byte) bool {
	meaning := func(doc []byte) []byte {
		plain, err := h.format.plain(doc)
		if servers := rawjson.Get(plain, h.section); err == nil && (rawjson.IsNull(servers) || sameJSON(servers, []byte("{}"))) {
			plain, _, _ = jsonedit.Delete(plain, []string{h.section})
		}
		return plain
	}
	first := meaning(a)
	return first != nil && sameJSON(first, meaning(b))
}
