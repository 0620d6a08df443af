package sparksql

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestClassifyDistribution(t *testing.T) {
	const trials = 100
	random := rand.New(rand.NewPCG(1, 2))
	newUniform := func(keys uint64) func(int) uint64 { return func(int) uint64 { return 1 + random.Uint64N(keys) } }
	newZipf := func(exponent float64) func(int) uint64 {
		zipf := rand.NewZipf(random, exponent, 1, 1e9)
		return func(int) uint64 { return zipf.Uint64() }
	}
	withHotKey := func(share float64, rest func(int) uint64) func(int) uint64 {
		return func(row int) uint64 {
			if random.Float64() < share {
				return 0
			}
			return rest(row)
		}
	}
	newSortedRuns := func(length int) func(int) uint64 { return func(row int) uint64 { return uint64(row / length) } }

	for _, c := range []struct {
		name     string
		rows     int
		key      func(row int) uint64
		expected distributionClass
	}{
		{"the whole table", sampleRowCount - 1, newUniform(1e9), fewKeys},
		{"a dozen keys", sampleRowCount, newUniform(12), fewKeys},
		{"2,000 keys", sampleRowCount, newUniform(2000), fewKeys},
		{"20,000 keys", sampleRowCount, newUniform(20_000), fewKeys},
		{"a hot key among 5,000", sampleRowCount, withHotKey(0.9, newUniform(5000)), fewKeys},
		{"200,000 keys", sampleRowCount, newUniform(200_000), longTail},
		{"a very hot key among millions", sampleRowCount, withHotKey(0.97, newUniform(1e7)), unknownDistribution},
		{"a power law", sampleRowCount, newZipf(1.1), longTail},
		{"a steep power law", sampleRowCount, newZipf(1.5), unknownDistribution},
		{"a hot key and a power law", sampleRowCount, withHotKey(0.8, newZipf(1.1)), unknownDistribution},
		{"sorted, in pairs", sampleRowCount, newSortedRuns(2), unknownDistribution},
		{"sorted, in short runs", sampleRowCount, newSortedRuns(30), unknownDistribution},
		{"sorted, in long runs", sampleRowCount, newSortedRuns(3000), unknownDistribution},
		{"only the first key", sampleRowCount, newSortedRuns(sampleRowCount), unknownDistribution},
		{"millions of keys", sampleRowCount, newUniform(1e7), flatTail},
		{"a hot key among millions", sampleRowCount, withHotKey(0.5, newUniform(1e7)), flatTail},
	} {
		correctCount := 0
		for range trials {
			p := &rowSample{rowCount: c.rows, keyCounts: map[string][2]int{}}
			for row := range c.rows {
				p.addKey(strconv.FormatUint(c.key(row), 10), row)
			}
			if p.classifyDistribution() == c.expected {
				correctCount++
			}
		}
		if correctCount < trials*9/10 {
			t.Errorf("%s: class %d was selected in %d of %d trials, expected at least 90%%", c.name, c.expected, correctCount, trials)
		}
	}
}
