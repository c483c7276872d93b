//go:build !amd64 || purego

package rawjson

const hasKernel = false

const noKernel = "rawjson: no vector kernel on this platform"

func skipBlocks([]byte) int                     { panic(noKernel) }
func unescapeBlocks(_, _ []byte) (int, int)     { panic(noKernel) }
func escapeBlocks(_, _ []byte) (int, int, bool) { panic(noKernel) }
func findPair([]byte, byte, byte, int) int      { panic(noKernel) }
func areBlocksUTF8([]byte) bool                 { panic(noKernel) }
