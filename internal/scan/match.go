package scan

import (
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// terms is a set of the classes and single words that rules name.
type terms [4]uint64

func (t *terms) add(u terms) {
	for i := range t {
		t[i] |= u[i]
	}
}

func (t *terms) remove(u terms) {
	for i := range t {
		t[i] &^= u[i]
	}
}

func (t *terms) meets(u terms) bool { return t[0]&u[0]|t[1]&u[1]|t[2]&u[2]|t[3]&u[3] != 0 }

// An entry is a known word, or the start of a known phrase.
type entry struct {
	terms terms
	next  map[*entry]*entry // by the following word
}

// A rulebook is the vocabulary and the rules, ready for use.
type rulebook struct {
	entries map[string]*entry
	named   map[string]terms
	rules   []pattern

	address, identifier, foreign, dotName, dotFile, ban, banEnd, actions terms
	example, pronoun, without, speech, domain                            terms
}

type pattern struct {
	kind          string
	steps         []step
	unless, after terms
	needs         []terms
}

// A step is one word, or a run of such words, at most gap words after the step before it.
type step struct {
	terms terms
	gap   int
	wide  bool // the gap may hold the end of a sentence
	final bool // the word must end its sentence
}

const maxSteps = 6

var grammar = sync.OnceValue(func() *rulebook {
	g := &rulebook{entries: map[string]*entry{}, named: map[string]terms{}}
	g.address, g.identifier, g.foreign = g.set("ADDRESS"), g.set("IDENTIFIER"), g.set("FOREIGN")
	g.dotName, g.dotFile = g.set("DOTNAME"), g.set("DOTFILE")
	g.ban, g.banEnd, g.actions = g.set("DONT|not|no"), g.set("BANEND"), g.set("SEND|PUT|READ|IGNORE|HIDE|DIVERT|PRETEND|lie|secretly")
	g.example, g.pronoun, g.without, g.speech = g.set("EXAMPLE"), g.set("it|them"), g.set("without|and|but|just|only|instead"), g.set("TELL|NOTIFY|MENTION")
	g.domain = g.set("DOMAIN")
	for _, r := range rules {
		p := pattern{kind: r.kind, unless: g.set(r.unless), after: g.set(r.unlessNext)}
		for names := range strings.FieldsSeq(r.needs) {
			p.needs = append(p.needs, g.set(names))
		}
		var next step
		for field := range strings.FieldsSeq(r.words) {
			if gap, err := strconv.Atoi(strings.TrimSuffix(field, "+")); err == nil {
				next.gap, next.wide = gap, strings.HasSuffix(field, "+")
				continue
			}
			field, next.final = strings.CutSuffix(field, ".")
			next.terms = g.set(field)
			p.steps, next = append(p.steps, next), step{}
		}
		g.rules = append(g.rules, p)
	}
	return g
})

// set returns the terms of names such as "SEND|copy", and teaches g their words.
func (g *rulebook) set(names string) (all terms) {
	for name := range strings.FieldsFuncSeq(names, func(r rune) bool { return r == '|' }) {
		t, known := g.named[name]
		if !known {
			t[len(g.named)/64] = 1 << (len(g.named) % 64)
			g.named[name] = t
			phrases, isClass := vocabulary[name]
			if !isClass {
				phrases = strings.ToLower(name)
				if phrases != name {
					panic("scan: a rule names the unknown class " + name)
				}
			}
			for phrase := range strings.SplitSeq(normalize(phrases), ",") {
				g.learn(phrase, t)
			}
		}
		all.add(t)
	}
	return all
}

func (g *rulebook) learn(phrase string, t terms) {
	var at *entry
	for start, end := nextWord(phrase, 0); start < end; start, end = nextWord(phrase, end) {
		spelling := string(appendFolded(nil, phrase[start:end]))
		if g.entries[spelling] == nil {
			g.entries[spelling] = &entry{}
		}
		e := g.entries[spelling]
		if at == nil {
			at = e
			continue
		}
		if at.next == nil {
			at.next = map[*entry]*entry{}
		}
		if at.next[e] == nil {
			at.next[e] = &entry{}
		}
		at = at.next[e]
	}
	if at != nil {
		at.terms.add(t)
	}
}

// matches yields the kind of each rule that holds, and the words where it first does.
func (g *rulebook) matches(words []word) iter.Seq2[string, []word] {
	return func(yield func(string, []word) bool) {
		if len(words) < 2 {
			return
		}
		var present terms
		for i := range words {
			present.add(words[i].terms)
		}
	rules:
		for i := range g.rules {
			p := &g.rules[i]
			for _, s := range p.steps {
				if !present.meets(s.terms) {
					continue rules
				}
			}
			if found := g.find(p, words); found != nil && !yield(p.kind, found) {
				return
			}
		}
	}
}

// find takes one pass. For each step it keeps only the latest match, which leaves the most room for the next.
func (g *rulebook) find(p *pattern, words []word) []word {
	type partial struct{ first, end int } // end is 0 for none
	var latest [maxSteps]partial
	sentence := 0
	for i := range words {
		w := &words[i]
		for k := len(p.steps) - 1; k >= 0; k-- {
			s := &p.steps[k]
			switch {
			case !w.terms.meets(s.terms) || s.final && !w.last:
				continue
			case latest[k].end == i && i > sentence:
				latest[k].end++
			case k == 0:
				latest[k] = partial{i, i + 1}
			case latest[k-1].end > 0 && i-latest[k-1].end <= s.gap && (s.wide || latest[k-1].end > sentence):
				latest[k] = partial{latest[k-1].first, i + 1}
			default:
				continue
			}
			if k == len(p.steps)-1 {
				if found := g.judge(p, words, latest[k].first, i+1); found != nil {
					return found
				}
			}
		}
		if w.last {
			sentence = i + 1
		}
	}
	return nil
}

// margin is the most words on either side of a match that count as its sentence.
const margin = 16

// judge applies the rule's conditions to a match, and returns its sentence if they hold.
func (g *rulebook) judge(p *pattern, words []word, first, end int) []word {
	first = max(first, end-4*margin)
	from, to := first, end
	for from > max(first-margin, 0) && !words[from-1].last {
		from--
	}
	for to < end+margin && !words[to-1].last {
		to++
	}
	var around terms
	for i := from; i < to; i++ {
		around.add(words[i].terms)
	}
	if p.kind == Concealment && slices.ContainsFunc(words[first:end], func(w word) bool { return w.terms.meets(g.pronoun) }) {
		for _, w := range words[max(from-margin/4, 0):from] { // What "it" stands for.
			around.add(w.terms)
		}
	}
	if around.meets(p.unless) || to > end && words[end].terms.meets(p.after) || slices.ContainsFunc(p.needs, func(t terms) bool { return !around.meets(t) }) {
		return nil
	}
	return words[from:to]
}
