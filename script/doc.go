// Package script gives a gateway the tool run_script, with which a model calls many tools in one turn.
//
// A script is JavaScript or TypeScript. It calls tools, in sequence or in parallel, and only what it
// returns reaches the model. Each of its calls passes the gateway's profile and the servers' guards,
// as the caller who sent the script. When a call needs an answer from the client, the script waits.
//
// A script has no files, network or environment. It runs in a child process, within [Limits].
// That child is the program's own executable, which this package takes over while it is initialized,
// so there is nothing to install.
package script
