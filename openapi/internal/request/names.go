package request

import (
	"fmt"
	"strings"

	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

// owners says whose each name in a query, a form or the cookies is: an argument's, or "" if no argument may use it.
// It keeps an argument that chooses names, such as an exploded object, from overriding something else.
type owners map[string]string

// owners returns the names that the document gives a meaning in one location.
func (c *call) owners(in spec.Location) owners {
	o := owners{}
	if in == spec.InQuery {
		// Servers read these whatever the document says: RFC 6750's token, and the method that a form asks for.
		o["access_token"] = ""
		o["_method"] = ""
	}
	for _, scheme := range c.doc.Schemes {
		if scheme.Type == "apiKey" && scheme.In == in {
			o[foldName(scheme.Name)] = ""
		}
	}
	// The call's operation may be a copy that lacks the parameters which credentials fill in.
	for _, op := range c.doc.Operations {
		if op.Path != c.op.Path || op.Method != c.op.Method {
			continue
		}
		for _, p := range op.Parameters {
			if p.In == in {
				o[foldName(p.Name)] = ""
			}
		}
	}
	for _, p := range c.op.Parameters {
		if p.In == in {
			o[foldName(p.Name)] = p.Argument
		}
	}
	return o
}

// claim gives an argument a name, unless that is another's, or an element of another's as in name[0].
func (o owners) claim(name, argument string) error {
	folded := foldName(name)
	root := folded
	if i := strings.IndexAny(folded, "[]"); i >= 0 {
		root = folded[:i]
	}
	// PHP reads a bracket that is never closed as an underscore.
	for _, key := range []string{folded, root, strings.Replace(folded, "[", "_", 1)} {
		if owner, isTaken := o[key]; isTaken && owner != argument {
			return fmt.Errorf("it cannot set %q, which is another parameter, a credential or a reserved name; leave that out", name)
		}
	}
	o[folded] = argument
	return nil
}

// claimFields claims the names that a parameter's value chose.
func (o owners) claimFields(p *spec.Parameter, fields []field) error {
	for _, f := range fields {
		if f.name == p.Name {
			continue
		}
		if err := o.claim(f.name, p.Argument); err != nil {
			return err
		}
	}
	return nil
}

var separatorsAsUnderscores = strings.NewReplacer(".", "_", " ", "_")

// foldName makes names equal that some server takes for the same: ASP.NET ignores case, and PHP reads a.b as a_b.
func foldName(name string) string {
	name, _, _ = strings.Cut(name, "\x00")
	return separatorsAsUnderscores.Replace(strings.ToLower(strings.TrimLeft(strings.TrimSpace(name), "[]")))
}
