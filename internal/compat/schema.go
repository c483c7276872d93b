package compat

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/jsonref"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// The bounds on comparing two schemas. Past them, the change counts as breaking.
const (
	maxWork  = 16 << 20 // bytes read
	maxDepth = 64
	stepWork = 64 // what the smallest step counts for
)

// A comparison checks that each value that fits one schema, "from", also fits another, "to".
// For arguments, from is the old schema. For results, it is the new one.
type comparison struct {
	fromDocument, toDocument *jsonref.Document
	ofResults                bool

	references  map[[2]string][]Change // by the pair of targets; empty while those are being compared
	work, depth int
}

func newComparison(from, to []byte, ofResults bool) *comparison {
	return &comparison{fromDocument: jsonref.New(from), toDocument: jsonref.New(to), ofResults: ofResults, references: map[[2]string][]Change{}}
}

// constraints are the keywords that decide which values fit, or how they are sent.
var constraints = strings.Fields(`$ref $dynamicRef $recursiveRef type enum const required properties
	additionalProperties patternProperties unevaluatedProperties propertyNames dependencies dependentRequired dependentSchemas
	items prefixItems additionalItems unevaluatedItems contains minContains maxContains uniqueItems allOf anyOf oneOf not if then else
	minimum exclusiveMinimum minLength minItems minProperties maximum exclusiveMaximum maxLength maxItems maxProperties
	multipleOf pattern format contentEncoding contentMediaType contentSchema nullable x-mcp-header`)

// constraintsOf returns the members of a schema that constrain a value.
func constraintsOf(schema []byte) mcp.Object {
	return slices.DeleteFunc(mcp.Split(schema), func(m mcp.Member) bool { return !slices.Contains(constraints, m.Name) })
}

func acceptsAll(schema []byte) bool {
	return string(schema) != "false" && len(constraintsOf(schema)) == 0
}

// schemas takes nil for a schema that accepts anything.
func (c *comparison) schemas(from, to []byte) []Change {
	c.work += stepWork + len(from) + len(to)
	if c.work > maxWork || c.depth >= maxDepth {
		return breaking("the schema is too large to compare")
	}
	c.depth++
	defer func() { c.depth-- }()
	switch {
	case bytes.Equal(from, to) && !bytes.Contains(from, []byte(`"$ref"`)):
		return nil
	case string(from) == "false":
		return compatible("the schema differs")
	case string(to) == "false":
		return breaking("no value fits both versions")
	}
	changes := c.constraints(from, to)
	if fromDefault, toDefault := rawjson.Get(from, "default"), rawjson.Get(to, "default"); !bytes.Equal(fromDefault, toDefault) {
		changes = slices.Concat(changes, compatible(c.describeValues("default", fromDefault, toDefault)))
	}
	return changes
}

func (c *comparison) constraints(from, to []byte) (changes []Change) {
	f, t := constraintsOf(from), constraintsOf(to)
	switch {
	case isOnly(f, "$ref") && t.Get("$ref") == nil:
		return c.targets(resolve(c.fromDocument, f), to)
	case isOnly(t, "$ref") && f.Get("$ref") == nil:
		return c.targets(from, resolve(c.toDocument, t))
	case isOnly(t, "anyOf") && f.Get("anyOf") == nil:
		return c.alternatives([][]byte{f.JSON()}, elements(t.Get("anyOf")))
	case isOnly(f, "anyOf") && t.Get("anyOf") == nil:
		return c.alternatives(elements(f.Get("anyOf")), [][]byte{t.JSON()})
	}
	for _, keyword := range constraints {
		if f.Get(keyword) != nil || t.Get(keyword) != nil {
			changes = append(changes, c.keyword(keyword, f, t)...)
		}
	}
	return changes
}

func isOnly(schema mcp.Object, keyword string) bool {
	return len(schema) == 1 && schema[0].Name == keyword
}

func elements(array []byte) [][]byte { return slices.Collect(rawjson.Elements(array)) }

// resolve returns the target of a schema's reference, or nil.
func resolve(document *jsonref.Document, schema mcp.Object) []byte {
	return document.Resolve(schema.Text("$ref"), nil).Value
}

// targets compares what references lead to, once, so that cycles end.
func (c *comparison) targets(from, to []byte) []Change {
	if from == nil || to == nil {
		return breaking("a reference leads nowhere")
	}
	c.work += len(from) + len(to)
	pair := [2]string{string(from), string(to)}
	if _, seen := c.references[pair]; !seen {
		c.references[pair] = nil
		c.references[pair] = c.schemas(from, to)
	}
	c.work += stepWork * len(c.references[pair])
	if c.work > maxWork {
		return breaking("the schema is too large to compare")
	}
	return slices.Clone(c.references[pair])
}

func (c *comparison) keyword(keyword string, fromSchema, toSchema mcp.Object) []Change {
	from, to := fromSchema.Get(keyword), toSchema.Get(keyword)
	verdict := func(same, fits bool) []Change {
		if same {
			return nil
		}
		return []Change{{Summary: c.describeValues(keyword, from, to), Breaking: !fits}}
	}
	switch keyword {
	case "properties":
		return c.properties(fromSchema, toSchema)
	case "required":
		return c.required(setOf(from), setOf(to))
	case "additionalProperties":
		if !c.ofResults && from == nil && string(to) == "false" && fromSchema.Get("properties") != nil {
			return compatible("undeclared properties are refused") // Callers pass what is declared.
		}
		return atKeyword(keyword, c.schemas(from, to))
	case "items":
		if rawjson.Kind(from) != '[' && rawjson.Kind(to) != '[' {
			return atKeyword(keyword, c.schemas(from, to))
		}
	case "nullable", "x-mcp-header": // Unlike the others, they are not widest when absent.
		return verdict(bytes.Equal(from, to), keyword == "nullable" && string(to) == "true")
	}
	if from == nil || to == nil {
		return verdict(false, to == nil)
	}
	switch keyword {
	case "$ref":
		fromTarget, toTarget := resolve(c.fromDocument, fromSchema), resolve(c.toDocument, toSchema)
		if fromTarget == nil && toTarget == nil {
			return verdict(bytes.Equal(from, to), false)
		}
		return c.targets(fromTarget, toTarget)
	case "type":
		fromTypes, toTypes := typesOf(from), typesOf(to)
		return verdict(maps.Equal(fromTypes, toTypes), len(missing(fromTypes, toTypes)) == 0)
	case "enum":
		return c.enum(setOf(from), setOf(to))
	case "anyOf", "oneOf":
		return c.alternatives(elements(from), elements(to))
	case "allOf":
		return c.pairs(keyword, elements(from), elements(to))
	case "prefixItems", "items":
		return atKeyword(keyword, c.pairs(keyword, listOf(from), listOf(to)))
	case "propertyNames", "contains", "contentSchema", "additionalItems", "unevaluatedItems", "unevaluatedProperties", "then", "else":
		return atKeyword(keyword, c.schemas(from, to))
	case "not", "if": // A wider schema here does not make a wider whole.
		return verdict(len(c.schemas(from, to)) == 0, false)
	case "patternProperties", "dependentSchemas", "dependencies":
		return verdict(c.sameMembers(from, to), false)
	case "minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties", "minContains":
		return verdict(bytes.Equal(from, to), isLess(to, from))
	case "maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties", "maxContains":
		return verdict(bytes.Equal(from, to), isLess(from, to))
	}
	return verdict(bytes.Equal(from, to), false)
}

// atKeyword puts changes under a keyword, in brackets to tell it from a property.
func atKeyword(keyword string, changes []Change) []Change { return under("["+keyword+"]", changes) }

// required breaks where to insists on a property that from may leave out.
func (c *comparison) required(from, to map[string]bool) (changes []Change) {
	stricter, looser := "now requires ", "no longer requires "
	if c.ofResults {
		stricter, looser = "may now lack ", "now always has "
	}
	if names := missing(to, from); len(names) > 0 {
		changes = breaking(stricter + describeList(names))
	}
	if names := missing(from, to); len(names) > 0 {
		changes = append(changes, compatible(looser+describeList(names))...)
	}
	return changes
}

// missing returns the sorted members of a set that another lacks.
func missing(set, other map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(set)), func(member string) bool { return other[member] })
}

// listOf returns the elements of an array, or else the one value.
func listOf(value []byte) [][]byte {
	if rawjson.Kind(value) == '[' {
		return elements(value)
	}
	return [][]byte{value}
}

func typesOf(value []byte) map[string]bool {
	types := setOf(rawjson.Array(listOf(value)))
	if types[`"number"`] {
		types[`"integer"`] = true
	}
	return types
}

func isLess(a, b []byte) bool {
	x, errA := strconv.ParseFloat(string(a), 64)
	y, errB := strconv.ParseFloat(string(b), 64)
	return errA == nil && errB == nil && x < y
}

// enum breaks for each value of from that to lacks, or as a whole if they have none in common.
func (c *comparison) enum(from, to map[string]bool) (changes []Change) {
	narrower, wider := "no longer accepts ", "now also accepts "
	if c.ofResults {
		narrower, wider = "may now be ", "is no longer ever "
	}
	lost := missing(from, to)
	switch {
	case maps.Equal(from, to):
		return nil
	case len(lost) == 0:
		return compatible(wider + describeList(missing(to, from)))
	case len(lost) == len(from):
		return breaking(narrower + describeList(lost))
	}
	for _, value := range lost {
		changes = append(changes, Change{Summary: narrower + describeList([]string{value}), Breaking: true, Value: []byte(value)})
	}
	return changes
}

func (c *comparison) properties(fromSchema, toSchema mcp.Object) (changes []Change) {
	from, to := membersOf(fromSchema.Get("properties")), membersOf(toSchema.Get("properties"))
	for _, name := range slices.Sorted(maps.Keys(from)) {
		switch {
		case to[name] != nil:
			changes = append(changes, under(name, c.schemas(from[name], to[name]))...)
		case c.ofResults:
			refused := Breaks(c.schemas(from[name], toSchema.Get("additionalProperties")))
			changes = append(changes, Change{Path: []string{name}, Summary: "is added", Breaking: refused})
		default: // A server that ignores it does something else than it was asked to.
			changes = append(changes, under(name, breaking("is removed"))...)
		}
	}
	others := fromSchema.Get("additionalProperties")
	for _, name := range slices.Sorted(maps.Keys(to)) {
		switch {
		case from[name] != nil:
		case c.ofResults: // If it was required, that is a change of its own.
			changes = append(changes, under(name, compatible("is removed"))...)
		default:
			tookItAlready := isObject(others) && !acceptsAll(others)
			narrows := tookItAlready && Breaks(c.schemas(others, to[name]))
			changes = append(changes, Change{Path: []string{name}, Summary: "is added", Breaking: narrows, added: true})
		}
	}
	return changes
}

func membersOf(object []byte) map[string][]byte {
	members := map[string][]byte{}
	for name, value := range rawjson.Members(object) {
		members[string(name)] = value
	}
	return members
}

// sameMembers reports whether two objects have the same schemas, or lists of names, under the same names.
func (c *comparison) sameMembers(from, to []byte) bool {
	return maps.EqualFunc(membersOf(from), membersOf(to), func(from, to []byte) bool {
		if isObject(from) && isObject(to) {
			return len(c.schemas(from, to)) == 0
		}
		return bytes.Equal(from, to)
	})
}

// alternatives wants each schema of from to fit one of to. It tries the one in the same place first.
func (c *comparison) alternatives(from, to [][]byte) (changes []Change) {
	for i, branch := range from {
		fits := false
		for j := 0; j < len(to) && !fits; j++ {
			found := c.schemas(branch, to[(i+j)%len(to)])
			fits = !Breaks(found)
			if fits {
				changes = append(changes, found...)
			}
		}
		if !fits {
			return breaking("an alternative fits one version only")
		}
	}
	if len(from) != len(to) {
		changes = append(changes, compatible("the number of alternatives differs")...)
	}
	return changes
}

func (c *comparison) pairs(keyword string, from, to [][]byte) (changes []Change) {
	if len(from) != len(to) {
		return breaking(strconv.Quote(keyword) + " has another number of schemas")
	}
	for i := range from {
		changes = append(changes, c.schemas(from[i], to[i])...)
	}
	return changes
}
