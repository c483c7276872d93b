//go:build !purego

package rawjson

import "golang.org/x/sys/cpu"

// hasKernel is whether [classify] can run. Tests turn it off to get the portable loops.
var hasKernel = cpu.X86.HasAVX2

// classify sorts the bytes of b into c. If it is given the block before b, it checks the UTF-8 as well.
// It reads nothing but those two blocks.
//
//go:noescape
func classify(c *classes, b, before *block)
