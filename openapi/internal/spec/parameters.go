package spec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// Swagger's places for a parameter that is part of the body.
const (
	inBody Location = "body"
	inForm Location = "formData"
)

// A declaration is a parameter as the document has it.
type declaration struct {
	object
	name string
	in   Location
}

// declaredParameters merges lists of parameters. A later one replaces one with the same name and location.
func (r *reader) declaredParameters(lists ...[]byte) ([]declaration, error) {
	var declared []declaration
	places := map[[2]string]int{}
	for _, list := range lists {
		if list != nil && rawjson.Kind(list) != '[' {
			return nil, errors.New("its parameters are not a list")
		}
		for value := range rawjson.Elements(list) {
			members, err := r.follow(value)
			if err != nil {
				return nil, fmt.Errorf("a parameter: %w", err)
			}
			d := declaration{members, members.text("name"), Location(members.text("in"))}
			key := [2]string{string(d.in), d.name}
			switch d.in {
			case InHeader:
				key[1] = strings.ToLower(d.name)
			case inBody, InQueryString: // There is only one, whatever its name.
				key[1] = ""
			}
			if i, ok := places[key]; ok {
				declared[i] = d
			} else {
				places[key] = len(declared)
				declared = append(declared, d)
			}
		}
	}
	return declared, nil
}

var templateVariable = lazy.Regexp(`\{[^{}]+\}`)

// parameters returns those outside the body, with exactly one for each variable of the path.
func (r *reader) parameters(path string, declared []declaration) ([]Parameter, error) {
	variables := templateVariable().FindAllString(path, -1)
	isUnmet := make(map[string]bool, len(variables))
	for _, variable := range variables {
		isUnmet[variable[1:len(variable)-1]] = true
	}
	parameters := make([]Parameter, 0, len(declared))
	for _, d := range declared {
		if d.in == inBody || d.in == inForm || d.isReservedHeader() {
			continue
		}
		if d.in == InPath {
			if !isUnmet[d.name] {
				continue // Its value would go nowhere.
			}
			delete(isUnmet, d.name)
		}
		p, err := r.parameter(d)
		if err != nil {
			return nil, err
		}
		parameters = append(parameters, p)
	}
	for _, variable := range variables {
		if name := variable[1 : len(variable)-1]; isUnmet[name] {
			delete(isUnmet, name)
			parameters = append(parameters, Parameter{
				Name: name, In: InPath, Required: true, Schema: Schema(`{"type":"string"}`), Encoding: Encoding{Style: "simple"},
			})
		}
	}
	nameArguments(parameters)
	return parameters, nil
}

// isReservedHeader reports whether OpenAPI says to ignore the parameter, as other parts of the document govern it.
// Authorization is kept, since it may be all that a document says of a key. It never becomes an argument.
func (d declaration) isReservedHeader() bool {
	return d.in == InHeader && slices.Contains([]string{"accept", "content-type"}, strings.ToLower(d.name))
}

var defaultStyles = map[Location]string{InPath: "simple", InHeader: "simple", InQuery: "form", InCookie: "form", InQueryString: "form"}

func (r *reader) parameter(d declaration) (Parameter, error) {
	p := Parameter{
		Name:        d.name,
		In:          d.in,
		Description: d.text("description"),
		Required:    d.in == InPath || isTrue(d.get("required")),
		Schema:      d.schema("schema"),
	}
	if d.in == InQueryString {
		p.Name = cmp.Or(p.Name, "query")
	}
	style, isKnown := defaultStyles[d.in]
	if p.Name == "" {
		return p, errors.New("a parameter has no name")
	} else if !isKnown {
		return p, fmt.Errorf(`the parameter %.100q has "in": %.20q, which is not path, query, querystring, header or cookie`, p.Name, d.in)
	}
	contents, err := r.contents(d.get("content"))
	switch {
	case err != nil:
	case len(contents) > 0:
		p.Schema, p.MediaType = contents[0].Schema, contents[0].MediaType
	case r.isSwagger:
		p.Schema = d.swaggerSchema()
		p.Encoding, err = d.collectionFormat(style)
	default:
		p.Schema = d.swaggerSchema()
		p.Encoding, err = styleOf(d.object, style)
	}
	if err != nil {
		return p, fmt.Errorf("the parameter %.100q: %w", p.Name, err)
	}
	return p, nil
}

var styles = []string{"simple", "form", "matrix", "label", "spaceDelimited", "pipeDelimited", "deepObject", "cookie"}

// styleOf reads the style of a parameter or of a form's property.
func styleOf(members object, defaultStyle string) (Encoding, error) {
	e := Encoding{Style: cmp.Or(members.text("style"), defaultStyle), AllowReserved: isTrue(members.get("allowReserved"))}
	if !slices.Contains(styles, e.Style) {
		return e, fmt.Errorf("its style %.40q is not one of %s", e.Style, strings.Join(styles, ", "))
	}
	e.Explode = e.Style == "form" || e.Style == "cookie"
	if explode := members.get("explode"); explode != nil {
		e.Explode = isTrue(explode)
	}
	return e, nil
}

// nameArguments gives each parameter its own name if it can. Of two with one name, that in the path keeps it,
// or else that in the query, and the other gets its location after it, as in id_header.
func nameArguments(parameters []Parameter) {
	isTaken := map[string]bool{"body": true}
	for _, in := range []Location{InPath, InQuery, InQueryString, InHeader, InCookie} {
		for i := range parameters {
			if p := &parameters[i]; p.In == in && !isTaken[p.Name] {
				p.Argument, isTaken[p.Name] = p.Name, true
			}
		}
	}
	for i := range parameters {
		p := &parameters[i]
		if p.Argument != "" {
			continue
		}
		stem := p.Name + "_" + string(p.In)
		p.Argument = stem
		for n := 2; isTaken[p.Argument]; n++ {
			p.Argument = stem + strconv.Itoa(n)
		}
		isTaken[p.Argument] = true
	}
}
