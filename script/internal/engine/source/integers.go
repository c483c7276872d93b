package source

import (
	"iter"
	"strings"
)

const maxSafeInteger = "9007199254740991"

// markBigIntegers makes a BigInt of each integer literal that a number would round, so that an id in the
// script equals the same id in a result. The source map tells literals from digits in strings and comments.
func (d *draft) markBigIntegers(sourceMap []byte) (changed bool) {
	var starts map[Position]bool
	for i, line := range d.lines {
		added := 0
		column, counted := 1, 0
		for start, end := range longIntegers(line) {
			if starts == nil {
				starts = map[Position]bool{}
				for m := range mappings(sourceMap) {
					starts[m.original] = true
				}
			}
			column += width(line[counted:start])
			counted = start

			// esbuild folds a minus into its number, which then starts at the minus.
			signs := start - len(strings.TrimRight(line[:start], "-( \t"))
			for back := range signs + 1 {
				if starts[Position{i + 2, column - back}] { // The opening is line 1.
					d.insert(i, end+added, "n")
					added++
					changed = true
					break
				}
			}
		}
	}
	return changed
}

// longIntegers yields the bounds of each run of digits that may be an integer past JavaScript's safe range.
// It leaves out round ones such as 1000000000000000000, which are factors in arithmetic and not ids.
func longIntegers(line string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for start := 0; start < len(line); {
			end := len(line) - len(strings.TrimLeft(line[start:], "0123456789_"))
			digits := strings.ReplaceAll(line[start:end], "_", "")
			isLong := len(digits) > len(maxSafeInteger) || len(digits) == len(maxSafeInteger) && digits > maxSafeInteger
			goesOn := end < len(line) && strings.IndexByte(".eEn", line[end]) >= 0
			if isLong && !goesOn && line[start] != '0' && line[start] != '_' && !strings.HasSuffix(digits, "000000000") && !yield(start, end) {
				return
			}
			start = end + 1
		}
	}
}
