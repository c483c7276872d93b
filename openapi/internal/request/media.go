package request

import (
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
	"github.com/toolbus-mcp/toolbus/openapi/internal/spec"
)

const (
	jsonType       = "application/json"
	jsonPatchType  = "application/json-patch+json"
	mergePatchType = "application/merge-patch+json"
	formType       = "application/x-www-form-urlencoded"
	binaryType     = "application/octet-stream"
)

// A format is a family of media types that are written alike. Of those that an operation offers, the least is sent.
type format int

const (
	formatJSON format = iota
	formatAny         // */*, which is JSON unless its schema is a file's
	formatMultipart
	formatForm
	formatYAML
	formatLines // a JSON value on each line
	formatText
	formatBinary
)

func formatOf(mediaType string) format {
	name := essence(mediaType)
	_, subtype, _ := strings.Cut(name, "/")
	suffix := subtype[strings.LastIndex(subtype, "+")+1:]
	switch {
	case suffix == "json":
		return formatJSON
	case name == "*/*" || name == "application/*" || name == "":
		return formatAny
	case strings.HasPrefix(name, "multipart/"):
		return formatMultipart
	case name == formType:
		return formatForm
	case suffix == "yaml" || suffix == "x-yaml":
		return formatYAML
	case suffix == "jsonl" || suffix == "ndjson" || suffix == "x-ndjson":
		return formatLines
	case strings.HasPrefix(name, "text/") || suffix == "xml" || suffix == "graphql" || suffix == "sql" || suffix == "jwt":
		return formatText
	}
	return formatBinary
}

// essence returns a media type in lower case, without its parameters.
func essence(mediaType string) string {
	return strings.ToLower(bare(mediaType))
}

// isConcrete reports whether a media type can be sent: it is no range such as image/*, and no list.
func isConcrete(mediaType string) bool {
	kind, subtype, _ := strings.Cut(essence(mediaType), "/")
	return isToken(kind) && isToken(subtype) && !strings.Contains(kind+subtype, "*") && !hasControl(mediaType)
}

// concreteOr returns mediaType if it can be sent, and otherwise the fallback.
func concreteOr(mediaType, fallback string) string {
	if isConcrete(mediaType) {
		return mediaType
	}
	return fallback
}

// ContentOf returns the one media type that a tool sends, or nil if the operation takes no body.
// It prefers JSON, and a merge patch to other patches. See also [JSONPatchOf].
func ContentOf(op *spec.Operation) *spec.Content {
	if op.Body == nil {
		return nil
	}
	var best *spec.Content
	for i := range op.Body.Contents {
		if c := &op.Body.Contents[i]; best == nil || rank(c.MediaType) < rank(best.MediaType) {
			best = c
		}
	}
	return best
}

func rank(mediaType string) int {
	switch essence(mediaType) {
	case jsonType:
		return -3
	case mergePatchType:
		return -2
	case jsonPatchType:
		return int(formatJSON)
	}
	if format := formatOf(mediaType); format != formatJSON {
		return int(format)
	}
	return -1
}

// JSONPatchOf returns the JSON Patch that a PATCH operation offers, or nil. A body that is an array is sent as that.
func JSONPatchOf(op *spec.Operation) *spec.Content {
	// ASP.NET lists JSON Patch for every body, whatever the method.
	if op.Body == nil || op.Method != "PATCH" {
		return nil
	}
	i := slices.IndexFunc(op.Body.Contents, func(c spec.Content) bool { return essence(c.MediaType) == jsonPatchType })
	if i < 0 {
		return nil
	}
	return &op.Body.Contents[i]
}

// contentFor returns the media type in which a body is sent.
func contentFor(op *spec.Operation, body []byte) *spec.Content {
	if patch := JSONPatchOf(op); patch != nil && rawjson.Kind(body) == '[' {
		return patch
	}
	return ContentOf(op)
}

// accept returns an Accept header that prefers JSON, then the rest of what an operation produces, then anything.
func accept(produces []string) string {
	var preferred, others []string
	for _, mediaType := range produces {
		switch {
		case !isConcrete(mediaType):
		case essence(mediaType) == jsonType && (len(preferred) == 0 || mediaType == jsonType):
			// A variant, such as Kubernetes' stream=watch, stands in only if the plain type is not listed.
			preferred = []string{mediaType}
		case essence(mediaType) != jsonType:
			others = append(others, mediaType)
		}
	}
	if i := slices.IndexFunc(others, func(t string) bool { return formatOf(t) == formatJSON }); i >= 0 && len(preferred) == 0 {
		preferred = []string{others[i]}
	}
	if len(preferred) > 0 {
		// Other types are left to the wildcard, since servers that ignore q would take them for equals.
		return preferred[0] + ", */*;q=0.1"
	}
	if len(others) == 0 {
		others = []string{jsonType}
	}
	return strings.Join(others, ", ") + ", */*;q=0.1"
}
