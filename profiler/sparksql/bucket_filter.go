package sparksql

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/sketch"
)

// bucketFilter specifies the hash buckets that the second scan of runBucketFilter groups by
// key, and the thresholds for listing a key in its result.
type bucketFilter struct {
	selected [bucketCount]bool
	// heavyThreshold is the row count above which a key is heavy, and is listed with its values.
	heavyThreshold int64
	// sampleThreshold is the exclusive upper bound on the top 48 hash bits of a key in the KMV
	// sample.
	sampleThreshold uint64
}

// newBucketFilter selects each bucket that can contain a heavy key, a sampled key or one of
// exactCountKeys, with thresholds derived from counts. bucketRows[i] is an upper bound on the
// row count of every key in bucket i, so all heavy keys are selected.
func newBucketFilter(counts *keyCounts, bucketRows []int64, exactCountKeys []uint64) *bucketFilter {
	sampleRate := targetSampleSize / max(float64(counts.Unlisted.EstimateDistinctCount()), targetSampleSize)
	filter := &bucketFilter{
		heavyThreshold:  counts.Rows / int64(sketch.HeavyDivisor),
		sampleThreshold: uint64(sampleRate * (1 << 48)),
	}
	for bucket, rowCount := range bucketRows {
		minHashPrefix := uint64(bucket) << 32 // the top 48 bits of the bucket's smallest hash
		filter.selected[bucket] = rowCount > filter.heavyThreshold || minHashPrefix < filter.sampleThreshold
	}
	for _, hash := range exactCountKeys {
		filter.selected[hash>>bucketShift] = true
	}
	return filter
}

// runBucketFilter counts the non-NULL keys in two scans. The first scan counts the rows of
// each hash bucket, and the second groups only the selected buckets by key, so most
// low-frequency keys are never shuffled. It returns errMethodUnsuitable if the two scans
// return different row counts for the selected buckets.
func (s *keyScan) runBucketFilter(ctx context.Context) (*keyCounts, error) {
	counts, bucketRows, err := s.runBucketHistogram(ctx)
	if err != nil {
		return nil, err
	}

	filter := newBucketFilter(counts, bucketRows, s.exactCountKeys)
	var selectedRows int64
	for bucket, rowCount := range bucketRows {
		if filter.selected[bucket] {
			selectedRows += rowCount
		} else {
			counts.Unlisted.MaxRows = max(counts.Unlisted.MaxRows, rowCount)
		}
	}
	row, err := s.queryRow(ctx, s.key.buildBucketFilterSQL(filter, s.getListOptions()), 3)
	if err != nil {
		return nil, err
	}
	var p resultParser
	if p.parseCount(row[0]) != selectedRows && p.err == nil {
		return nil, errMethodUnsuitable
	}
	counts.Heavy, counts.Light = p.parseKeyList(row[1], s.key.keyTypes)
	counts.Unlisted.MinHash = filter.sampleThreshold << 16
	counts.Unlisted.MaxRows = max(counts.Unlisted.MaxRows, p.parseCount(row[2]))
	if counts.Unlisted.MaxRows == 0 {
		counts.Unlisted = nil
	}
	return counts, p.err
}

// buildBucketFilterSQL returns a query that counts the keys in the buckets that filter
// selects. options configures the key list. The single result row has these columns:
//
//	0  the number of rows in the selected buckets
//	1  a list of KEY entries (see key_list.go)
//	2  the largest row count of an unlisted key in the selected buckets
func (k relationKey) buildBucketFilterSQL(filter *bucketFilter, options listOptions) string {
	// Encode filter.selected as a bitmap of 32-bit words, because a bit test runs twice as fast
	// as an IN list. The last word covers index bucketCount, the bucket of NULL keys.
	var words [bucketCount/32 + 1]uint64
	for bucket, selected := range filter.selected {
		if selected {
			words[bucket/32] |= 1 << (bucket % 32)
		}
	}
	bitmap := strings.Join(sqlgen.FormatItems(words[:], func(word uint64) string { return strconv.FormatUint(word, 10) }), " ")
	// explode prevents Spark from pushing the predicate down, which would recompute the
	// hash for each use of b.
	rows := fmt.Sprintf(`SELECT * FROM (SELECT *, explode(array(%s)) AS b FROM (%s))
  WHERE getbit(CAST(split('%s', ' ') AS ARRAY<BIGINT>)[shiftright(b, 5)], b & 31) = 1`, bucketSQL, k.selectHashedRows(), bitmap)
	entry := k.formatKeyEntry(options, fmt.Sprintf("%dL", filter.heavyThreshold), fmt.Sprintf("%dL", filter.sampleThreshold))
	return fmt.Sprintf("SELECT coalesce(sum(n), 0L), %s, coalesce(max(IF(entry IS NULL, n, NULL)), 0L)\nFROM (SELECT n, %s AS entry FROM (%s))",
		formatEntryList(options.maxBytes), entry, k.selectHashes(k.selectCounts(rows), "false"))
}
