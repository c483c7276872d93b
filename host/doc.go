// Package host is the agent loop: it offers the tools of MCP servers to a model,
// runs the calls that the model makes, and goes on until the model stops.
package host
