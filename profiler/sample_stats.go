package profiler

import (
	"cmp"
	"slices"

	"github.com/unskew/unskew/stats"
)

// These empirical constants control FindWideKeys and ChooseSaltColumns.
const (
	// wideKeyFactor is the ratio of a key's mean row size to the table's above which the key is
	// wide. minWideKeyShare is the fraction of the sampled bytes that such a key must have.
	wideKeyFactor   = 2
	minWideKeyShare = 0.01
	// minDistinctValues is the minimum estimated number of distinct values that the salt columns
	// must have within one key. It is 250 values for each of 200 partitions.
	minDistinctValues = 50_000
	// minKeyPairs is the minimum number of pairs of sampled rows with equal keys that
	// ChooseSaltColumns requires to estimate a column's distinct count within a key.
	minKeyPairs = 100
	// maxSaltColumns is the maximum number of columns that ChooseSaltColumns selects, and
	// maxSaltCandidates is the maximum number that it evaluates.
	maxSaltColumns    = 3
	maxSaltCandidates = 8
)

// FindWideKeys returns up to stats.MaxWideKeys keys whose mean row size exceeds
// wideKeyFactor times the sample's mean and that have at least minWideKeyShare of its bytes,
// by descending total size. keyHashes and rowBytes contain the key hash and the size in
// memory of each row.
func FindWideKeys(keyHashes []uint64, rowBytes []float64) []stats.WideKey {
	var totalBytes float64
	for _, size := range rowBytes {
		totalBytes += size
	}
	minRowBytes := wideKeyFactor * totalBytes / float64(max(len(rowBytes), 1))
	if len(rowBytes) == 0 || slices.Max(rowBytes) <= minRowBytes {
		return nil
	}
	keyBytes, keyRows := map[uint64]float64{}, map[uint64]float64{}
	for row, hash := range keyHashes {
		keyBytes[hash] += rowBytes[row]
		keyRows[hash]++
	}
	var wideKeys []stats.WideKey
	for hash, size := range keyBytes {
		if mean := size / keyRows[hash]; mean > minRowBytes && size >= minWideKeyShare*totalBytes {
			wideKeys = append(wideKeys, stats.WideKey{Hash: hash, RowBytes: mean})
		}
	}
	slices.SortFunc(wideKeys, func(a, b stats.WideKey) int {
		return cmp.Or(cmp.Compare(keyBytes[b.Hash], keyBytes[a.Hash]), cmp.Compare(a.Hash, b.Hash))
	})
	return wideKeys[:min(len(wideKeys), stats.MaxWideKeys)]
}

// TaggedColumn is the sample of the column Name. Tags contains a hash of the column's value
// in each sampled row.
type TaggedColumn struct {
	Name string
	// ValueBytes is the mean size of a variable-length value, or 0 for a fixed-length column.
	ValueBytes float64
	Tags       []uint64
}

// SaltCandidates contains the sampled columns of a table, in order of preference as salt
// columns.
type SaltCandidates []TaggedColumn

// RankSaltCandidates returns columns in order of preference: first those with an estimated
// minDistinctValues or more distinct values, by ascending ValueBytes, and then the other columns by
// descending distinct count. Ties keep the table's column order, in which an identifier is
// usually first.
func RankSaltCandidates(columns []TaggedColumn) SaltCandidates {
	collisions := map[string]int{}
	for _, column := range columns {
		rowCount := len(column.Tags)
		collisions[column.Name] = max(countEqualPairs(column.Tags)-rowCount*rowCount/2/minDistinctValues, 0)
	}
	return slices.SortedStableFunc(slices.Values(columns), func(a, b TaggedColumn) int {
		return cmp.Or(cmp.Compare(collisions[a.Name], collisions[b.Name]), cmp.Compare(a.ValueBytes, b.ValueBytes))
	})
}

// ChooseSaltColumns returns the values of stats.SampleStats.SaltColumns and DistinctRows for the
// key whose hash in each sampled row is in keyHashes. isComplete is true if c includes every
// column of the table.
//
// If a fraction f of the pairs of rows with equal keys are also equal in some columns, those
// columns have about 1/f distinct values within a key. Columns are added greedily until that
// estimate reaches minDistinctValues.
func (c SaltCandidates) ChooseSaltColumns(keyHashes []uint64, isComplete bool) (names []string, distinctRows float64) {
	keyPairs := countEqualPairs(keyHashes)
	if keyPairs < minKeyPairs {
		return nil, 0
	}
	maxCollisions := keyPairs / minDistinctValues
	tags, collisions := keyHashes, keyPairs
	for range maxSaltColumns {
		bestTags, bestName := tags, ""
		for _, column := range c[:min(len(c), maxSaltCandidates)] {
			combined := combineTags(tags, column.Tags)
			if count := countEqualPairs(combined); count < collisions {
				bestTags = combined
				bestName = column.Name
				collisions = count
			}
			if collisions <= maxCollisions {
				return append(names, bestName), 0
			}
		}
		if bestName == "" {
			break
		}
		tags = bestTags
		names = append(names, bestName)
	}
	for _, column := range c {
		tags = combineTags(tags, column.Tags)
	}
	if collisions = countEqualPairs(tags); isComplete && collisions > maxCollisions {
		return nil, float64(keyPairs) / float64(collisions)
	}
	return nil, 0
}

// combineTags returns a slice whose element i is a hash of a[i] and b[i]. a and b must have
// equal lengths.
func combineTags(a, b []uint64) []uint64 {
	const multiplier = 0x9E3779B97F4A7C15 // 2^64 divided by the golden ratio, as in Fibonacci hashing
	combined := make([]uint64, len(a))
	for i := range a {
		combined[i] = (a[i]^a[i]>>32)*multiplier + b[i]
	}
	return combined
}

// countEqualPairs returns the number of unordered pairs of equal elements in tags.
func countEqualPairs(tags []uint64) (pairCount int) {
	counts := make(map[uint64]int, len(tags))
	for _, tag := range tags {
		pairCount += counts[tag]
		counts[tag]++
	}
	return pairCount
}
