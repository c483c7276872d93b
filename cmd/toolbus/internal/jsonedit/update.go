package jsonedit

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// IsExtended reports whether a value has comments or trailing commas.
func IsExtended(value []byte) bool { return len(value) > 0 && !json.Valid(value) }

// Update is like [Set], but keeps the comments inside an object by changing only the members that differ.
// Earlier is a text that the member once had, or nil. Whatever returns to its value there is copied from there, with its comments.
func Update(doc []byte, path []string, value, earlier []byte) ([]byte, error) {
	old, err := text(doc, path)
	if err != nil {
		return nil, err
	}
	if sameValue(old, value) {
		return doc, nil
	}
	if sameValue(earlier, value) && (!IsExtended(old) || !isObject(old)) {
		return Set(doc, path, earlier)
	}
	plain, err := Standard(value)
	if err != nil {
		return nil, err
	}
	if !isObject(old) || !isObject(plain) {
		var line bytes.Buffer // A value on one line is indented like its neighbours.
		json.Compact(&line, plain)
		return Set(doc, path, line.Bytes())
	}
	for name, member := range rawjson.Members(plain) {
		was, _ := text(earlier, []string{string(name)}) // If it is no object, there is nothing to copy.
		if doc, err = Update(doc, append(slices.Clip(path), string(name)), member, was); err != nil {
			return nil, err
		}
	}
	old, _ = Standard(old) // It is part of a document that parsed.
	for name := range rawjson.Members(old) {
		if rawjson.Get(plain, string(name)) != nil {
			continue
		}
		if doc, _, err = Delete(doc, append(slices.Clip(path), string(name))); err != nil {
			return nil, err
		}
	}
	return doc, nil
}

// text returns the value of the member at path as it is written, or nil if there is none.
func text(doc []byte, path []string) ([]byte, error) {
	_, value, err := Delete(doc, path)
	return value, err
}

func isObject(value []byte) bool { return bytes.HasPrefix(value, []byte("{")) }

func sameValue(a, b []byte) bool {
	plainA, errA := Standard(a)
	plainB, errB := Standard(b)
	return a != nil && errA == nil && errB == nil && bytes.Equal(rawjson.Canonical(plainA), rawjson.Canonical(plainB))
}
