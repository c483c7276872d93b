package hosts

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// recordVersion 2 added the wrapped entries. A record of version 1 is one that has none.
const recordVersion = 2

// A record is what installs did to one file of a host.
type record struct {
	Version int            `json:"version"`
	File    string         `json:"file"`
	Project string         `json:"project,omitempty"` // the folder, if the entries are a project's
	Created bool           `json:"created"`
	Added   []string       `json:"added"`
	Taken   []takenEntry   `json:"taken"`
	Wrapped []wrappedEntry `json:"wrapped"`
	Denied  []string       `json:"denied"` // the tools that install put on the merged entry's deny list
	Edits   []splice       `json:"edits"`

	path string
}

// A takenEntry is one that install took out of the file.
type takenEntry struct {
	Name   string `json:"name"`
	Server string `json:"server,omitempty"` // its name in the config; version 1 lacks it
	Text   string `json:"text"`
}

// A wrappedEntry is one that install changed in place.
type wrappedEntry struct {
	Name    string          `json:"name"`
	Server  string          `json:"server"`
	Text    string          `json:"text"`    // as it was
	Written json.RawMessage `json:"written"` // as install left it, to tell later changes by
}

func (r *record) clone() *record {
	c := *r
	c.Added = slices.Clone(r.Added)
	c.Taken = slices.Clone(r.Taken)
	c.Wrapped = slices.Clone(r.Wrapped)
	c.Edits = slices.Clone(r.Edits)
	return &c
}

// including returns a record that can undo the file both as r and as an earlier record left it.
func (r *record) including(earlier *record) *record {
	c := r.clone()
	c.Added = appendMissing(c.Added, earlier.Added, func(name string) string { return name })
	c.Taken = appendMissing(c.Taken, earlier.Taken, func(t takenEntry) string { return t.Name + t.Text })
	c.Wrapped = appendMissing(c.Wrapped, earlier.Wrapped, func(w wrappedEntry) string { return w.Name + " " + w.Server })
	return c
}

func appendMissing[T any](list, more []T, key func(T) string) []T {
	for _, item := range more {
		if !slices.ContainsFunc(list, func(other T) bool { return key(other) == key(item) }) {
			list = append(list, item)
		}
	}
	return list
}

// originalOf returns what a wrapped entry was. Its server tells more surely than its name, which the user may have changed.
func (r *record) originalOf(e entry) (_ wrappedEntry, ok bool) {
	for _, matches := range []func(wrappedEntry) bool{
		func(w wrappedEntry) bool { return w.Server == e.proxied() && w.Name == e.name },
		func(w wrappedEntry) bool { return w.Server == e.proxied() },
		func(w wrappedEntry) bool { return w.Name == e.name },
	} {
		for _, w := range slices.Backward(r.Wrapped) {
			if matches(w) {
				return w, true
			}
		}
	}
	return wrappedEntry{}, false
}

func loadRecord(h *Host, file string) (*record, error) {
	sum := sha256.Sum256([]byte(file))
	path, err := files.HomePath(filepath.Join("installs", fmt.Sprintf("%s-%x.json", h.Name, sum[:4])))
	if err != nil {
		return nil, err
	}
	r := &record{Version: recordVersion, File: file, path: path}
	data, err := files.ReadAtomic(path)
	switch {
	case os.IsNotExist(err):
	case err != nil:
		return nil, err
	case rawjson.Unmarshal(data, r) != nil:
		return nil, fmt.Errorf("%s, which holds the entries taken out of %s, is damaged; mend it or move it away", path, h.Name)
	case r.Version > recordVersion:
		return nil, fmt.Errorf("%s is from a newer Toolbus; use that one", path)
	}
	r.Version = recordVersion
	return r, nil
}

// recordedProjects returns the projects whose entries are wrapped in a host.
func recordedProjects(h *Host) (folders []string) {
	dir, err := files.HomePath("installs")
	if err != nil {
		return nil
	}
	found, _ := os.ReadDir(dir)
	for _, file := range found {
		if name := file.Name(); strings.HasPrefix(name, h.Name+"-") && filepath.Ext(name) == ".json" {
			if folder := rawjson.String(rawjson.Get(readSettings(filepath.Join(dir, name)), "project")); folder != "" {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}

func (r *record) save() error {
	if len(r.Added)+len(r.Taken)+len(r.Wrapped) == 0 {
		if err := os.Remove(r.path); !os.IsNotExist(err) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(r.path), 0o700); err != nil {
		return err
	}
	return files.WriteAtomic(r.path, rawjson.MustMarshal(r), 0o600)
}

// A splice is the stretch of a file that an edit changed.
type splice struct {
	Before []byte `json:"before"`
	After  []byte `json:"after"`
}

// spliceOf takes in just enough of the surroundings that After is found only once.
func spliceOf(before, after []byte) splice {
	head, tail, shorter := 0, 0, min(len(before), len(after))
	for head < shorter && before[head] == after[head] {
		head++
	}
	for head+tail < shorter && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	for step := 1; head+tail > 0 && !occursOnce(after, after[head:len(after)-tail]); step *= 2 {
		head, tail = max(head-step, 0), max(tail-step, 0)
	}
	return splice{before[head : len(before)-tail], after[head : len(after)-tail]}
}

// undo returns doc as it is if the stretch has changed since.
func (s splice) undo(doc []byte) []byte {
	if !occursOnce(doc, s.After) {
		return doc
	}
	return bytes.Replace(doc, s.After, s.Before, 1)
}

func occursOnce(doc, part []byte) bool {
	first := bytes.Index(doc, part)
	return first >= 0 && first == bytes.LastIndex(doc, part)
}
