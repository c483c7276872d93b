// Package fileedit changes a file that belongs to the user, with backups, and previews the change.
package fileedit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/toolbus-mcp/toolbus/internal/files"
)

// Backups lie beside the file, are for its owner only, and have these endings.
const (
	FirstBackup = ".toolbus-first" // the file before the first edit; never replaced
	LastBackup  = ".toolbus-last"  // the file before the latest edit, from the second on
)

const maxSize = 256 << 20

// ErrChanged says that another program wrote the file between Open and Save.
var ErrChanged = errors.New("another program changed it meanwhile, so it was left alone; run the command again")

// A File is a file's content at one moment.
type File struct {
	Path    string
	Content []byte // its text, as [files.Text] reads it; edits start from this
	Raw     []byte // its bytes on disk
	Exists  bool

	// BackupPath, if set, takes the place of Path in the names of the backups.
	BackupPath string

	mode fs.FileMode
	info fs.FileInfo // nil if Open found no file
}

// Open reads the file at path. A missing file is empty, and Save makes it, for its owner only.
func Open(path string) (*File, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return &File{Path: path, mode: 0o600}, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxSize:
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxSize>>20)
	}
	raw, err := files.ReadAtomic(path)
	if err != nil {
		return nil, err
	}
	return &File{Path: path, Content: files.Text(raw), Raw: raw, Exists: true, mode: info.Mode().Perm(), info: info}, nil
}

// Encode returns the bytes that the file has once content is saved. What stands before
// the text stays, which keeps a byte order mark. Text in UTF-16 becomes UTF-8 if it changes.
func (f *File) Encode(content []byte) []byte {
	if bytes.Equal(content, f.Content) {
		return f.Raw
	}
	if mark, ok := bytes.CutSuffix(f.Raw, f.Content); ok && utf8.Valid(mark) {
		return slices.Concat(mark, content)
	}
	return content
}

// Save replaces the content atomically, keeping the file's mode, its owner and any link to it.
// It returns the path of the backup, or "" if there was no file or nothing to change.
func (f *File) Save(content []byte) (backup string, err error) {
	return f.SaveRaw(f.Encode(content))
}

// SaveRaw is like [File.Save], but writes exactly these bytes.
func (f *File) SaveRaw(raw []byte) (backup string, err error) {
	if bytes.Equal(raw, f.Raw) {
		return "", nil
	}
	if f.mode&0o200 == 0 {
		return "", fmt.Errorf("%s is read-only; make it writable, or edit it yourself", f.Path)
	}
	if target, err := os.Readlink(f.Path); err == nil && !f.Exists {
		return "", fmt.Errorf("%s links to %s, which is missing; make that file, or remove the link", f.Path, target)
	}
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o700); err != nil {
		return "", err
	}
	if f.Exists {
		if backup, err = f.backUp(); err != nil {
			return "", fmt.Errorf("%s was left alone, since no backup could be made: %w", f.Path, err)
		}
	}
	if err := f.checkUnchanged(); err != nil {
		return "", err
	}
	if err := f.write(f.Path, raw, f.mode); err != nil {
		return "", err
	}
	f.Content = files.Text(raw)
	f.Raw = raw
	f.Exists = true
	return backup, nil
}

func (f *File) backUp() (path string, err error) {
	stem := cmp.Or(f.BackupPath, f.Path)
	if err := os.MkdirAll(filepath.Dir(stem), 0o700); err != nil {
		return "", err
	}
	path = stem + FirstBackup
	if _, err := os.Lstat(path); err == nil {
		path = stem + LastBackup
	}
	return path, f.write(path, f.Raw, 0o600)
}

// write makes a file with f's owner, who could not read it if it became root's under sudo.
func (f *File) write(path string, data []byte, mode fs.FileMode) error {
	if err := files.WriteAtomic(path, data, mode); err != nil {
		return err
	}
	if f.info != nil {
		copyOwner(f.info, path)
	}
	return nil
}

// Remove deletes the file, with no backup, unless it has changed since it was read.
func (f *File) Remove() error {
	if err := f.checkUnchanged(); err != nil {
		return err
	}
	return os.Remove(f.Path)
}

func (f *File) checkUnchanged() error {
	now, err := Open(f.Path)
	if err == nil && (now.Exists != f.Exists || !bytes.Equal(now.Raw, f.Raw)) {
		return fmt.Errorf("%s: %w", f.Path, ErrChanged)
	}
	return err
}
