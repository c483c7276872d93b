package spec

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbus-mcp/toolbus/internal/files"
	"github.com/toolbus-mcp/toolbus/internal/jsonref"
	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// Like all errors of this file, these continue a sentence that starts with a file's name.
var (
	errTooLarge = fmt.Errorf("is over the limit of %d MiB for a document with all its files; split the API", MaxBytes>>20)
	errTooDeep  = fmt.Errorf("nests more than %d levels deep; use $ref for the inner parts", maxDepth)
)

// startsAsJSON matches JSON, with or without comments, and not YAML's {name: value}.
var startsAsJSON = lazy.Regexp(`^\s*(\{\s*["}/]|/[/*])`)

// readFile reads JSON or YAML. The name is its path from the document's folder, or "" for the document.
func readFile(name string, saved []byte, maxBytes int) (*file, error) {
	data, err := toJSON(saved, maxBytes)
	if err != nil {
		return nil, err
	}
	f, err := newFile(data)
	if err != nil {
		return nil, err
	}
	data, ok := withoutIDs(f.json, maxBytes)
	if ok && name != "" {
		data, ok = rebase(data, name, maxBytes)
	}
	if !ok {
		return nil, errTooLarge
	} else if bytes.Equal(data, f.json) {
		return f, nil
	}
	return newFile(data)
}

// toJSON returns a file as JSON that is yet to be validated.
func toJSON(saved []byte, maxBytes int) ([]byte, error) {
	if len(saved) > maxBytes {
		return nil, errTooLarge
	}
	data := saved
	if !startsAsJSON().Match(saved) { // Text makes a copy, which would double the memory that a large document takes.
		data = files.Text(saved)
	}
	if err := checkKind(data); err != nil {
		return nil, err
	}
	if startsAsJSON().Match(data) {
		return data, nil
	}
	return yamlToJSON(data, maxBytes)
}

// checkKind says what a file is, if it plainly is neither JSON nor YAML.
func checkKind(data []byte) error {
	start := bytes.TrimSpace(data)
	head := strings.ToLower(string(start[:min(len(start), 1024)]))
	switch {
	case head == "":
		return errors.New("is empty")
	case head[0] == '<' && (strings.Contains(head, "html") || strings.Contains(head, "<body")):
		return errors.New("is an HTML page, not JSON or YAML; use the address of the raw file, which often ends in openapi.json or swagger.json")
	case head[0] == '<' && !strings.HasPrefix(head, "<<"):
		return errors.New("is XML, not JSON or YAML")
	case bytes.HasPrefix(data, []byte("\x1f\x8b")), bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return errors.New("is compressed; unpack it first")
	case strings.HasPrefix(head, "```"):
		return errors.New("starts with a Markdown code fence; remove the lines with ```")
	case strings.HasPrefix(head, "%pdf"):
		return errors.New("is a PDF, not JSON or YAML")
	case files.IsText(data):
		return nil
	case bytes.IndexByte(data, 0) >= 0:
		return errors.New("is binary, or UTF-16 with no byte order mark; it must be JSON or YAML, saved as UTF-8")
	}
	line := 1
	for text := range bytes.Lines(data) {
		if !utf8.Valid(text) {
			break
		}
		line++
	}
	return fmt.Errorf("is not UTF-8 in line %d; save it as UTF-8", line)
}

// A file is the document, or one that it refers to, as valid JSON.
type file struct {
	json []byte
	err  error // why it could not be read

	// The pass that validates the file keeps what is needed most, so that nothing has to read all of it again.
	top        object                    // but for paths and components, if those are objects
	paths      object                    // the members of paths
	components object                    // the members of components that are not among commonComponents
	named      map[string]jsonref.Target // by references such as #/components/schemas/Pet

	index *jsonref.Document // for all other references
}

var commonComponents = map[string]bool{"schemas": true, "parameters": true, "responses": true, "requestBodies": true}

// newFile validates JSON. Of two members with one name, the last counts.
func newFile(data []byte) (*file, error) {
	f := &file{json: bytes.TrimSpace(data), named: map[string]jsonref.Target{}}
	f.index = jsonref.New(f.json)
	s := rawjson.Scan(f.json, maxDepth)
	for name := range s.Members() {
		switch isObject := s.Peek() == '{'; {
		case isObject && name == "paths":
			for path := range s.Members() {
				f.paths = append(f.paths, member{[]byte(path), s.Value()})
			}
		case isObject && name == "components":
			f.scanComponents(&s)
		case name == "definitions" || name == "parameters" || name == "responses":
			f.scanNamed(&s, "#/"+name+"/")
		default:
			f.top = append(f.top, member{[]byte(name), s.Value()})
		}
	}
	switch s.End() {
	case rawjson.TooDeep:
		return nil, errTooDeep
	case rawjson.Malformed:
		return nil, syntaxError(data)
	}
	return f, nil
}

func (f *file) scanComponents(s *rawjson.Scanner) {
	for kind := range s.Members() {
		if commonComponents[kind] {
			f.scanNamed(s, "#/components/"+kind+"/")
		} else {
			f.components = append(f.components, member{[]byte(kind), s.Value()})
		}
	}
}

func (f *file) scanNamed(s *rawjson.Scanner, prefix string) {
	for name := range s.Members() {
		value := s.Value()
		if !strings.Contains(name, "%") { // In a reference, that starts an escape.
			f.named[prefix+jsonref.Escape(name)] = jsonref.Target{Value: value, Name: name}
		}
	}
}

// find follows a reference that starts with "#".
func (f *file) find(ref string) jsonref.Target {
	if target, ok := f.named[ref]; ok {
		return target
	}
	return f.index.Resolve(ref, nil)
}

// syntaxError says where JSON is malformed.
func syntaxError(data []byte) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), rawjson.Options, jsontext.AllowDuplicateNames(true))
	_, err := decoder.ReadValue()
	offset, cause := int(decoder.InputOffset()), "more follows its end"
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, cause = min(int(syntax.ByteOffset), len(data)), syntax.Err.Error()
	}
	if rest := bytes.TrimSpace(data[offset:]); len(rest) == 0 {
		cause = "it ends too early, as if it was cut off"
	} else if rest[0] == '/' || rest[0] == '#' {
		cause = "JSON has no comments, so remove them"
	} else if isTrailingComma(data, offset) {
		cause = "JSON allows no comma after the last item"
	}
	return fmt.Errorf("is not valid JSON in line %d: %s", lineAt(data, offset), cause)
}

func lineAt(data []byte, offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }

// isTrailingComma reports whether offset is at a comma that a closing bracket follows, or at that bracket.
func isTrailingComma(data []byte, offset int) bool {
	rest, hasComma := bytes.CutPrefix(data[offset:], []byte(","))
	hasComma = hasComma || bytes.HasSuffix(bytes.TrimSpace(data[:offset]), []byte(","))
	return hasComma && (rawjson.Kind(rest) == '}' || rawjson.Kind(rest) == ']')
}
