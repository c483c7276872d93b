package source

import (
	"errors"
	"iter"
	"strconv"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
)

// safeBits is how many bits of an integer a JavaScript number holds.
const safeBits = 53

var integerLiteral = lazy.Regexp(`^(?i:[1-9][\d_]*|0x[\da-f_]+|0o[0-7_]+|0b[01_]+)$`)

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

// longIntegers yields the bounds of each word that may be an integer past JavaScript's safe range.
func longIntegers(line string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for start := 0; start < len(line); {
			end := len(line) - len(strings.TrimLeftFunc(line[start:], isWordPart))
			hasFraction := strings.HasPrefix(line[end:], ".") && line[start] != '0' // After 0x, 0o or 0b, a dot starts a member.
			if !hasFraction && isLongInteger(line[start:end]) && !yield(start, end) {
				return
			}
			start = end + 1
		}
	}
}

// isLongInteger reports whether word is an integer literal, in any base, past the safe range.
// It leaves out round ones such as 1000000000000000000, which are factors in arithmetic and not ids.
func isLongInteger(word string) bool {
	if len(word) < len("9007199254740992") || !integerLiteral().MatchString(word) {
		return false
	}
	digits := strings.ToLower(strings.ReplaceAll(word, "_", ""))
	roundZeros := 9
	if strings.HasPrefix(digits, "0b") {
		roundZeros = 32
	}
	_, err := strconv.ParseUint(digits, 0, safeBits)
	return errors.Is(err, strconv.ErrRange) && !strings.HasSuffix(digits, strings.Repeat("0", roundZeros))
}
