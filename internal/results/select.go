package results

import (
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// follow returns all that a path selects in a text: compact JSON, or the text of a single string.
func follow(text, path string) Excerpt {
	steps, err := parsePath(path)
	if err != nil {
		return Excerpt{Note: err.Error(), IsError: true}
	}
	root := asJSON([]byte(text))
	if root == nil {
		return Excerpt{Note: "this result is not JSON, so it has no paths; read it with an offset or a search", IsError: true}
	}
	s := selection{steps: steps}
	s.walk(root, 0)
	if s.count == 0 && s.misses > 0 {
		return Excerpt{
			Text:    shapeOf(s.deadEnd),
			Note:    fmt.Sprintf("step %d of the path finds nothing; this is the shape of the value that it was applied to", s.deadStep+1),
			IsError: true,
		}
	}
	note := "The path selects one value."
	if s.isList {
		s.found = slices.Concat([]byte("["), s.found, []byte("]"))
		note = fmt.Sprintf("The path selects a list of %d.", s.count)
	}
	if s.misses > 0 {
		note += fmt.Sprintf(" It leaves out %d in which it finds nothing.", s.misses)
	}
	if rawjson.Kind(s.found) == '"' {
		return Excerpt{Text: rawjson.String(s.found), Note: "The path selects a string, which is shown without quotes."}
	}
	compact := jsontext.Value(s.found)
	compact.Compact() // If it fails, the value stays as it was.
	return Excerpt{Text: string(compact), Note: note}
}

// A selection gathers the values at the end of a path. No two overlap, so it is never much larger than the document.
type selection struct {
	steps  []step
	found  []byte // with commas between them
	count  int
	isList bool // a step may have led to many

	misses   int
	deadEnd  []byte // the value at which the path came furthest and then found nothing
	deadStep int
}

// walk applies the steps from the i-th on to a value.
func (s *selection) walk(value []byte, i int) {
	if i == len(s.steps) {
		if s.count > 0 {
			s.found = append(s.found, ',')
		}
		s.found = append(s.found, value...)
		s.count++
		return
	}
	if rawjson.Kind(value) == '"' { // Many servers put JSON inside a string.
		if inner := asJSON([]byte(rawjson.String(value))); isContainer(inner) {
			value = inner
		}
	}
	if isContainer(value) && s.apply(value, i) {
		return
	}
	if s.misses == 0 || i > s.deadStep {
		s.deadEnd = value
		s.deadStep = i
	}
	s.misses++
}

// apply walks on from what the i-th step finds in an object or an array, and reports whether the step fits it.
func (s *selection) apply(value []byte, i int) bool {
	switch step := s.steps[i]; {
	case step.kind == childStep:
		child := childOf(value, step.name)
		if child != nil {
			s.walk(child, i+1)
		}
		return child != nil
	case step.kind == descendStep:
		s.isList = true
		return s.descend(value, i)
	case step.kind == everyStep:
		s.isList = true
		for _, child := range children(value) {
			s.walk(child, i+1)
		}
		return true
	case step.kind == sliceStep && value[0] == '[':
		from := position(value, step.from)
		to := position(value, step.to)
		s.isList = true
		for index, element := range numbered(value) {
			if from <= index && index < to {
				s.walk(element, i+1)
			}
		}
		return true
	case step.kind == pickStep && value[0] == '[':
		return s.pickElements(value, i)
	case step.kind == pickStep:
		return s.pickMembers(value, i)
	}
	return false
}

// numbered yields the elements of an array with their indexes.
func numbered(array []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		index := 0
		for element := range rawjson.Elements(array) {
			if !yield(index, element) {
				return
			}
			index++
		}
	}
}

// pickElements walks on from the elements that the i-th step names, once each and in the step's order.
func (s *selection) pickElements(array []byte, i int) bool {
	size := length(array)
	var order []int
	picked := map[int][]byte{}
	for _, name := range s.steps[i].names {
		index, err := strconv.Atoi(name)
		if index < 0 {
			index += size
		}
		if err != nil || index < 0 || index >= size {
			return false
		}
		if _, isPicked := picked[index]; !isPicked {
			picked[index] = nil
			order = append(order, index)
		}
	}
	for index, element := range numbered(array) {
		if _, isPicked := picked[index]; isPicked {
			picked[index] = element
		}
	}
	s.isList = true
	for _, index := range order {
		s.walk(picked[index], i+1)
	}
	return true
}

func (s *selection) pickMembers(object []byte, i int) bool {
	picked := []byte("{")
	for name, value := range rawjson.Members(object) {
		if slices.Contains(s.steps[i].names, string(name)) {
			picked = append(rawjson.AppendQuoteBytes(picked, name), ':')
			picked = append(append(picked, value...), ',')
		}
	}
	if len(picked) == 1 {
		return false
	}
	picked[len(picked)-1] = '}'
	s.walk(picked, i+1)
	return true
}

// descend walks on from each member, at any depth, that has the i-th step's name. It does not look inside those for more.
func (s *selection) descend(value []byte, i int) (isFound bool) {
	for name, child := range children(value) {
		if value[0] == '{' && string(name) == s.steps[i].name {
			s.walk(child, i+1)
			isFound = true
		} else if isContainer(child) && s.descend(child, i) {
			isFound = true
		}
	}
	return isFound
}

// childOf returns a member of an object, an element or the length of an array, or nil.
func childOf(value []byte, name string) []byte {
	if value[0] == '{' {
		return rawjson.Get(value, name)
	}
	if name == "length" {
		return strconv.AppendInt(nil, int64(length(value)), 10)
	}
	index, err := strconv.Atoi(name)
	if err != nil {
		return nil
	}
	index = position(value, index)
	for element := range rawjson.Elements(value) {
		if index == 0 {
			return element
		}
		index--
	}
	return nil
}

// position turns an index that counts from the end of an array into one from its start.
func position(array []byte, index int) int {
	if index < 0 {
		return index + length(array)
	}
	return index
}

func length(array []byte) (n int) {
	for range rawjson.Elements(array) {
		n++
	}
	return n
}
