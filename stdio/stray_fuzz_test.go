package stdio

import (
	"encoding/json"
	"testing"
)

// However a valid object is cut off, no part of it counts as an object of its own.
func FuzzLastObject(f *testing.F) {
	f.Add(`"a":[{"b":"{"},{ "c":"{\"d\":\\"}],"{ ":{"e":1}`, uint(60))
	f.Fuzz(func(t *testing.T, members string, length uint) {
		object := []byte(`{"first":1,` + members + `}`)
		cut := object[:min(max(length, 2), uint(len(object)))]
		if start := lastObject(cut); start != 0 && json.Valid(object) {
			t.Errorf("found an object at %d in %s", start, cut)
		}
	})
}
