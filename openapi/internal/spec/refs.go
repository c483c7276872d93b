package spec

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"path"
	"strings"
	"sync"

	"github.com/toolbus-mcp/toolbus/internal/jsonref"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A fileSet is a document and the files that it refers to. In all of them, references count from the document.
type fileSet struct {
	root *file

	mu     sync.Mutex // guards others, and every file's index
	others map[string]*file
}

// resolve follows one reference. It calls load, unless that is nil, for a file that it has not met.
func (s *fileSet) resolve(ref string, load func(path string) *file) (jsonref.Target, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	location, fragment, _ := strings.Cut(ref, "#")
	if location == "" {
		return found(ref, s.root.find(ref))
	}
	name, err := localPath(location)
	if err != nil {
		return jsonref.Target{}, fmt.Errorf("the reference %.200q %w", withoutSecrets(location), err)
	}
	f := s.others[name]
	if f == nil && load != nil {
		f = load(name)
		s.others[name] = f
	}
	if f == nil {
		return found(ref, jsonref.Target{})
	} else if f.err != nil {
		return jsonref.Target{}, fmt.Errorf("the file %.200q %w", name, f.err)
	} else if fragment == "" {
		return jsonref.Target{Value: f.json, Name: strings.TrimSuffix(path.Base(name), path.Ext(name))}, nil
	}
	return found(ref, f.find("#"+fragment))
}

var errDangling = errors.New("leads nowhere")

func found(ref string, target jsonref.Target) (jsonref.Target, error) {
	if target.Value == nil {
		return target, fmt.Errorf("the reference %.200q %w", ref, errDangling)
	}
	return target, nil
}

// localPath returns the file that the part of a reference before the "#" names, if it is below the document's folder.
func localPath(location string) (string, error) {
	name := unescaped(location)
	if isAbsolute(name) {
		return "", errors.New("is a URL or an absolute path; put the file beside the document, and refer to it by a relative path")
	}
	name = path.Clean(strings.ReplaceAll(name, `\`, "/"))
	if name == ".." || strings.HasPrefix(name, "../") {
		return "", errors.New("leaves the document's folder; move the file into that folder, or bundle the document")
	}
	if name == "." || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' }) {
		return "", errors.New("is no file name")
	}
	return name, nil
}

// unescaped undoes percent escapes. A "%" that starts none stands for itself.
func unescaped(location string) string {
	if plain, err := url.PathUnescape(location); err == nil {
		return plain
	}
	return location
}

// isAbsolute reports whether a location has a scheme, a host, a drive or a root, on any system.
func isAbsolute(location string) bool {
	return strings.HasPrefix(location, "/") || strings.HasPrefix(location, `\`) || strings.Contains(location, ":")
}

// withoutSecrets drops the user and the query of a URL.
func withoutSecrets(location string) string {
	location, _, _ = strings.Cut(location, "?")
	if scheme, rest, ok := strings.Cut(location, "//"); ok {
		return scheme + "//" + rest[strings.LastIndexByte(rest, '@')+1:]
	}
	return location
}

// refStrings yields the bounds of each JSON string that is the value of a $ref, in valid JSON.
// It searches for the name, which is many times quicker than a walk.
func refStrings(data []byte) iter.Seq2[int, int] {
	const name, space = `$ref"`, " \t\r\n"
	return func(yield func(start, end int) bool) {
		for at := 0; ; {
			i := bytes.Index(data[at:], []byte(name))
			if i < 0 {
				return
			}
			before := data[:at+i]
			at += i + len(name)
			if !bytes.HasSuffix(before, []byte(`"`)) || bytes.HasSuffix(before, []byte(`\"`)) {
				continue
			}
			rest, isName := bytes.CutPrefix(bytes.TrimLeft(data[at:], space), []byte(":"))
			if rest = bytes.TrimLeft(rest, space); !isName || rawjson.Kind(rest) != '"' {
				continue
			}
			start := len(data) - len(rest)
			if at = rawjson.StringEnd(data, start); !yield(start, at) {
				return
			}
		}
	}
}

// replaceRefs rewrites each reference in valid JSON, unless the result would pass maxBytes.
func replaceRefs(data []byte, maxBytes int, replacement func(quoted []byte) string) (rewritten []byte, fits bool) {
	rewritten = make([]byte, 0, len(data))
	copied := 0
	for start, end := range refStrings(data) {
		rewritten = append(rewritten, data[copied:start]...)
		rewritten = rawjson.AppendQuote(rewritten, replacement(data[start:end]))
		if copied = end; len(rewritten) > maxBytes {
			return nil, false
		}
	}
	return append(rewritten, data[copied:]...), true
}

// rebase rewrites the references in the file at name, so that they count from the document.
func rebase(data []byte, name string, maxBytes int) (rewritten []byte, fits bool) {
	self := (&url.URL{Path: name}).EscapedPath()
	folder, _ := path.Split(self)
	return replaceRefs(data, maxBytes, func(quoted []byte) string {
		ref := rawjson.String(quoted)
		location, _, _ := strings.Cut(ref, "#")
		if location == "" {
			return self + ref
		} else if isAbsolute(unescaped(location)) {
			return ref
		}
		return path.Clean(folder+location) + ref[len(location):]
	})
}
