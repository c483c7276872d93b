// Search measures tool search on real catalogs and labelled queries.
package main

import (
	"flag"
	"fmt"
	"log"

	"github.com/toolbus-mcp/toolbus/internal/rank"
)

func main() {
	dir := flag.String("data", "../../shared/data", "the `folder` with catalogs/ and queries/")
	flag.Parse()
	sets, err := readSets(*dir)
	if err != nil {
		log.Fatal(err)
	}
	mean := 0.0
	for _, s := range sets {
		x := rank.New(s.docs)
		hits, n := 0.0, 0.0
		for _, q := range s.queries {
			if q.heldOut() {
				continue
			}
			var found []label
			for _, h := range x.Search(q.Query, 5) {
				found = append(found, label{s.docs[h.Doc].Server, s.docs[h.Doc].Name})
			}
			n++
			if q.answeredBy(found) {
				hits++
			}
		}
		fmt.Printf("%-20s %5.1f\n", s.name, 100*hits/n)
		mean += 100 * hits / n / float64(len(sets))
	}
	fmt.Printf("%-20s %5.1f\n", "mean, tuning half", mean)
}
