package results

import (
	"fmt"
	"slices"
	"time"
)

// A Ratio sums up ratios that were each taken within one round, so that a change in the machine's speed
// between rounds does not count. The zero Ratio means that there was nothing to compare.
type Ratio struct {
	Median, Low, High float64
}

// OverBest divides the rate of each round by the highest rate that a peer had in that round.
func OverBest(rates []float64, peers ...[]float64) Ratio {
	if len(rates) == 0 || len(peers) == 0 {
		return Ratio{}
	}
	ratios := make([]float64, len(rates))
	for round, rate := range rates {
		best := 0.0
		for _, peer := range peers {
			best = max(best, peer[round])
		}
		ratios[round] = rate / best
	}
	slices.Sort(ratios)
	n := len(ratios)
	return Ratio{Median: (ratios[(n-1)/2] + ratios[n/2]) / 2, Low: ratios[0], High: ratios[n-1]}
}

// Rates turns the time of an operation in each round into operations a second.
func Rates(times []time.Duration) []float64 {
	rates := make([]float64, len(times))
	for i, t := range times {
		rates[i] = 1 / t.Seconds()
	}
	return rates
}

// String gives the median, and the range if there is one, as in "1.25x (1.10 to 1.31)".
func (r Ratio) String() string {
	switch {
	case r == Ratio{}:
		return ""
	case r.Low == r.High:
		return fmt.Sprintf("%.2fx", r.Median)
	}
	return fmt.Sprintf("%.2fx (%.2f to %.2f)", r.Median, r.Low, r.High)
}
