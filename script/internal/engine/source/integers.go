package source

import (
	"errors"
	"iter"
	"strconv"
	"strings"
	"sync"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
)

// safeBits is how many bits of an integer a JavaScript number holds.
const safeBits = 53

var integerLiteral = lazy.Regexp(`^(?i:[1-9][\d_]*|0x[\da-f_]+|0o[0-7_]+|0b[01_]+)$`)

// numberSoFar matches text after which digits are a fraction or an exponent.
var numberSoFar = lazy.Regexp(`(\.|[\d.][eE][+-])$`)

// markBigIntegers makes a BigInt of each integer literal that a number would round, so that an id in the
// script equals the same id in a result.
func (d *draft) markBigIntegers() (changed bool) {
	starts := sync.OnceValue(d.tokenStarts)
	for i, line := range d.lines {
		added := 0
		column, counted := 1, 0
		for start, end := range longIntegers(line) {
			column += width(line[counted:start])
			counted = start
			if starts()[Position{i + 2, column}] { // The opening is line 1.
				d.insert(i, end+added, "n")
				added++
				changed = true
			}
		}
	}
	return changed
}

// tokenStarts returns the places in the source map, which tell literals from digits in strings and comments.
// Long integers are made names for this, since esbuild folds a number into the operators round it.
func (d *draft) tokenStarts() map[Position]bool {
	named := draft{minify: d.minify}
	for _, line := range d.lines {
		text := []byte(line)
		for start := range longIntegers(line) {
			text[start] = '_'
		}
		named.lines = append(named.lines, string(text))
	}
	starts := map[Position]bool{}
	for m := range mappings(named.stripTypes().Map) {
		starts[m.original] = true
	}
	return starts
}

// longIntegers yields the bounds of each word that may be an integer past JavaScript's safe range.
func longIntegers(line string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for start := 0; start < len(line); {
			end := len(line) - len(strings.TrimLeftFunc(line[start:], isWordPart))
			hasFraction := strings.HasPrefix(line[end:], ".") && line[start] != '0' // After 0x, 0o or 0b, a dot starts a member.
			if !hasFraction && isLongInteger(line[start:end]) && !numberSoFar().MatchString(line[max(0, start-3):start]) && !yield(start, end) {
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
