// Package auth is MCP's authorization, which is OAuth 2.1 over HTTP, from both sides.
//
// [Protect] makes an endpoint ask for tokens and check them. Handlers learn who
// calls from [mcp.CallerFrom], and never see the token, so they cannot hand it on.
//
// A [Client] logs in to a protected server, and keeps its tokens in a [TokenStore].
// A [Broker] does that for each caller of a gateway.
package auth
