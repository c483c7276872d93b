package async_test

import (
	"testing"

	"github.com/toolbus-mcp/toolbus/internal/async"
)

func countTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

func TestMapKeepsTheOrder(t *testing.T) {
	for _, n := range []int{0, 1, 63, 64, 10_000} {
		doubles := async.Map(countTo(n), func(i int) int { return 2 * i })
		if len(doubles) != n {
			t.Fatalf("got %d results for %d items", len(doubles), n)
		}
		for i, got := range doubles {
			if got != 2*i {
				t.Fatalf("result %d of %d is %d", i, n, got)
			}
		}
	}
}

func TestMapPanicsInItsCaller(t *testing.T) {
	defer func() {
		if value := recover(); value != "bad item" {
			t.Errorf("recovered %v", value)
		}
	}()
	async.Map(countTo(100_000), func(i int) int {
		if i%10_000 == 9_999 {
			panic("bad item")
		}
		return i
	})
}
