package rawjson

import (
	"iter"
	"math/bits"
	"slices"
	"unsafe"
)

// A Fault is what a [Scanner] found wrong. Of two, the greater one counts.
type Fault int

// The faults. A Scanner reads on past a repeated name, and stops at the others.
const (
	NoFault Fault = iota
	RepeatedName
	Malformed
	TooDeep
)

// MaxDepth is the JSON library's limit, which has to decode what passes here.
const MaxDepth = 10_000

// A Scanner validates JSON while its caller takes it apart, so that a message
// is read once. It accepts what the JSON library does with [Options]. What it
// returns aliases the data, and is valid only if [Scanner.End] says so.
type Scanner struct {
	data   []byte
	pos    int
	levels int // how many more containers may open
	fault  Fault
}

// Scan returns a Scanner for one value, in which containers may nest depth deep.
func Scan(data []byte, depth int) Scanner {
	return Scanner{data: data, levels: min(depth, MaxDepth)}
}

// End is called once the value has been read. Anything after it is a fault.
func (s *Scanner) End() Fault {
	if s.Peek(); s.pos < len(s.data) {
		s.stop(Malformed)
	}
	return s.fault
}

// Peek returns the first byte of the next value, or 0 at the end.
func (s *Scanner) Peek() byte {
	for ; s.pos < len(s.data); s.pos++ {
		if c := s.data[s.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

// Value reads the next value whole.
func (s *Scanner) Value() []byte {
	first := s.Peek()
	start := s.pos
	switch first {
	case '"':
		s.text()
	case '{':
		var seen names
		for more := s.enter('}'); more; more = s.next('}') {
			s.name(&seen)
			s.Value()
		}
	case '[':
		for more := s.enter(']'); more; more = s.next(']') {
			s.Value()
		}
	case 't':
		s.literal("true")
	case 'f':
		s.literal("false")
	case 'n':
		s.literal("null")
	default:
		s.number()
	}
	return s.data[start:s.pos:s.pos]
}

// Members reads the next value, and yields its unquoted names if it is an
// object. The loop must read one value for each, and run to its end.
func (s *Scanner) Members() iter.Seq[string] {
	return func(yield func(string) bool) {
		if s.Peek() != '{' {
			s.Value()
			return
		}
		var seen names
		for more := s.enter('}'); more && yield(s.name(&seen)); {
			more = s.next('}')
		}
	}
}

func (s *Scanner) stop(fault Fault) {
	s.fault, s.pos = max(s.fault, fault), len(s.data)
}

// take reads c if that is the very next byte.
func (s *Scanner) take(c byte) bool {
	if s.pos < len(s.data) && s.data[s.pos] == c {
		s.pos++
		return true
	}
	return false
}

func (s *Scanner) expect(c byte) {
	if s.Peek(); !s.take(c) {
		s.stop(Malformed)
	}
}

// enter opens a container, and reports whether it has an item.
func (s *Scanner) enter(closing byte) bool {
	s.pos++
	if s.levels--; s.levels < 0 {
		s.stop(TooDeep)
		return false
	}
	return s.Peek() != closing || s.next(closing)
}

// next reports whether a container has another item, and closes it if not.
func (s *Scanner) next(closing byte) bool {
	if s.Peek(); s.take(',') {
		return true
	}
	s.expect(closing)
	s.levels++
	return false
}

// name reads a member up to its value.
func (s *Scanner) name(seen *names) string {
	if s.Peek() != '"' {
		s.stop(Malformed)
		return ""
	}
	start := s.pos
	isPlain := s.text()
	var text []byte
	if isPlain {
		text = s.data[start+1 : s.pos-1]
	} else {
		text = unquote(s.data[start:s.pos])
	}
	name := unsafe.String(unsafe.SliceData(text), len(text))
	if !seen.add(name) {
		s.fault = max(s.fault, RepeatedName)
	}
	s.expect(':')
	return name
}

// text reads a string. If it reports true, that is ASCII with no escapes.
func (s *Scanner) text() (isPlain bool) {
	var seen word
	for data, i := s.data, s.pos+1; i < len(data); {
		for ; i+wordBytes <= len(data); i += wordBytes {
			w := load(data, i)
			seen |= w
			if specials := w.specials(); specials != 0 {
				i += specials.first()
				break
			}
			if hasKernel && i-s.pos > blockBytes { // Most strings end sooner, and for those words are quicker.
				break
			}
		}
		if i == len(data) {
			break
		} else if c := data[i]; c == '"' {
			s.pos = i + 1
			return seen&topBits == 0
		} else if shortEscape(data, i) != 0 {
			seen = topBits
			if i += shortEscapeBytes; !hasKernel {
				i = skipShortEscapes(data, i)
			}
		} else if !isSpecial(c) {
			seen, i = seen|word(c), i+1
		} else if end := skipLongEscapes(data, i); end > i {
			seen, i = topBits, end
		} else {
			break
		}
		if hasKernel && i+readBlockBytes <= len(data) {
			seen = topBits
			i += skipSome(data[i:])
		}
	}
	s.stop(Malformed)
	return false
}

// skipLongEscapes returns the end of the \u escapes at i. They come in runs, since some writers escape all that is not ASCII.
func skipLongEscapes(data []byte, i int) int {
	for {
		if _, ok := longEscape(data, i); !ok {
			return i
		}
		i += longEscapeBytes
	}
}

// skipShortEscapes reads on in a string while it has no other special bytes, and stops within a block of the data's end.
func skipShortEscapes(data []byte, i int) int {
	for i+blockBytes < len(data) {
		text, next := (*[blockBytes + 1]byte)(data[i:]), blockBytes
		for specials := (*block)(text[:]).specials(); specials != 0; {
			at := bits.TrailingZeros64(specials) % blockBytes
			if text[at] != '\\' || shortEscaped[text[at+1]] == 0 {
				return i + at
			}
			specials &^= 0b11 << at
			next = max(next, at+shortEscapeBytes)
		}
		i += next
	}
	return i
}

func (s *Scanner) literal(want string) {
	if end := s.pos + len(want); end <= len(s.data) && string(s.data[s.pos:end]) == want {
		s.pos = end
	} else {
		s.stop(Malformed)
	}
}

func (s *Scanner) number() {
	if s.take('-'); !s.take('0') {
		s.digits()
	}
	if s.take('.') {
		s.digits()
	}
	if s.take('e') || s.take('E') {
		if !s.take('+') {
			s.take('-')
		}
		s.digits()
	}
}

// digits reads one digit or more.
func (s *Scanner) digits() {
	start := s.pos
	for s.pos < len(s.data) && '0' <= s.data[s.pos] && s.data[s.pos] <= '9' {
		s.pos++
	}
	if s.pos == start {
		s.stop(Malformed)
	}
}

// names is the set of one object's names. Most objects have too few to be worth a map.
type names struct {
	count int
	few   [16]string
	more  map[string]struct{}
}

// add reports whether name is new.
func (n *names) add(name string) bool {
	if slices.Contains(n.few[:n.count], name) {
		return false
	}
	if n.count < len(n.few) {
		n.few[n.count] = name
		n.count++
		return true
	}
	if n.more == nil {
		n.more = map[string]struct{}{}
	}
	before := len(n.more)
	n.more[name] = struct{}{}
	return len(n.more) > before
}
