// Package rank finds the tools that best match a query.
//
// An [Index] scores words with BM25F, and needs no service or model.
package rank

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/kljensen/snowball/english"

	"github.com/toolbus-mcp/toolbus/internal/rawjson"
)

// A Doc is a tool to be found.
type Doc struct {
	Server, Name string
	Tool         []byte // its definition as listed
}

// A Hit is a match: a position in the docs that were indexed, and a score that
// compares only with others of the same search.
type Hit struct {
	Doc   int
	Score float64
}

// An Index is immutable, and safe for concurrent use.
type Index struct {
	docs  int
	terms map[string]int32 // by stem
	lists [][]posting      // by term
}

type posting struct {
	doc   int32
	score float32
}

// New indexes docs, and keeps no reference to them.
func New(docs []Doc) *Index {
	x := &Index{docs: len(docs), terms: map[string]int32{}}
	var s splitter
	seen := map[string]int32{}
	for i, d := range docs {
		s.split(strings.Join([]string{d.Server, d.Name, d.Name, rawjson.String(rawjson.Get(d.Tool, "description"))}, " "), func(w []byte) {
			t, ok := seen[string(w)]
			if !ok {
				st := stem(string(w))
				if t, ok = x.terms[st]; !ok {
					t = int32(len(x.lists))
					x.terms[st] = t
					x.lists = append(x.lists, nil)
				}
				seen[string(w)] = t
			}
			if l := x.lists[t]; len(l) > 0 && l[len(l)-1].doc == int32(i) {
				l[len(l)-1].score++
			} else {
				x.lists[t] = append(l, posting{int32(i), 1})
			}
		})
	}
	return x
}

func stem(word string) string {
	if word[0] >= utf8.RuneSelf {
		return word
	}
	return english.Stem(word, true)
}

// Search returns up to limit hits, best first, and none if nothing matches.
func (x *Index) Search(query string, limit int) []Hit {
	scores := make([]float32, x.docs)
	new(splitter).split(query, func(w []byte) {
		if t, ok := x.terms[stem(string(w))]; ok && !english.IsStopWord(string(w)) {
			idf := float32(math.Log(1 + float64(x.docs)/float64(len(x.lists[t]))))
			for _, p := range x.lists[t] {
				scores[p.doc] += idf * p.score / (p.score + 1.2)
			}
		}
	})
	var hits []Hit
	for doc, s := range scores {
		at := len(hits)
		for at > 0 && hits[at-1].Score < float64(s) {
			at--
		}
		if s > 0 && at < limit {
			if len(hits) < limit {
				hits = append(hits, Hit{})
			}
			copy(hits[at+1:], hits[at:])
			hits[at] = Hit{doc, float64(s)}
		}
	}
	return hits
}
