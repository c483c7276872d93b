// Package apidoc keeps a copy of a fetched OpenAPI document, with the files that it refers to, for when its URL is down.
package apidoc

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/names"
)

// format is the comment of a stored copy, which is a ZIP archive.
const format = "toolbus documents 1"

// A Copy is one version of a document and its files. The zero value is empty. It is safe for concurrent use.
type Copy struct {
	mu    sync.Mutex
	files map[string][]byte // by the digest of their URL, which may hold a key
}

// Add keeps the file at a URL. Data must not change.
func (c *Copy) Add(url string, data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.files == nil {
		c.files = map[string][]byte{}
	}
	c.files[names.Digest(url)] = data
}

// Fetch returns the file that was at a URL.
func (c *Copy) Fetch(_ context.Context, url string) ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	data, ok := c.files[names.Digest(url)]
	if !ok {
		return nil, errors.New("it could not be fetched when the document was cached")
	}
	return data, nil
}

// Save replaces the copy at path, whole or not at all.
func (c *Copy) Save(path string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(c.files)) {
		file, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		if err != nil {
			return err
		}
		if _, err := file.Write(c.files[name]); err != nil {
			return err
		}
	}
	if err := errors.Join(w.SetComment(format), w.Close(), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	return files.WriteAtomic(path, archive.Bytes(), 0o600)
}

// Read returns the copy at path. One that is damaged, or of another version, is an error.
func Read(path string) (*Copy, error) {
	data, err := files.ReadAtomic(path)
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	isCompressed := func(f *zip.File) bool { return f.Method != zip.Store }
	if archive.Comment != format || slices.ContainsFunc(archive.File, isCompressed) {
		return nil, fmt.Errorf("%s is not in the format %q", path, format)
	}
	c := &Copy{files: map[string][]byte{}}
	for _, f := range archive.File {
		content, err := f.Open()
		if err != nil {
			return nil, err
		}
		if c.files[f.Name], err = io.ReadAll(content); err != nil {
			return nil, err
		}
	}
	os.Chtimes(path, time.Time{}, time.Now()) // A copy that looks unused is cleaned up. At worst, it is fetched again.
	return c, nil
}
