package input

// A union is a choice among alternatives that is being made for a value.
type union struct {
	shape        *shape
	alternatives []*node
	outer        *union
}

// isRepeated reports whether the same choice is already being made for the value.
func (u *union) isRepeated() bool {
	nesting := 0
	for outer := u.outer; outer != nil; outer = outer.outer {
		if nesting++; nesting == maxNesting || outer.alternatives[0] == u.alternatives[0] {
			return true
		}
	}
	return false
}

// union checks that an alternative fits. One that takes the value as it is comes before one that has to mend it.
// If none fits, the mistakes are those for the alternative that was most likely meant.
func (c *checker) union(u *union, value []byte, in setting) []byte {
	if u.isRepeated() {
		return value
	}
	in.outer = u
	passes := []bool{true, false}
	if in.isExact {
		passes = passes[:1]
	}
	var closest []mistake
	for _, in.isExact = range passes {
		closest = nil
		for _, n := range u.alternatives {
			mended, mistakes := c.try(c.shapeOf(n), value, in)
			if len(mistakes) == 0 {
				return mended
			}
			if closest == nil || c.distance(mistakes) < c.distance(closest) {
				closest = mistakes
			}
		}
	}
	if c.distance(closest) >= otherValue {
		c.mismatch(&shape{unions: [][]*node{u.alternatives}}, value)
	} else {
		c.mistakes = append(c.mistakes, closest...)
	}
	return value
}

// What a mistake counts against an alternative. Any other counts 1.
const (
	otherTag   = 100     // A member that tells the alternatives apart has another constant.
	otherValue = 100_000 // The value as a whole is of another kind.
)

func (c *checker) distance(mistakes []mistake) int {
	total := 0
	for _, m := range mistakes {
		switch depth := len(m.path) - len(c.path); {
		case m.wanted != nil && depth == 0:
			total += otherValue
		case m.wanted != nil && depth == 1 && len(m.wanted.enum) == 1:
			total += otherTag
		default:
			total++
		}
	}
	return total
}
