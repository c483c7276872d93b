package results

import "testing"

func TestRatiosAreTakenWithinRounds(t *testing.T) {
	for want, got := range map[string]Ratio{
		// The ratio of the medians would be 3.
		"2.00x (1.00 to 6.00)": OverBest([]float64{10, 60, 80}, []float64{5, 10, 80}, []float64{1, 5, 2}),
		"1.50x (1.00 to 2.00)": OverBest([]float64{10, 10}, []float64{10, 1}, []float64{1, 5}),
		"0.50x":                OverBest([]float64{1}, []float64{2}),
		"":                     OverBest([]float64{1}),
	} {
		if got.String() != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
