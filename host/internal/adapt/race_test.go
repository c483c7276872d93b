//go:build race

package adapt_test

// thinning divides the inputs of the long tests. The race detector makes them ten times
// as slow, and needs only a few inputs to see what goroutines share.
const thinning = 25
