// Package catalog knows what servers offer, so that each is asked only once.
//
// A [Server] has a [View] for each caller and [Audience]. The View starts the server on first need, lists it,
// follows its changes, and keeps the resulting [Catalog] in a file, so that a later run can
// list the server without starting it. It knows nothing of other servers, profiles or replicas.
//
// A [Mirror] does the same for a server that is served alone and unchanged, from a [Snapshot] of its own answers.
//
// Guards stand between a View and its server, behind any Middleware, and read the same answers:
//
//   - Pins read through a [Source]. What they fetch to pin a new server also answers the View's own requests.
//   - Rules read the pins' lists, or for a server without pins those that a [Recorder] saw pass.
//   - Each guard is a [Filter], from which the View learns what is withheld, and whether its file still holds.
package catalog
