package spec

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/jsonref"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A file is the document, or one that it refers to, as valid JSON.
type file struct {
	json  []byte
	index *jsonref.Document
	err   error // why it could not be read
}

func (f *file) member(name string) []byte { return f.index.Child(f.json, name) }

// newFile reads JSON or YAML. Its errors continue a sentence that starts with the file's name.
func newFile(saved []byte, maxBytes int) (*file, error) {
	if len(saved) > maxBytes {
		return nil, errTooLarge
	}
	data := bytes.TrimSpace(files.Text(saved))
	s := rawjson.Scan(data, maxDepth)
	s.Value()
	if s.End() > rawjson.RepeatedName {
		return nil, errors.New("is not valid JSON")
	}
	return &file{json: data, index: jsonref.New(data)}, nil
}

var errTooLarge = fmt.Errorf("is over the limit of %d MB for a document with all its files; split the API", MaxBytes>>20)
