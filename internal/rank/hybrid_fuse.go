package rank

import (
	"cmp"
	"slices"
)

const (
	shortlist  = 200 // tools that each kind of search puts forward
	wordWeight = 0.3 // of a score; the rest is meaning
)

// fuse scores tools by words and by meaning, each on a scale from the ordinary
// tool, 0, to the best, 1, so that no model's range of cosines matters.
func fuse(x *Index, t *table, query string, parts []string, vectors []vector, limit int) []Hit {
	n := min(max(shortlist, limit), len(t.vectors))
	scores := map[int]float64{}
	words := x.Search(query, n)
	for _, hit := range words {
		scores[hit.Doc] = wordWeight * hit.Score / words[0].Score
	}
	for _, doc := range t.near(vectors[0], n) {
		scores[doc] += 0
	}
	typical := t.typical(vectors[0])
	var hits []Hit
	best := 1e-6
	for doc := range scores {
		c := t.vectors[doc].cosine(vectors[0]) - typical
		hits, best = append(hits, Hit{doc, c}), max(best, c)
	}
	for i, hit := range hits {
		hits[i].Score = scores[hit.Doc] + (1-wordWeight)*hit.Score/best
	}
	slices.SortFunc(hits, func(a, b Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), a.Doc-b.Doc) })
	return hits[:min(limit, len(hits))]
}
