package schema

import (
	"reflect"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/names"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// A candidate is a struct field that may yet lose its JSON name to another.
type candidate struct {
	reflect.StructField
	owner      reflect.Type
	pkg        string // that declares the field, if known
	name       string
	named      bool // by its tag
	options    []string
	viaPointer bool // promoted through an embedded pointer
}

// structFields picks a struct's members by the rules of encoding/json, except
// that a clash of names is a fault, unless others share the struct.
func (c *compiler) structFields(s *shape, place string) {
	candidates := c.candidates([]reflect.Type{s.typ}, nil, false)
	s.byName = make(map[string]int, len(candidates))
	var leftOut []candidate
	for i, this := range candidates {
		hidden, clash := false, -1
		for j, other := range candidates {
			if i == j || this.name != other.name {
				continue
			}
			switch {
			case len(other.Index) != len(this.Index):
				hidden = hidden || len(other.Index) < len(this.Index)
			case other.named != this.named:
				hidden = hidden || other.named
			case clash < 0:
				clash = j
			}
		}
		if !hidden && 0 <= clash && clash < i {
			c.reportClash(s.typ, candidates[clash], this)
		}
		if hidden || clash >= 0 {
			continue
		}
		switch nilOnly := c.isOmittedFuncOrChan(this); {
		case nilOnly && c.outputOnly:
			s.add(c.nilOnlyField(this))
		case nilOnly: // No caller can send it.
		case c.isForeignInterface(this):
			leftOut = append(leftOut, this)
		default:
			s.add(c.field(this))
		}
	}
	c.reportLeftOut(s, leftOut)
	if len(candidates) == 0 && s.in == s.out && isOpaque(s.typ) {
		c.inputFault(place, "%s has no exported fields; export them, or give it an UnmarshalJSON method", s.typ)
	}
}

func (s *shape) add(f *field) {
	s.byName[f.name] = len(s.fields)
	s.fields = append(s.fields, f)
}

// reportClash reports two fields of t that have one name, of which encoding/json keeps neither.
func (c *compiler) reportClash(t reflect.Type, first, second candidate) {
	const problem = "the JSON name %q is already used by %s"
	if isDependency(c.declaringPackage(t)) || c.isShared(first) {
		c.warn(placeOf(second.owner, second.Name), "ignored: "+problem, second.name, placeOf(first.owner, first.Name))
	} else {
		c.tagFault(second, problem, second.name, placeOf(first.owner, first.Name))
	}
}

// isOpaque reports whether a struct with no members holds data that JSON would lose.
func isOpaque(t reflect.Type) bool {
	for f := range t.Fields() {
		if f.Tag.Get("json") == "-" {
			return false
		}
	}
	return t.Size() > 0
}

func isPlainStruct(t reflect.Type) bool {
	in, out := formsOf(t)
	return in == asStruct && out == asStruct
}

// candidates lists the fields of the last of a chain of embedded structs.
func (c *compiler) candidates(chain []reflect.Type, index []int, viaPointer bool) []candidate {
	owner := chain[len(chain)-1]
	pkg := c.declaringPackage(owner)
	found := make([]candidate, 0, owner.NumField())
	for f := range owner.Fields() {
		tag := f.Tag.Get("json")
		if tag == "-" {
			continue
		}
		f.Index = slices.Concat(index, f.Index)
		parts := strings.Split(tag, ",")
		name, options := parts[0], parts[1:]
		inner, isPointer := f.Type, f.Type.Kind() == reflect.Pointer
		if isPointer {
			inner = inner.Elem()
		}
		embedded := name == "" && inner.Kind() == reflect.Struct && (f.Anonymous || f.IsExported() && slices.Contains(options, "embed"))
		if f.Anonymous && name != "" && isPlainStruct(inner) && (c.outputOnly || !isPointer) {
			f.PkgPath = "" // Its type's name may be unexported, but its fields are within reach.
		}
		switch {
		case embedded && slices.Contains(chain, inner):
		case embedded && isPointer && !f.IsExported():
			c.inputFault(placeOf(owner, f.Name), "an embedded pointer to an unexported struct cannot be set; embed the struct itself")
			fallthrough
		case embedded:
			found = append(found, c.candidates(append(chain, inner), f.Index, viaPointer || isPointer)...)
		case !f.IsExported():
			if tag != "" {
				c.tagFault(candidate{StructField: f, owner: owner, pkg: pkg}, "the field has a json tag but is not exported; start its name with a capital")
			}
		case name == "":
			found = append(found, candidate{f, owner, pkg, f.Name, false, options, viaPointer})
		default:
			found = append(found, candidate{f, owner, pkg, name, true, options, viaPointer})
		}
	}
	return found
}

func (c *compiler) field(from candidate) *field {
	f := &field{
		name:   from.name,
		label:  append(rawjson.Quote(from.name), ':'),
		owner:  from.owner,
		goName: from.Name,
		index:  from.Index,
	}
	place := f.place()
	outer := c.pkg
	c.pkg = from.pkg
	f.node = *c.compile(from.Type, place)
	c.pkg = outer
	f.pointer = from.Type.Kind() == reflect.Pointer
	for _, option := range from.options {
		c.jsonOption(f, from, option)
	}
	tags, err := parseTags(string(from.Tag))
	if err != nil {
		c.tagFault(from, "%v", err)
	}
	optional := f.omitEmpty || f.omitZero || from.Type.Kind() == reflect.Pointer || f.optional != nil
	f.required = !optional
	f.omissible = optional || from.viaPointer
	if f.in != unsupported {
		c.applyTags(f, from, tags)
	}
	if c.readsInput() && (f.rules != nil || !f.required && from.Type.Kind() == reflect.Struct) {
		c.last = append(c.last, func() {
			f.required = f.required || f.breaksRulesIfAbsent()
		})
	}
	return f
}

func (c *compiler) jsonOption(f *field, at candidate, option string) {
	switch option {
	case "omitempty":
		f.omitEmpty = true
	case "omitzero":
		f.omitZero = true
	case "string":
		f.nullable = false // The supplied types no longer describe it.
		if f.quoted = f.in == f.out && (f.in.numeric() || f.in == asBool); !f.quoted {
			c.tagFault(at, "tag json: the option string is for numbers and booleans, not %s", f.typ)
		}
	case "":
	default:
		if meant, ok := names.Closest(option, []string{"omitempty", "omitzero", "string"}); ok {
			c.typo(at, "tag json: unknown option %q; did you mean %q?", option, meant)
		} else {
			c.tagFault(at, "tag json: the option %q is not supported; use omitempty, omitzero or string", option)
		}
	}
}

// describe returns the field's doc tag, its comment, or else its type's description.
func (f *field) describe(docs Docs) string {
	text := f.doc
	if text == "" && docs != nil {
		text = docs.FieldDoc(f.owner, f.goName)
	}
	if text == "" {
		return f.description
	}
	return text
}
