//go:build amd64 && unix && !purego

package rawjson

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// fenced returns a page of memory between two that end the process when they are touched.
func fenced(t *testing.T) []byte {
	size := os.Getpagesize()
	pages, err := unix.Mmap(-1, 0, 3*size, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { unix.Munmap(pages) })
	page := pages[size : 2*size : 2*size]
	if err := unix.Mprotect(page, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	return page
}

// Go checks no bounds in assembly.
func TestKernelStaysWithinItsSlices(t *testing.T) {
	needKernel(t)
	in, out := fenced(t), fenced(t)
	for _, piece := range pieces {
		for size := range 4 * readBlockBytes {
			sample := []byte(strings.Repeat(piece, size))[:size]
			want, _ := appendEscaped(nil, sample)
			for _, text := range [][]byte{in[:size:size], in[len(in)-size:]} {
				copy(text, sample)
				skipSome(text)
				isUTF8(text)
				Index(text, "xy")
				unescapeSome(out[len(out)-size:], text)
				for room := range 2*size + 2*writeBlockBytes {
					for _, dst := range [][]byte{out[:0:room], out[len(out)-room : len(out)-room]} {
						if got, _ := appendEscaped(dst, text); string(got) != string(want) {
							t.Fatalf("with room for %d, %q was escaped as %q", room, sample, got)
						}
					}
				}
			}
		}
	}
}
