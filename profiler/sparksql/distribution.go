package sparksql

import "strings"

// distributionClass classifies a key's frequency distribution, and selects the counting
// method. A misclassification causes an extra scan, so an inconclusive sample is classified as
// unknownDistribution.
type distributionClass int

const (
	unknownDistribution distributionClass = iota
	// fewKeys means that every distinct key fits in the result of an exact count.
	fewKeys
	// longTail means that shuffling the distinct keys is slower than a second scan of columnar
	// files.
	longTail
	// flatTail means that the distinct keys are so numerous and uniform that shuffling them is
	// slower than a second scan, even if that scan parses text or executes a join.
	flatTail
)

// maxFewKeys and minFlatTailKeys are the distinct count thresholds of the classes fewKeys and
// flatTail. They are empirical, as are the ratios in classifyDistribution, and affect speed
// but not accuracy.
const (
	// maxFewKeys is maxExactCountKeys/8, so that an exact count still succeeds if the distinct
	// count is underestimated.
	maxFewKeys      = 1 << 15
	minFlatTailKeys = 1 << 20
)

// addKey counts hash, the key hash of row rowIndex, in the half of the sample that
// contains that row. A "!" prefix on hash also increments s.slowHashRows.
func (s *rowSample) addKey(hash string, rowIndex int) {
	if strings.HasPrefix(hash, "!") {
		s.slowHashRows++
	}
	halves := s.keyCounts[hash]
	halves[2*rowIndex/s.rowCount]++
	s.keyCounts[hash] = halves
}

// classifyDistribution estimates the key's distribution class from the frequencies of
// rare keys in the sample.
func (s *rowSample) classifyDistribution() distributionClass {
	var (
		keysWithCount [4]int // the number of keys that occur 1, 2 and 3 times
		splitPairs    int    // the number of keys that occur once in each half
		oneHalfKeys   int    // the number of keys that occur in only one half
	)
	for _, halves := range s.keyCounts {
		if count := halves[0] + halves[1]; count < len(keysWithCount) {
			keysWithCount[count]++
		}
		switch {
		case halves == [2]int{1, 1}:
			splitPairs++
		case min(halves[0], halves[1]) == 0:
			oneHalfKeys++
		}
	}
	f1, f2, f3 := keysWithCount[1], keysWithCount[2], keysWithCount[3]

	// fN is the number of keys that occur N times. The Chao1 estimator of the number of
	// unobserved keys is f1² / (2 f2). It assumes random row order (isShuffled), in which half
	// of the f2 pairs are split between the halves of the sample. It also assumes that rare keys
	// are equally frequent (isUniform), in which case f3 is about 2 f2² / (3 f1). A power law
	// has at least twice that f3, and Chao1 greatly underestimates its key count.
	isShuffled := splitPairs >= 4
	isUniform := f1*(f3-2) <= f2*f2
	switch {
	case s.rowCount < sampleRowCount, // the sample contains every row of the table
		oneHalfKeys == 0 && len(s.keyCounts) > 1,
		isShuffled && isUniform && oneHalfKeys*oneHalfKeys/(4*splitPairs) <= maxFewKeys:
		return fewKeys
	case f1 >= sampleRowCount/8 && f1*f1/(2*f2+1) >= minFlatTailKeys:
		return flatTail
	case f1 >= sampleRowCount/8 && f1 >= 10*f2 && s.slowHashRows < sampleRowCount/8:
		// A power law with these frequencies has about 400,000 keys in ten million rows. At that
		// key count, the bucket filter is faster only if hashing every row is fast, so the
		// condition also limits s.slowHashRows.
		return longTail
	}
	return unknownDistribution
}
