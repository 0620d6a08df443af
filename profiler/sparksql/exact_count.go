package sparksql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
)

// maxExactCountKeys and maxExactCountEntryBytes limit the entry count and entry size of an
// exact count, so that the Spark task that collects the list uses at most 128 MiB for entries.
const (
	maxExactCountKeys       = 1 << 18
	maxExactCountEntryBytes = 512
)

// runExactCount fetches the row count of every distinct key, and returns a summary built from
// them. It returns errMethodUnsuitable if the result exceeds maxExactCountKeys,
// maxExactCountEntryBytes or the remaining result size limit.
func (s *keyScan) runExactCount(ctx context.Context) (*sketch.Summary, error) {
	row, err := s.queryRow(ctx, s.key.buildExactCountSQL(s.getListOptions().maxBytes), 1)
	if err != nil {
		return nil, err
	}
	if row[0] == overflowMarker {
		return nil, errMethodUnsuitable
	}
	type keyCount struct {
		key      sketch.Key
		rowCount int64
	}
	var (
		p    resultParser
		keys []keyCount
	)
	for entry := range strings.FieldsSeq(row[0]) {
		fields := strings.Split(entry, ":")
		keys = append(keys, keyCount{key: p.parseKey(fields[1:], s.key.keyTypes), rowCount: p.parseCount(fields[0])})
	}
	if p.err != nil {
		return nil, p.err
	}

	// Add the keys in descending order of row count. The most frequent keys are then added while
	// the sketch still tracks every key, so their counts remain exact.
	slices.SortFunc(keys, func(a, b keyCount) int { return cmp.Compare(b.rowCount, a.rowCount) })
	batch := schema.Batch{RowCount: len(keys)}
	for _, t := range s.key.keyTypes {
		batch.Columns = append(batch.Columns, schema.Vector{Type: t})
	}
	for _, c := range keys {
		batch.Weights = append(batch.Weights, c.rowCount)
		for i, value := range c.key {
			batch.Columns[i].Append(value)
		}
	}
	summary := new(sketch.Summary)
	summary.SetExactCountKeys(s.exactCountKeys)
	return summary, summary.Add(&batch)
}

// buildExactCountSQL returns a GROUP BY query whose single value is a list with a ROWS:VALUES
// entry for every key. The value is overflowMarker if the list exceeds maxBytes,
// maxExactCountKeys or maxExactCountEntryBytes.
func (k relationKey) buildExactCountSQL(maxBytes int) string {
	return fmt.Sprintf(`SELECT IF(count(*) > %[1]d OR max(octet_length(entry)) > %[2]d, '%[3]s', %[4]s)
FROM (SELECT substr(concat_ws(':', n, %[5]s), 1, %[2]d + 1) AS entry FROM (%[6]s) LIMIT %[1]d + 1)`,
		maxExactCountKeys, maxExactCountEntryBytes, overflowMarker, formatEntryList(maxBytes), k.formatEncodedValues(), k.selectCounts(k.selectKeys()))
}
