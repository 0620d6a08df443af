package sparksql

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/sketch"
)

// keyCounts contains the aggregated counts of either the keys that contain a NULL, or the
// non-NULL keys.
type keyCounts struct {
	sketch.AggregatedCounts
	// excludedRows is the number of rows that were not counted because their key contains a
	// NULL. It is 0 in the counts of the keys that contain a NULL.
	excludedRows int64
	// nonIntegerMask has bit i set if key column i has text that is not a canonical
	// integer.
	nonIntegerMask int64
}

// runAggregatedCounts counts the keys that contain a NULL if nulls is set, and otherwise the
// non-NULL keys. It supports any distribution, and scans the input once, so the input may be
// nondeterministic.
func (s *keyScan) runAggregatedCounts(ctx context.Context, nulls bool) (*keyCounts, error) {
	row, err := s.queryRow(ctx, s.key.buildAggregatedCountsSQL(nulls, s.getListOptions()), 7)
	if err != nil {
		return nil, err
	}
	var p resultParser
	counts := &keyCounts{excludedRows: p.parseCount(row[1]), nonIntegerMask: p.parseCount(row[2])}
	counts.Rows = p.parseCount(row[0])
	counts.Heavy, counts.Light = p.parseKeyList(row[3], s.key.keyTypes)
	if row[6] != "" {
		counts.Unlisted = &sketch.UnlistedKeys{MaxRows: p.parseCount(row[4]), MinHash: p.parseHex(row[5])}
		for register := range strings.FieldsSeq(row[6]) {
			counts.Unlisted.Registers = append(counts.Unlisted.Registers, p.parseRegister(register))
		}
	}
	return counts, p.err
}

// buildAggregatedCountsSQL returns a query that counts the keys that contain a NULL if nulls
// is set, and otherwise the non-NULL keys. options configures the key list. The single result
// row has these columns:
//
//	0  the number of counted rows
//	1  the number of excluded rows
//	2  the non-integer mask
//	3  a list of KEY entries (see key_list.go)
//	4  the largest row count of an unlisted key
//	5  the smallest hash of an unlisted key, in hex
//	6  a list of REGISTER entries for the unlisted keys (see registerSQL)
//
// The query makes two passes over the per-key counts, which share one shuffle. The first pass
// computes the heavy and sample thresholds, and the second computes the result. The XOR with
// math.MinInt64 makes Spark's signed min compare hashes as unsigned.
func (k relationKey) buildAggregatedCountsSQL(nulls bool, options listOptions) string {
	rows := k.selectKeys()
	isExcluded := formatAnyNullPredicate(k.listKeyAliases())
	if nulls {
		rows = "SELECT * FROM (" + rows + ") WHERE " + isExcluded
		isExcluded = "false"
	}
	thresholds := fmt.Sprintf("SELECT named_struct('rows', sum(IF(other, 0L, n)) DIV %d, 'hash', %dD * %[3]d / greatest(sum(IF(other, 0, 1)), %[3]d)) FROM counted",
		sketch.HeavyDivisor, 1<<48, targetSampleSize)
	// The grouping columns are never NULL, because a NULL would exclude its row from
	// Spark's fast hash map.
	return fmt.Sprintf(`WITH counted AS (%[1]s),
folded AS (
  SELECT IF(other, '', coalesce(%[3]s, '')) AS listed, %[4]s AS b,
    sum(n) AS n, max(n) AS largest, min(h) AS h, bit_or(mask) AS mask
  FROM (SELECT *, (%[2]s) AS bar FROM counted) GROUP BY 1, 2)
SELECT coalesce(sum(IF(b < %[5]d, n, 0L)), 0L), coalesce(sum(IF(b < %[5]d, 0L, n)), 0L), coalesce(bit_or(mask), 0L), %[7]s,
  max(IF(register IS NULL, NULL, largest)), hex(min(IF(register IS NULL, NULL, h ^ %[8]dL)) ^ %[8]dL),
  concat_ws(' ', collect_list(register))
FROM (SELECT *, nullif(listed, '') AS entry, IF(listed = '' AND b < %[5]d, %[6]s, NULL) AS register FROM folded)`,
		k.selectHashes(k.selectCounts(k.hidePartitioning(rows)), isExcluded), thresholds, k.formatKeyEntry(options, "bar.rows", "bar.hash"),
		bucketSQL, bucketCount, registerSQL, formatEntryList(options.maxBytes), math.MinInt64)
}

// hidePartitioning wraps each key column of the subquery rows in an identity expression, so
// that Spark's optimizer cannot infer that rows is partitioned by those columns, as it is
// after a join on them. Spark would otherwise aggregate without a shuffle, and execute that
// join once per pass.
func (k relationKey) hidePartitioning(rows string) string {
	columns := sqlgen.FormatItems(k.listKeyAliases(), func(name string) string { return fmt.Sprintf("least(%[1]s, %[1]s) AS %[1]s", name) })
	return "SELECT " + strings.Join(columns, ", ") + " FROM (" + rows + ")"
}
