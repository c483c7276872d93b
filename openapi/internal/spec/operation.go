// Package spec reads Swagger 2.0 and OpenAPI 3.0 to 3.2 documents into one form.
// It reads no schema: those stay parts of the document's JSON until a tool needs them.
package spec

// An Operation is one method on one path.
type Operation struct {
	Method string // in capitals
	Path   string // a template, such as /repos/{owner}

	ID          string // the operationId, if there is one
	Summary     string
	Description string
	Tags        []string
	Deprecated  bool

	// Server is the operation's or its path's own first server, or "" if the document's applies.
	Server string

	Parameters []Parameter // the path's and its own
	Body       *Body       // nil if it takes none
	Produces   []string    // the media types of its successful responses

	// Security lists the ways to authorize a call, of which one is needed. The document's default is filled in.
	Security []Requirement

	// IsPublic says that the operation itself has an empty list of requirements.
	IsPublic bool

	// Output is the schema of its first successful JSON response, or nil.
	Output Schema

	// Problem says why the operation cannot be served, or is nil.
	Problem error
}

// A Location says where in a request a parameter or a key goes.
type Location string

const (
	InPath        Location = "path"
	InQuery       Location = "query"
	InQueryString Location = "querystring" // The parameter is the whole query.
	InHeader      Location = "header"
	InCookie      Location = "cookie"
)

// A Parameter is an input outside the body.
type Parameter struct {
	Name        string
	Argument    string // its name among the tool's arguments: Name, unless that is "body" or another's
	In          Location
	Description string
	Required    bool
	Schema      Schema
	Encoding
}

// An Encoding says how a parameter, or a property of a form, is written.
type Encoding struct {
	// Style is one of OpenAPI 3's, or "tabDelimited" from Swagger. A parameter's default is
	// filled in, with that of Explode. It is "" where MediaType applies instead.
	Style         string
	Explode       bool
	AllowReserved bool
	MediaType     string

	// InnerDelimiters is for Swagger's arrays of arrays. It has a byte for each inner level, from the outside in.
	InnerDelimiters string
}

// A Body is the request's body. Swagger's form parameters become one too.
type Body struct {
	Description string
	Required    bool
	Contents    []Content // in the document's order; at least one
}

// A Content is one media type that a body may have.
type Content struct {
	MediaType string
	Schema    Schema
	Encodings map[string]Encoding // by property, for those that the document lists
}

// A Schema is JSON in the document's own dialect, or nil if any value will do. Its references are for [Document.Resolve].
type Schema []byte

// A Requirement names security schemes that are needed together, each with its scopes. An empty one needs nothing.
type Requirement map[string][]string

// A SecurityScheme says how credentials are sent.
type SecurityScheme struct {
	Type   string   // apiKey, http, oauth2, openIdConnect or mutualTLS. Swagger's basic becomes http.
	Scheme string   // of http, in lower case, such as bearer
	Name   string   // of an apiKey
	In     Location // of an apiKey

	Flows        []Flow // of oauth2
	DiscoveryURL string // of openIdConnect, or oauth2's metadata
}

// A Flow is one way to get an OAuth token.
type Flow struct {
	Kind             string // as OpenAPI 3 names it, such as authorizationCode
	AuthorizationURL string
	TokenURL         string
	Scopes           []string
}
