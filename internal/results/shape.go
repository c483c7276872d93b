package results

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode"

	"github.com/toolbus-mcp/toolbus/internal/safetext"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

const (
	maxShapeBytes = 1500
	maxShapeDepth = 6
	maxShapeKeys  = 100  // of one object
	maxShapeNodes = 5000 // in all
	maxKeyBytes   = 60
)

// Shape returns the keys, types and counts of a JSON value on one line of bounded length:
//
//	{items: array(120) of {id: number, tags?: array(0..3) of string}, next: string|null}
//
// The elements of an array are merged, and ? marks a key that only some have. An … stands for what is left out.
func Shape(json []byte) string {
	value := asJSON(json)
	if value == nil {
		return fmt.Sprintf("text of %d bytes", len(json))
	}
	return shapeOf(value)
}

func shapeOf(value []byte) string {
	var root shape
	spare := maxShapeNodes
	root.add(value, maxShapeDepth, &spare)
	var text string
	for _, detail := range []struct{ depth, keys int }{{maxShapeDepth, maxShapeKeys}, {4, 50}, {3, 50}, {2, 50}, {2, 12}, {1, 50}} {
		if text = root.describe(detail.depth, detail.keys); len(text) <= maxShapeBytes {
			break
		}
	}
	return clip(text, maxShapeBytes)
}

// A shape is what all the values at one place in a document have been.
type shape struct {
	values  int
	scalars string // each kind once, as rawjson.Kind has it

	objects  int
	keys     []string // in the order that they first came
	members  map[string]*shape
	mostKeys int
	isCut    bool // some keys are not in members

	arrays            int
	shortest, longest int
	elements          *shape
}

// add merges a value into s, down to a depth. Spare counts the shapes that may still be made for members.
func (s *shape) add(value []byte, depth int, spare *int) {
	s.values++
	switch kind := rawjson.Kind(value); kind {
	case '{':
		s.addObject(value, depth, spare)
	case '[':
		s.addArray(value, depth, spare)
	default:
		if kind == 'f' {
			kind = 't'
		}
		if strings.IndexByte(s.scalars, kind) < 0 {
			s.scalars += string(kind)
		}
	}
}

func (s *shape) addObject(object []byte, depth int, spare *int) {
	s.objects++
	count := 0
	for name, value := range rawjson.Members(object) {
		count++
		member := s.members[string(name)]
		if member == nil {
			if depth == 0 || *spare == 0 || len(s.keys) == maxShapeKeys {
				s.isCut = true
				continue
			}
			if s.members == nil {
				s.members = map[string]*shape{}
			}
			*spare--
			member = &shape{}
			s.members[string(name)] = member
			s.keys = append(s.keys, string(name))
		}
		member.add(value, depth-1, spare)
	}
	s.mostKeys = max(s.mostKeys, count)
}

func (s *shape) addArray(array []byte, depth int, spare *int) {
	count := 0
	for element := range rawjson.Elements(array) {
		count++
		if depth == 0 {
			continue
		}
		if s.elements == nil {
			s.elements = &shape{}
		}
		s.elements.add(element, depth-1, spare)
	}
	if s.arrays == 0 || count < s.shortest {
		s.shortest = count
	}
	s.longest = max(s.longest, count)
	s.arrays++
}

var scalarNames = map[rune]string{'"': "string", '0': "number", 't': "boolean", 'n': "null"}

// describe goes into objects down to a depth, and names so many keys of each.
func (s *shape) describe(depth, keys int) string {
	var choices []string
	for _, kind := range s.scalars {
		choices = append(choices, scalarNames[kind])
	}
	if s.objects > 0 {
		choices = append(choices, s.describeObject(depth, keys))
	}
	if s.arrays > 0 {
		text := fmt.Sprintf("array(%d)", s.longest)
		if s.shortest < s.longest {
			text = fmt.Sprintf("array(%d..%d)", s.shortest, s.longest)
		}
		if s.elements != nil {
			text += " of " + s.elements.describe(depth, keys)
		}
		choices = append(choices, text)
	}
	return strings.Join(choices, "|")
}

func (s *shape) describeObject(depth, keys int) string {
	if depth == 0 && s.mostKeys > 0 {
		return "{…}"
	}
	var fields []string
	for _, key := range s.keys[:min(keys, len(s.keys))] {
		member := s.members[key]
		label := spellKey(key)
		if member.values < s.objects {
			label += "?"
		}
		fields = append(fields, label+": "+member.describe(depth-1, keys))
	}
	if s.isCut || len(fields) < len(s.keys) {
		fields = append(fields, fmt.Sprintf("… of %d keys", max(s.mostKeys, len(s.keys))))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

// spellKey quotes a key unless it is one word.
func spellKey(key string) string {
	isOdd := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	if key = safetext.Clip(key, maxKeyBytes); key == "" || strings.ContainsFunc(key, isOdd) {
		return strconv.Quote(key)
	}
	return key
}

// children yields the members of an object, or the elements of an array without names.
func children(value []byte) iter.Seq2[[]byte, []byte] {
	if rawjson.Kind(value) == '{' {
		return rawjson.Members(value)
	}
	return func(yield func(name, child []byte) bool) {
		for element := range rawjson.Elements(value) {
			if !yield(nil, element) {
				return
			}
		}
	}
}
