package input

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/schema"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

// A check counts the bytes that it reads, since alternatives within alternatives multiply.
const (
	baseWork     = 64 << 20
	workPerByte  = 512
	workPerValue = 64

	maxValueDepth = 1000
)

var errTooCostly = errors.New("the arguments were not sent: they nest too deeply among the schema's alternatives to be checked; send a simpler value")

// Check checks arguments against op's uncut schema, and returns them with the usual small mistakes of models mended.
// The result is an object, and may alias arguments. If they do not fit, the error is a schema.Mistakes.
func (s *Schemas) Check(op *spec.Operation, arguments []byte) (mended []byte, err error) {
	if rawjson.IsNull(arguments) {
		arguments = []byte("{}")
	}
	if err := rawjson.Check(arguments); err != nil {
		return nil, fmt.Errorf("the arguments are not valid JSON: %w", err)
	}
	if rawjson.Depth(arguments) > maxValueDepth {
		return nil, fmt.Errorf("the arguments nest deeper than the limit of %d", maxValueDepth)
	}
	root, ok := s.arguments.Load(op)
	if !ok {
		root, _ = s.arguments.LoadOrStore(op, s.argumentsOf(op))
	}
	c := checker{Schemas: s, work: baseWork + workPerByte*int64(len(arguments))}
	c.isUpdate = op.Method == http.MethodPatch || op.Method == http.MethodPut
	mended = c.value(root.(*shape), bytes.TrimSpace(arguments), setting{isRoot: true})
	switch {
	case c.work < 0:
		return nil, errTooCostly
	case len(c.mistakes) > 0:
		return nil, c.report()
	}
	return mended, nil
}

// A checker has the state of one check.
type checker struct {
	*Schemas
	path     []step
	mistakes []mistake
	work     int64 // what is left
	isUpdate bool  // A null in the body asks to clear a field, so it must not be dropped.
}

// A setting is what the check of a value takes over from the values and schemas around it.
type setting struct {
	use       use
	isRoot    bool
	isExact   bool   // nothing may be mended
	isDecoded bool   // the value came out of a string
	outer     *union // the schemas of which this one is an alternative
}

// inner returns the setting for a member or an item.
func (in setting) inner() setting {
	return setting{use: in.use, isExact: in.isExact, isDecoded: in.isDecoded}
}

// value checks a value, and returns it mended.
func (c *checker) value(sh *shape, value []byte, in setting) []byte {
	if c.work -= int64(len(value)) + workPerValue; c.work < 0 {
		return value
	}
	in.use = cmp.Or(in.use, sh.use)
	if sh.isForbidden {
		c.fail("is not allowed")
		return value
	}
	if likely := sh.likelyTypes(); likely != 0 && likely&typeOf(value) == 0 {
		if converted := convert(value, likely, &in); converted != nil {
			value = converted
		} else if sh.types != 0 {
			c.mismatch(sh, value)
			return value
		}
	}
	before := len(c.mistakes)
	switch rawjson.Kind(value) {
	case '{':
		value = c.object(sh, value, in)
	case '[':
		value = c.array(sh, value, in)
	}
	if sh.enum != nil && !sh.allows(value) {
		c.mismatch(sh, value)
	} else if sh.rules != nil && !c.isFull() {
		for _, problem := range sh.rules.problems(value, in.use) {
			c.fail(problem)
		}
	}
	for _, alternatives := range sh.unions {
		if len(c.mistakes) == before {
			value = c.union(&union{sh, alternatives, in.outer}, value, in)
		}
	}
	return value
}

// convert returns what a value of another type stands for among the wanted ones, or nil.
func convert(value []byte, wanted types, in *setting) []byte {
	given := typeOf(value)
	if given == fractionType && wanted&integerType != 0 {
		return schema.PlainInteger(value)
	}
	if in.isExact || given == nullType {
		return nil
	}
	if given == stringType && !in.isDecoded {
		if inner := decoded(value, wanted); inner != nil {
			in.isDecoded = true
			return inner
		}
	}
	switch {
	case in.use != asText || given&(objectType|arrayType) != 0:
		return nil
	case wanted&stringType != 0:
		return rawjson.AppendQuoteBytes(nil, value)
	case wanted&arrayType != 0 && !bytes.HasPrefix(value, []byte(`"[`)): // That would be a list with a slip in it.
		return rawjson.Array([][]byte{value})
	}
	return nil
}

// decoded returns the JSON within a string if it has a wanted type, or nil.
func decoded(text []byte, wanted types) []byte {
	inner := bytes.TrimSpace([]byte(rawjson.String(text)))
	if rawjson.IsNull(inner) || rawjson.Depth(inner) > maxValueDepth || rawjson.Check(inner) != nil {
		return nil
	}
	switch given := typeOf(inner); {
	case given&wanted != 0:
		return inner
	case given == fractionType && wanted&integerType != 0:
		return schema.PlainInteger(inner)
	}
	return nil
}

func (c *checker) object(sh *shape, object []byte, in setting) []byte {
	if len(sh.properties)+len(sh.required) == 0 && sh.others == nil && !sh.isClosed {
		return object
	}
	mended := append(make([]byte, 0, len(object)), '{')
	isSent := make([]bool, len(sh.required))
	for rawName, value := range rawjson.Members(object) {
		if c.isFull() {
			return object
		}
		name := string(rawName)
		required := slices.Index(sh.required, name)
		c.path = append(c.path, step{name: name, index: -1})
		value = c.member(sh, name, value, required >= 0, in)
		c.path = c.path[:len(c.path)-1]
		if value == nil {
			continue
		}
		if required >= 0 {
			isSent[required] = true
		}
		mended = append(appendName(mended, name), value...)
	}
	for i, name := range sh.required {
		if !isSent[i] && in.use != asPatch && !c.isHidden(&union{shape: sh, outer: in.outer}, name) {
			c.missing(sh, name, object)
		}
	}
	return append(mended, '}')
}

// member checks a member of an object of shape sh, and returns it mended, or nil if it counts as missing.
func (c *checker) member(sh *shape, name string, value []byte, isRequired bool, in setting) []byte {
	isNull := rawjson.IsNull(value)
	if isNull && in.use == asPatch {
		return value
	}
	clears := isNull && c.isUpdate && len(c.path) > 1 && c.path[0].name == bodyArgument
	if clears && in.use == asText && len(c.path) == 2 {
		c.fail(`cannot be null, which a form cannot carry; leave it out, or send the value that clears it, such as ""`)
		return value
	}
	n := cmp.Or(sh.find(name), sh.others)
	if n == nil {
		// A strategic merge patch has directives such as $patch.
		if sh.isClosed && (in.use != asPatch || name == "" || name[0] != '$') {
			c.unknown(sh, name)
		}
		return value
	}
	member := c.shapeOf(n)
	switch {
	case member.isReadOnly: // What was read is often sent back, and the API knows what to make of it.
		return value
	case isNull && n == sh.others: // Nobody names a key of a map to leave it out. APIs take this to remove it.
		return value
	case clears && !isRequired: // Documents often fail to say what is nullable, so the API decides.
		return value
	case isNull && in.isRoot && (!isRequired || member.use == asText):
		return nil
	case isNull && !in.isExact && !isRequired && !c.fits(member, value, in.inner()):
		return nil
	}
	return c.value(member, value, in.inner())
}

// isHidden reports whether one of the schemas that apply has a property of this name that is no input.
func (c *checker) isHidden(u *union, name string) bool {
	for ; u != nil; u = u.outer {
		if n := u.shape.find(name); n != nil && c.shapeOf(n).isHidden(asJSON) {
			return true
		}
	}
	return false
}

func (c *checker) array(sh *shape, array []byte, in setting) []byte {
	if sh.items == nil && sh.prefix == nil {
		return array
	}
	mended := append(make([]byte, 0, len(array)), '[')
	index := 0
	for element := range rawjson.Elements(array) {
		if c.isFull() {
			return array
		}
		n := sh.items
		if index < len(sh.prefix) {
			n = sh.prefix[index]
		}
		if n != nil {
			c.path = append(c.path, step{index: index})
			element = c.value(c.shapeOf(n), element, in.inner())
			c.path = c.path[:len(c.path)-1]
		}
		mended = append(appendComma(mended), element...)
		index++
	}
	return append(mended, ']')
}

// fits reports whether a value passes, and records no mistake.
func (c *checker) fits(sh *shape, value []byte, in setting) bool {
	_, mistakes := c.try(sh, value, in)
	return len(mistakes) == 0
}

// try checks a value, and returns its mistakes in place of recording them.
func (c *checker) try(sh *shape, value []byte, in setting) (mended []byte, mistakes []mistake) {
	recorded := c.mistakes
	c.mistakes = nil
	mended = c.value(sh, value, in)
	mistakes, c.mistakes = c.mistakes, recorded
	return mended, mistakes
}
