package scratch_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/wire/scratch"
)

func TestWhatWasBuiltOutlivesLaterBuilds(t *testing.T) {
	sizes := []int{1, 1000, 10, 2 << 20, 2 << 20, 5 << 20, 1000, 5 << 20, 10}
	var built [][]byte
	for i, size := range sizes {
		data, err := scratch.Build(func(dst []byte) ([]byte, error) {
			return append(dst, bytes.Repeat([]byte{byte(i)}, size)...), nil
		})
		if err != nil {
			t.Fatal(err)
		}
		built = append(built, data)
	}
	for i, size := range sizes {
		if !bytes.Equal(built[i], bytes.Repeat([]byte{byte(i)}, size)) {
			t.Errorf("value %d, of %d bytes, has changed", i, size)
		}
	}
}

func TestAFailedBuildLeavesNothingBehind(t *testing.T) {
	failure := errors.New("no JSON for this")
	data, err := scratch.Build(func(dst []byte) ([]byte, error) { return append(dst, "half"...), failure })
	if data != nil || err != failure {
		t.Errorf("got %q, %v", data, err)
	}
	data, err = scratch.Build(func(dst []byte) ([]byte, error) { return append(dst, "whole"...), nil })
	if string(data) != "whole" || err != nil {
		t.Errorf("the next build gave %q, %v", data, err)
	}
}

func TestAShortMessageDoesNotHoldALargeBuffer(t *testing.T) {
	var pool scratch.Pool
	b := pool.Get()
	b.Set(append(make([]byte, 0, 1<<20), "short"...))
	if got := b.Bytes(); string(got) != "short" || cap(got) > 1<<10 {
		t.Errorf("got %q in %d bytes", got, cap(got))
	}
}

// A reply can wait in two buffers, and the budget of memory leaves room for only a few times its size.
func TestALongMessageHoldsAtMostTwiceItsSize(t *testing.T) {
	const size = 200 << 10
	var pool scratch.Pool
	for _, room := range []int{size, 2 * size, 3 * size, 4 * size, 20 * size} {
		b := pool.Get()
		b.Set(make([]byte, size, room))
		if got := b.Bytes(); len(got) != size || cap(got) > 2*size {
			t.Errorf("given room for %d bytes, it holds %d in %d", room, len(got), cap(got))
		}
	}
}
