//go:build !race

package adapt_test

const thinning = 1
