//go:build !amd64 || purego

package rawjson

const hasKernel = false

func classify(c *classes, b, before *block) {
	panic("rawjson: no vector kernel on this platform")
}
