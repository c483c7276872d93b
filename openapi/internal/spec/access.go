package spec

import (
	"cmp"
	"reflect"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

// maxServerBytes bounds what variables add to a URL.
const maxServerBytes = 8 << 10

func (r *reader) server() string {
	if r.isSwagger {
		return r.swaggerServer()
	}
	return firstServer(r.root.top.get("servers"))
}

// firstServer returns the URL of the first in a list. A variable with no value stays in its braces.
func firstServer(servers []byte) string {
	for value := range rawjson.Elements(servers) {
		server := objectOf(value)
		values := map[string]string{}
		for name, variable := range rawjson.Members(server.get("variables")) {
			if value := rawjson.Get(variable, "default"); !rawjson.IsNull(value) {
				values[string(name)] = text(value)
			} else if choices := texts(rawjson.Get(variable, "enum")); choices != nil {
				values[string(name)] = choices[0]
			}
		}
		room := maxServerBytes
		return templateVariable().ReplaceAllStringFunc(strings.TrimSpace(server.text("url")), func(braced string) string {
			if value, ok := values[braced[1:len(braced)-1]]; ok && len(value) <= room {
				room -= len(value)
				return value
			}
			return braced
		})
	}
	return ""
}

func (r *reader) requirements(list []byte) []Requirement {
	var all []Requirement
	for value := range rawjson.Elements(list) {
		requirement := Requirement{}
		for name, scopes := range rawjson.Members(value) {
			requirement[r.schemeName(string(name))] = texts(scopes)
		}
		all = append(all, requirement)
	}
	return all
}

// schemeName returns the name of the scheme that a requirement means. Since OpenAPI 3.2, it may give a URI in place of a name.
// A scheme that is no component is added under the last part of its URI, or under all of it if that name is taken.
func (r *reader) schemeName(nameOrURI string) string {
	if _, isKnown := r.schemes[nameOrURI]; isKnown || !strings.ContainsAny(nameOrURI, "#/") {
		return nameOrURI
	}
	target, _ := r.files.resolve(nameOrURI, r.load) // One that leads nowhere is like a name that is not declared.
	members := r.followed(target.Value)
	if members == nil {
		return nameOrURI
	}
	scheme := securityScheme(members)
	name := target.Name
	if namesake, isTaken := r.schemes[name]; isTaken && !reflect.DeepEqual(namesake, scheme) {
		name = nameOrURI
	}
	r.schemes[name] = scheme
	return name
}

func (r *reader) securitySchemes() map[string]SecurityScheme {
	listed := r.root.top.get("securityDefinitions")
	if !r.isSwagger {
		components := r.root.components
		if ref := components.text("$ref"); ref != "" {
			components, _ = r.open(ref, maxHops)
		}
		listed = components.get("securitySchemes")
	}
	schemes := map[string]SecurityScheme{}
	for _, m := range r.followed(listed) {
		if members := r.followed(m.value); members != nil {
			schemes[string(m.name)] = securityScheme(members)
		}
	}
	return schemes
}

var swaggerFlows = map[string]string{"application": "clientCredentials", "accessCode": "authorizationCode"}

func securityScheme(members object) SecurityScheme {
	scheme := SecurityScheme{
		Type:         members.text("type"),
		Scheme:       strings.ToLower(members.text("scheme")),
		Name:         members.text("name"),
		In:           Location(members.text("in")),
		DiscoveryURL: cmp.Or(members.text("openIdConnectUrl"), members.text("oauth2MetadataUrl")),
	}
	if scheme.Type == "basic" {
		scheme.Type, scheme.Scheme = "http", "basic"
	}
	if kind := members.text("flow"); kind != "" {
		scheme.Flows = append(scheme.Flows, flowOf(cmp.Or(swaggerFlows[kind], kind), members))
	}
	for kind, flow := range rawjson.Members(members.get("flows")) {
		if !strings.HasPrefix(string(kind), "x-") {
			scheme.Flows = append(scheme.Flows, flowOf(string(kind), objectOf(flow)))
		}
	}
	return scheme
}

func flowOf(kind string, members object) Flow {
	flow := Flow{Kind: kind, AuthorizationURL: members.text("authorizationUrl"), TokenURL: members.text("tokenUrl")}
	for scope := range rawjson.Members(members.get("scopes")) {
		flow.Scopes = append(flow.Scopes, string(scope))
	}
	return flow
}
