// Package host puts a language model on the tools of MCP servers.
//
// A [Conversation] offers the tools to a [Model], sends each call to its server,
// returns the results, and goes on until the model stops. Every server is behind
// package guard, and a tool that no rule allows runs only if a person approves it.
package host
