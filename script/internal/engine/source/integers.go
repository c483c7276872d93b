package source

import (
	"iter"
	"strings"
)

const maxSafeInteger = "9007199254740991"

// longIntegers yields the bounds of each run of digits that may be an integer past JavaScript's safe range.
// It leaves out round ones such as 1000000000000000000, which are factors in arithmetic and not ids.
func longIntegers(line string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for start := 0; start < len(line); {
			end := len(line) - len(strings.TrimLeft(line[start:], "0123456789"))
			digits := line[start:end]
			isLong := len(digits) > len(maxSafeInteger) || len(digits) == len(maxSafeInteger) && digits > maxSafeInteger
			goesOn := end < len(line) && strings.IndexByte(".eEn_", line[end]) >= 0
			if isLong && !goesOn && !strings.HasSuffix(digits, "000000000") && !yield(start, end) {
				return
			}
			start = end + 1
		}
	}
}
