package sparksql

import (
	"context"
	"errors"
	"slices"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/profiler"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/stats"
)

// MaxResultBytes limits the total size in bytes of the query results for one key.
const MaxResultBytes = 5_000_000

// reservedBytes is the part of MaxResultBytes that is unavailable to a key list. It is
// reserved for two register lists: one in the same result, and one in a later aggregated
// counts result whose key list overflows. Each has at most 65,536 entries of 7 bytes, which is
// under 460 KB.
const reservedBytes = 1_000_000

// Profile profiles key on the cluster. It selects the counting method from a sample of the
// first rows, so an unrepresentative sample affects run time but not accuracy. The sequence of
// queries depends only on t, key and the earlier results, so a client can replay it.
func (t *Table) Profile(ctx context.Context, key profiler.Key) (*stats.Profile, error) {
	columns, castColumns, err := profiler.ResolveKey(&t.Info, key)
	if err != nil {
		return nil, err
	}
	profile := &stats.Profile{Key: castColumns, Columns: t.Columns, Layout: profiler.DescribeLayout(&t.Info, new(source.Report)), Origin: t.Origin}
	profile.Layout.Clustered = slices.Contains(profile.Layout.PartitionBy, columns[0].Name)
	scan := keyScan{
		session:        t.session,
		key:            relationKey{relation: t.Relation, tableColumns: t.Columns, keyColumns: columns, keyTypes: profile.ListKeyTypes()},
		exactCountKeys: slices.Sorted(slices.Values(key.ExactCountKeys)),
		remainingBytes: MaxResultBytes,
	}
	sample, err := scan.runRowSample(ctx)
	if err != nil {
		return nil, err
	}
	profile.Summary, err = scan.computeSummary(ctx, sample.classifyDistribution())
	if errors.Is(err, sketch.ErrInconsistent) {
		return nil, errcode.Refused.Errorf("%s: on Spark, %w; cache the input if it changes while it is read", t.GetDisplayName(), err)
	}
	if err != nil {
		return nil, err
	}
	sample.describeRows(profile, &t.Info, columns)
	return profile, nil
}

// keyScan runs the profiling queries for key in session, and tracks their total result size.
type keyScan struct {
	session        Session
	key            relationKey
	exactCountKeys []uint64
	remainingBytes int // the unused part of MaxResultBytes
}

// errMethodUnsuitable is returned by runExactCount and runBucketFilter to make the caller fall
// back to runAggregatedCounts.
var errMethodUnsuitable = errors.New("the counting method is unsuitable for the key")

// runQuery runs sql and subtracts the size of its result from s.remainingBytes.
func (s *keyScan) runQuery(ctx context.Context, sql string) ([][]string, error) {
	return s.countResultBytes(s.session.Query(ctx, sql))
}

// countResultBytes subtracts the total byte length of the values in rows from
// s.remainingBytes, and returns rows and err unchanged.
func (s *keyScan) countResultBytes(rows [][]string, err error) ([][]string, error) {
	for _, row := range rows {
		for _, value := range row {
			s.remainingBytes -= len(value)
		}
	}
	return rows, err
}

// queryRow runs sql, which must return one row of columnCount columns.
func (s *keyScan) queryRow(ctx context.Context, sql string, columnCount int) ([]string, error) {
	rows, err := s.runQuery(ctx, sql)
	if err != nil {
		return nil, err
	}
	if len(rows) != 1 {
		return nil, newMalformedError("row count is %d, expected 1", len(rows))
	}
	if len(rows[0]) != columnCount {
		return nil, newMalformedError("column count is %d, expected %d", len(rows[0]), columnCount)
	}
	return rows[0], nil
}

func (s *keyScan) getListOptions() listOptions {
	return listOptions{exactCountKeys: s.exactCountKeys, maxBytes: s.remainingBytes - reservedBytes}
}

// computeSummary builds the summary of s.key, with the counting method that class selects.
func (s *keyScan) computeSummary(ctx context.Context, class distributionClass) (*sketch.Summary, error) {
	if class == fewKeys {
		if summary, err := s.runExactCount(ctx); !errors.Is(err, errMethodUnsuitable) {
			return summary, err
		}
	}
	keys, err := s.countNonNullKeys(ctx, class)
	if err != nil {
		return nil, err
	}
	nulls, err := s.countNullKeys(ctx, keys.excludedRows)
	if err != nil {
		return nil, err
	}

	aggregated := sketch.AggregatedSummary{
		Keys:           keys.AggregatedCounts,
		Nulls:          nulls.AggregatedCounts,
		ExactCountKeys: s.exactCountKeys,
		NonInteger:     make([]schema.Value, len(s.key.keyColumns)),
	}
	for i := range aggregated.NonInteger {
		aggregated.NonInteger[i], err = s.findNonIntegerExample(ctx, i, keys)
		if err != nil {
			return nil, err
		}
	}
	return aggregated.BuildSummary()
}

func (s *keyScan) countNonNullKeys(ctx context.Context, class distributionClass) (_ *keyCounts, err error) {
	scanTwice := class == flatTail
	if class == longTail {
		scanTwice, err = s.isScanCheap(ctx)
		if err != nil {
			return nil, err
		}
	}
	if scanTwice {
		if counts, err := s.runBucketFilter(ctx); !errors.Is(err, errMethodUnsuitable) {
			return counts, err
		}
	}
	return s.runAggregatedCounts(ctx, false)
}

// countNullKeys counts the keys that contain a NULL, whose total row count is rowCount. It
// runs a query only for a composite key, because a single column has only one NULL key.
func (s *keyScan) countNullKeys(ctx context.Context, rowCount int64) (*keyCounts, error) {
	counts := new(keyCounts)
	switch {
	case rowCount == 0:
		return counts, nil
	case len(s.key.keyColumns) > 1:
		return s.runAggregatedCounts(ctx, true)
	}
	counts.Rows = rowCount
	counts.Heavy = []sketch.HeavyHitter{{Key: sketch.Key{{Null: true}}, Hash: sketch.NullHash, Count: sketch.Count{Min: rowCount, Max: rowCount}}}
	return counts, nil
}
