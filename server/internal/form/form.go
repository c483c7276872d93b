// Package form makes the flat schemas of elicitation from Go types, and reads what users fill in.
package form

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/toolbus-mcp/toolbus/internal/schema"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A Form is a schema for a client to draw, and the Go type that its answers go into.
type Form struct {
	Schema json.RawMessage

	target  *schema.Type
	written *rules // of a schema that was written by hand
}

// New returns the form of a type. If written is not nil, that is its schema.
func New(types *schema.Set, t reflect.Type, written json.RawMessage, docs schema.Docs) (*Form, error) {
	target, err := types.For(t)
	if err != nil {
		return nil, err
	}
	f := &Form{Schema: written, target: target}
	switch {
	case written != nil:
		f.written, err = parseRules(written)
	case target.Fields(nil) == nil:
		err = errors.New("it must be a struct, or come with a FormSchema")
	default:
		f.Schema, err = flatten(mcp.Split(target.FormSchema(docs)))
	}
	return f, err
}

// flatten cuts a struct's schema down to what forms have. Decode still checks the rest.
func flatten(full mcp.Object) (json.RawMessage, error) {
	properties := mcp.Split(full.Get("properties"))
	for i, p := range properties {
		keywords := mcp.Split(p.Value)
		allowed := []string{"type", "title", "description", "default"}
		switch keywords.Text("type") {
		case "boolean":
		case "integer", "number":
			allowed = append(allowed, "minimum", "maximum")
		case "string":
			allowed = append(allowed, "minLength", "maxLength", "enum", "enumNames", "oneOf")
			if slices.Contains([]string{"email", "uri", "date", "date-time"}, keywords.Text("format")) {
				allowed = append(allowed, "format")
			}
		case "array":
			items := mcp.Split(keywords.Get("items"))
			if items.Text("type") != "string" || items.Get("enum") == nil {
				return nil, fmt.Errorf("its field %q is a list, so it needs strings and an enum to choose them from", p.Name)
			}
			keywords = keywords.With("items", only(items, []string{"type", "enum"}).JSON())
			allowed = append(allowed, "items", "minItems", "maxItems")
		default:
			return nil, fmt.Errorf("its field %q must be a string, number or boolean, or a list of choices", p.Name)
		}
		properties[i].Value = only(keywords, allowed).JSON()
	}
	return only(full, []string{"type", "required"}).With("properties", properties.JSON()).JSON(), nil
}

func only(o mcp.Object, names []string) mcp.Object {
	return slices.DeleteFunc(slices.Clone(o), func(m mcp.Member) bool { return !slices.Contains(names, m.Name) })
}

// Decode checks an answer and stores it, with its defaults, in what dst points to.
// It ignores fields that are null, or that the form lacks.
func (f *Form) Decode(content mcp.Object, dst any) error {
	content = slices.DeleteFunc(slices.Clone(content), func(m mcp.Member) bool { return rawjson.IsNull(m.Value) })
	if f.written != nil {
		var err error
		if content, err = f.written.apply(content); err != nil {
			return err
		}
	}
	if fields := f.target.Fields(nil); fields != nil {
		names := make([]string, len(fields))
		for i, field := range fields {
			names[i] = field.Name
		}
		content = only(content, names)
	}
	return f.target.Decode(content.JSON(), dst)
}
