package rank

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
)

// maxVectorSize keeps a dot product within an int32.
const maxVectorSize = 16384

// A vector is a direction, in a byte for each number.
type vector struct {
	values []byte  // int8s
	scale  float64 // brings it to length 1
}

func newVector(values []byte) vector {
	return vector{values, 1 / math.Sqrt(float64(max(1, dot(values, values))))}
}

func quantize(numbers []float32) (vector, error) {
	if len(numbers) > maxVectorSize {
		return vector{}, fmt.Errorf("the embeddings endpoint gave a vector of %d numbers; the limit is %d", len(numbers), maxVectorSize)
	}
	peak := 0.0
	for _, n := range numbers {
		peak = max(peak, math.Abs(float64(n)))
	}
	if peak == 0 || math.IsNaN(peak) || math.IsInf(peak, 0) {
		return vector{}, errors.New("the embeddings endpoint gave a vector that is empty, zero or not finite")
	}
	values := make([]byte, len(numbers))
	for i, n := range numbers {
		values[i] = byte(int8(math.Round(float64(n) / peak * math.MaxInt8)))
	}
	return newVector(values), nil
}

func (v vector) cosine(w vector) float64 { return float64(dot(v.values, w.values)) * v.scale * w.scale }

func dot(a, b []byte) (sum int32) {
	times := func(x, y byte) int32 { return int32(int8(x)) * int32(int8(y)) }
	for len(a) >= 8 && len(b) >= 8 {
		sum += times(a[0], b[0]) + times(a[1], b[1]) + times(a[2], b[2]) + times(a[3], b[3]) +
			times(a[4], b[4]) + times(a[5], b[5]) + times(a[6], b[6]) + times(a[7], b[7])
		a, b = a[8:], b[8:]
	}
	for i := range a {
		sum += times(a[i], b[i])
	}
	return sum
}

// A table holds the tools' vectors, and a sketch of each: one bit a number,
// set where it is above the tools' mean. Comparing sketches is far
// cheaper than comparing vectors, and tells which of those to compare.
type table struct {
	size     int
	vectors  []vector // by doc
	mean     []float64
	sketches []uint64 // by doc, end to end
}

func newTable(vectors []vector, size int) *table {
	t := &table{size: size, vectors: vectors, mean: make([]float64, size)}
	for _, v := range vectors {
		share := v.scale / float64(len(vectors))
		for i, n := range v.values {
			t.mean[i] += float64(int8(n)) * share
		}
	}
	for _, v := range vectors {
		t.sketches = append(t.sketches, t.sketch(v)...)
	}
	return t
}

func (t *table) sketch(v vector) []uint64 {
	words := make([]uint64, (t.size+63)/64)
	for i, n := range v.values {
		if float64(int8(n))*v.scale > t.mean[i] {
			words[i/64] |= 1 << (i % 64)
		}
	}
	return words
}

// near returns the n docs whose sketches are nearest to that of v.
func (t *table) near(v vector, n int) []int {
	sketch := t.sketch(v)
	distances := make([]uint16, len(t.vectors))
	counts := make([]int, t.size+1) // by distance
	for doc := range distances {
		distance := 0
		for i, word := range t.sketches[doc*len(sketch):][:len(sketch)] {
			distance += bits.OnesCount64(word ^ sketch[i])
		}
		distances[doc] = uint16(distance)
		counts[distance]++
	}
	radius, onEdge := 0, n
	for ; radius < t.size && counts[radius] < onEdge; radius++ {
		onEdge -= counts[radius]
	}
	docs := make([]int, 0, n)
	for doc, distance := range distances {
		if int(distance) < radius {
			docs = append(docs, doc)
		} else if int(distance) == radius && onEdge > 0 {
			docs = append(docs, doc)
			onEdge--
		}
	}
	return docs
}

// typical returns the mean cosine of v with the tools.
func (t *table) typical(v vector) float64 {
	sum := 0.0
	for i, n := range v.values {
		sum += float64(int8(n)) * t.mean[i]
	}
	return sum * v.scale
}
