// Package openapi serves an HTTP API as tools, from its OpenAPI document.
//
// [Load] reads a Swagger 2.0 or OpenAPI 3 document from a file or a URL, and [New] takes one that is in
// memory. Both return an [API], which is an [mcp.Handler] with a tool for each operation. A tool takes
// path, query and header parameters by name, and the request's body as "body".
//
// [Options] say where the API is, which credentials it gets and which operations to serve. With
// [Options.Handler], calls go to a service's own [net/http.Handler] without leaving the process.
//
// An operation that cannot be served costs only itself: [API.Problems] says why.
package openapi
