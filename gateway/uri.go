package gateway

import (
	"bytes"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/mcp"
)

// A qualified URI names its server in a first segment of its own: skill://refunds/SKILL.md of the server shop is
// skill://shop.toolbus/refunds/SKILL.md. The rest stays, so relative paths still resolve. No other server can claim it.

// qualifier follows the server's name in a qualified URI.
const qualifier = ".toolbus"

// cutScheme splits a URI before its authority, or before its path if it has none.
func cutScheme(uri string) (scheme, rest string) {
	end := strings.IndexByte(uri, ':') + 1
	if strings.HasPrefix(uri[end:], "//") {
		end += len("//")
	}
	return uri[:end], uri[end:]
}

// qualify returns the URI that leads to a resource of this server and no other.
func (u *upstream) qualify(own string) string {
	scheme, rest := cutScheme(own)
	return scheme + u.short + qualifier + "/" + rest
}

// unqualify returns the prefix of the server that a URI names, and that server's own URI.
// A URI that is not qualified is returned as it is.
func unqualify(uri string) (prefix, own string, ok bool) {
	scheme, rest := cutScheme(uri)
	first, rest, hasPath := strings.Cut(rest, "/")
	if prefix, ok = strings.CutSuffix(first, qualifier); !ok || !hasPath {
		return "", uri, false
	}
	return prefix, scheme + rest, true
}

func isQualified(uri string) bool {
	_, _, ok := unqualify(uri)
	return ok
}

// qualifyMember returns an object with its "uri" qualified, if it has one.
func (u *upstream) qualifyMember(object mcp.Object) mcp.Object {
	own := object.Text("uri")
	if own == "" {
		return object
	}
	return object.With("uri", rawjson.Quote(u.qualify(own)))
}

// qualifyEach returns an object with the "uri" of each element of one array qualified.
func (u *upstream) qualifyEach(object mcp.Object, array string) mcp.Object {
	if rawjson.Kind(object.Get(array)) != '[' {
		return object
	}
	var elements [][]byte
	for element := range rawjson.Elements(object.Get(array)) {
		elements = append(elements, u.qualifyMember(mcp.Split(element)).JSON())
	}
	return object.With(array, rawjson.Array(elements))
}

// replaceValue returns an object in which each member that was the string old is the string new.
func replaceValue(object mcp.Object, old, new string) mcp.Object {
	for _, member := range object {
		if bytes.HasPrefix(member.Value, []byte(`"`)) && rawjson.String(member.Value) == old {
			object = object.With(member.Name, rawjson.Quote(new))
		}
	}
	return object
}
