// Package keeper serves one server to several processes on a private Unix socket.
//
// A keeper is a process that outlives the one that started it. Its socket is all that it
// stores: the name of the socket is a digest of what it serves, and the keeper itself says the rest.
//
// A connection starts with one line of JSON from each side. The client's is a [hello]. Once the
// keeper has answered, it counts the client and will not end under it for being idle, so a request is
// never lost to a keeper that was on its way out. The rest is MCP as on stdio, in the newest revision.
package keeper
