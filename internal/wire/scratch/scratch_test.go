package scratch_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/wire/scratch"
)

func TestWhatWasBuiltOutlivesLaterBuilds(t *testing.T) {
	sizes := []int{1, 1000, 10, scratch.MaxBytes / 2, scratch.MaxBytes + 1, 1000, scratch.MaxBytes + 1, 10}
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
	b := scratch.Get()
	defer b.Release()
	if len(b.Bytes) != 0 {
		t.Errorf("the next buffer holds %q", b.Bytes)
	}
}
