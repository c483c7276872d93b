package hosts

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/toolbus-mcp/toolbus/cmd/toolbus/internal/fileedit"
)

// An Edit is a change to one file of a host. Nothing is written before Apply.
type Edit struct {
	Path   string
	Report []string // what Apply does, and what the user should know

	// The configured servers that the host starts after an install: by wrapped entries,
	// by entries that install added for one server, and by the merged entry.
	Wrapped, Unwrapped, Merged []string

	host     *Host
	file     *fileedit.File
	env      Env
	project  string  // the folder whose file it is, or "" for a user-level one
	content  []byte  // the text after the edit
	original []byte  // if not nil, the bytes from before the install, which are saved in place of content
	record   *record // after the edit
	earlier  *record // before it
	undoing  bool
	public   []string // values that are no secret

	wasWrapped map[string]string // by entry, the server that it ran before restore unwrapped it
}

// edits plans the same change to each of the host's user-level files, or to its entries for a project.
func (h *Host) edits(env Env, project string, plan func(*Edit) error) (edits []*Edit, err error) {
	if project == "" {
		for _, path := range h.Files(env) {
			edits = append(edits, &Edit{Path: path, host: h, env: env})
		}
		if edits == nil {
			return nil, fmt.Errorf("there is no home folder to find %s in; set HOME", h.Name)
		}
	} else if edits = h.projectEdits(env, project); edits == nil {
		return nil, fmt.Errorf("%s has no servers of its own for the project %s; run the command in the project's top folder, or without --project", h.Name, project)
	}
	for _, e := range edits {
		if err := e.open(); err != nil {
			return nil, err
		}
		if err := plan(e); err != nil {
			return nil, errLeftAlone(e.Path, err)
		}
	}
	return edits, nil
}

func errLeftAlone(path string, err error) error {
	return fmt.Errorf("%s: %w; the file was left alone", path, err)
}

// open reads the file and its record.
func (e *Edit) open() (err error) {
	if e.file, err = fileedit.Open(e.Path); err != nil {
		return err
	}
	e.content = e.file.Content
	if _, err := e.entries(); err != nil {
		return fmt.Errorf("%w; the file was left alone", err)
	}
	place := e.Path
	if e.project != "" && !e.isShared() {
		place += "#" + e.project
	}
	if e.earlier, err = loadRecord(e.host, place); err != nil {
		return err
	}
	e.record = e.earlier.clone()
	if e.isShared() { // A project may ignore the file for its secrets, but would commit a copy under another name.
		e.file.BackupPath = strings.TrimSuffix(e.record.path, ".json")
	}
	return nil
}

// Changes reports whether Apply would write the host's file.
func (e *Edit) Changes() bool { return !bytes.Equal(e.raw(), e.file.Raw) }

// raw returns the bytes that Apply writes.
func (e *Edit) raw() []byte {
	if e.original != nil {
		return e.original
	}
	return e.file.Encode(e.content)
}

// Diff shows the change, without the values that may be secret.
func (e *Edit) Diff() string { return e.file.Diff(e.content, e.public...) }

// Apply makes the change, and returns the path of the backup, if it made one.
// Wherever it is cut short, each entry is still in the file or in the record.
func (e *Edit) Apply() (backup string, err error) {
	changes := e.Changes()
	if !e.undoing && changes {
		if err := e.record.including(e.earlier).save(); err != nil {
			return "", err
		}
	}
	if e.undoing && e.record.Created && len(e.content) == 0 && e.file.Exists {
		err = e.file.Remove()
	} else {
		backup, err = e.file.SaveRaw(e.raw())
	}
	if err == nil && (e.undoing || changes) {
		err = e.record.save()
	}
	return backup, err
}

func (e *Edit) say(format string, args ...any) {
	e.Report = append(e.Report, fmt.Sprintf(format, args...))
}
