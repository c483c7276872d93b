package uri

import "slices"

// An Index narrows many templates down to those that a URI starts like. The zero value is empty.
type Index struct {
	byPrefix map[string][]int
	lengths  []int // of the prefixes, each once
	size     int
}

// Add gives a template the next number, from 0.
func (x *Index) Add(p *Pattern) {
	if x.byPrefix == nil {
		x.byPrefix = map[string][]int{}
	}
	prefix := p.literals[0]
	x.byPrefix[prefix] = append(x.byPrefix[prefix], x.size)
	x.size++
	if !slices.Contains(x.lengths, len(prefix)) {
		x.lengths = append(x.lengths, len(prefix))
	}
}

// Candidates returns, in order, the numbers of the templates that may match a normalized URI.
func (x *Index) Candidates(normal string) (numbers []int) {
	for _, n := range x.lengths {
		if n <= len(normal) {
			numbers = append(numbers, x.byPrefix[normal[:n]]...)
		}
	}
	slices.Sort(numbers)
	return numbers
}
