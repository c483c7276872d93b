package rank

import (
	"cmp"
	"slices"
)

const (
	shortlist      = 200 // tools that each kind of search puts forward
	meaningWeight  = 0.5 // of a score; the rest is words
	sentenceWeight = 0.9 // of meaning, for a query's best sentence; the rest is the whole
)

// fuse scores tools by words and by meaning. Each is scaled so that the
// ordinary tool has 0 and the best 1, so no model's range of cosines matters.
// The vectors are those of the query's parts.
func fuse(x *Index, t *table, query string, vectors []vector, limit int) []Hit {
	limit = min(limit, len(t.vectors))
	n := max(shortlist, limit)
	hits := x.Search(query, n)
	listed := make([]bool, len(t.vectors))
	for i, hit := range slices.Backward(hits) { // The best is the measure, so it changes last.
		hits[i].Score = (1 - meaningWeight) * hit.Score / hits[0].Score
		listed[hit.Doc] = true
	}
	for _, v := range vectors {
		for _, doc := range t.near(v, max(limit, min(n, 2*shortlist/len(vectors)))) {
			if !listed[doc] {
				hits, listed[doc] = append(hits, Hit{Doc: doc}), true
			}
		}
	}
	addMeaning(hits, t, vectors)
	named := x.named[nameKey(query)]
	for i, hit := range hits {
		if slices.Contains(named, int32(hit.Doc)) {
			hits[i].Score += 2 // A tool's exact name beats any likeness.
		}
	}
	slices.SortFunc(hits, func(a, b Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), a.Doc-b.Doc) })
	return hits[:min(limit, len(hits))]
}

func addMeaning(hits []Hit, t *table, vectors []vector) {
	likeness := make([][]float64, len(hits)) // by hit and part
	all := make([]float64, len(hits)*len(vectors))
	for i := range likeness {
		likeness[i] = all[i*len(vectors):][:len(vectors)]
	}
	for part, v := range vectors {
		typical := t.typical(v)
		for i, hit := range hits {
			likeness[i][part] = t.vectors[hit.Doc].cosine(v) - typical
		}
	}
	best := 1e-6 // A lone tool is no better than the typical one.
	for _, parts := range likeness {
		best = max(best, parts[0])
	}
	for i, parts := range likeness {
		meaning := parts[0]
		if len(parts) > 1 {
			meaning += sentenceWeight * (slices.Max(parts[1:]) - meaning)
		}
		hits[i].Score += meaningWeight * meaning / best
	}
}
