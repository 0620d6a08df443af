package sparksql

import (
	"context"
	"fmt"
	"strings"

	"github.com/unskew/unskew/sketch"
)

// runBucketHistogram runs the first scan of runBucketFilter. It returns counts, with row
// totals and HyperLogLog registers but no listed keys, and bucketRows, the row count of each
// bucket.
func (s *keyScan) runBucketHistogram(ctx context.Context) (counts *keyCounts, bucketRows []int64, err error) {
	row, err := s.queryRow(ctx, s.key.buildBucketHistogramSQL(), 3)
	if err != nil {
		return nil, nil, err
	}
	var p resultParser
	counts = &keyCounts{excludedRows: p.parseCount(row[0]), nonIntegerMask: p.parseCount(row[1])}
	counts.Unlisted = new(sketch.UnlistedKeys)
	bucketRows = make([]int64, bucketCount)
	for entry := range strings.FieldsSeq(row[2]) {
		register, count, _ := strings.Cut(entry, ":")
		hash := p.parseRegister(register)
		rowCount := p.parseCount(count)
		if rowCount > sketch.MaxRows-counts.Rows {
			p.setError(newMalformedError("the histogram's row total exceeds %d", int64(sketch.MaxRows)))
		}
		counts.Rows += rowCount
		counts.Unlisted.Registers = append(counts.Unlisted.Registers, hash)
		bucketRows[hash>>bucketShift] = rowCount
	}
	return counts, bucketRows, p.err
}

// buildBucketHistogramSQL returns a query that counts the rows in each hash bucket. The single
// result row has these columns:
//
//	0  the number of rows with a NULL in a key column
//	1  the non-integer mask
//	2  a REGISTER:ROWS entry for each non-empty bucket of non-NULL keys
func (k relationKey) buildBucketHistogramSQL() string {
	return fmt.Sprintf(`SELECT coalesce(sum(IF(b < %[1]d, 0L, n)), 0L), coalesce(bit_or(mask), 0L), concat_ws(' ', collect_list(entry))
FROM (SELECT *, IF(b < %[1]d, concat(%[2]s, ':', n), NULL) AS entry
  FROM (SELECT %[3]s AS b, count(*) AS n, min(h) AS h, bit_or(mask) AS mask FROM (%[4]s) GROUP BY 1))`, bucketCount, registerSQL, bucketSQL, k.selectHashedRows())
}
