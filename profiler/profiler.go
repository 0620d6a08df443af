// Package profiler computes profiles of a table's keys in one local scan, on all cores.
// Package sparksql computes the same profiles on a Spark cluster.
//
//	result, err := profiler.ProfileTable(ctx, table, profiler.Request{
//		Keys: []profiler.Key{{Columns: []string{"customer_id"}}},
//	})
//
// Each worker has its own sketches, which are merged at the end. Concurrent calls on
// different tables are safe.
package profiler

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/objstore"
	"github.com/unskew/unskew/stats"
)

// MaxKeys is the maximum number of keys in one scan. It bounds memory use, because each worker
// allocates separate sketches for each key.
const MaxKeys = 128

// Request specifies the keys, parallelism and progress callback of ProfileTable.
type Request struct {
	// Keys lists the keys to profile. If it is empty, each column that selectDefaultKeys accepts
	// is profiled, and the profiles are sorted by descending skew.
	Keys []Key
	// Workers is the number of scan goroutines. If it is 0, the number comes from
	// objstore.ChooseReaderCount.
	Workers int
	// Progress, if not nil, receives the scan's cumulative progress as done out of total. total
	// is 0 if it is unknown. Calls are serialized.
	Progress func(done, total int64)
}

// Key specifies the columns of one key to profile, and their casts.
type Key struct {
	Columns []string
	// As optionally specifies a cast for each of Columns: schema.Int, schema.Text, or
	// schema.Other for no cast. stats.Profile.Key has the types after the casts.
	As []schema.Kind
	// ExactCountKeys lists the hashes of keys to count exactly; see
	// sketch.Summary.GetExactCount.
	ExactCountKeys []uint64
}

// Result contains the profiles and notes that ProfileTable returns.
type Result struct {
	Profiles []*stats.Profile
	// Notes contains user-facing messages about skipped columns and assumptions made while
	// reading the source.
	Notes []string
}

// ProfileTable profiles request.Keys in a single scan of table. Its memory use is independent
// of the row count.
func ProfileTable(ctx context.Context, table source.Table, request Request) (*Result, error) {
	info := table.Info()
	keys, notes, err := resolveKeys(info, request.Keys)
	if err != nil {
		return nil, err
	}
	scan := source.Scan{Progress: serializeProgress(request.Progress)}
	workers := cmp.Or(request.Workers, objstore.ChooseReaderCount(info.Files))
	for _, key := range keys {
		inputs, err := key.prepareWorkers(info, workers)
		if err != nil {
			return nil, err
		}
		scan.Keys = append(scan.Keys, inputs)
	}
	for worker := range workers {
		scan.Sinks = append(scan.Sinks, func(k int, rows *schema.Batch) error {
			runtime.Gosched() // yield, so that RPC handlers are not starved while workers use every core
			return keys[k].addBatch(worker, rows)
		})
	}
	report, err := table.Scan(ctx, scan)
	if err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, err
	}
	result := &Result{Notes: append(notes, report.Notes...)}

	usesTimeZone := func(key *keyState) bool {
		return key.counters[0].evaluator != nil && key.counters[0].evaluator.compiler.UsesTimeZone
	}
	if info.Evaluation.TimeZone == nil && slices.ContainsFunc(keys, usesTimeZone) {
		result.Notes = append(result.Notes, fmt.Sprintf("Expressions on timestamps assume that Spark's session is in UTC; name another zone with %s.", option.SourceTimeZone))
	}

	layout := DescribeLayout(info, &report)
	rowSizer := NewRowSizer(info, report.Sample)
	analyzer := newSampleAnalyzer(rowSizer)
	for k, key := range keys {
		if key.dropped.Load() {
			result.Notes = append(result.Notes, fmt.Sprintf("Left out %q, whose values are too long for a key.", key.formatName()))
			continue
		}
		profile := &stats.Profile{Key: key.getCastColumns(), Columns: info.Columns, Origin: info.Origin, Layout: layout, RowSize: rowSizer.EstimateRowSize(key.columns)}
		profile.Sample = analyzer.analyzeKey(profile.Key, analyzer.readKey(key.counters[0].evaluator, scan.Keys[k]))
		profile.Layout.Clustered = report.IsSorted != nil && report.IsSorted[k] || slices.Contains(layout.PartitionBy, key.columns[0].Name)
		profile.Summary, err = key.mergeCounters()
		if err != nil {
			return nil, source.WrapErrorWithPath(info.GetDisplayName(), err)
		}
		result.Profiles = append(result.Profiles, profile)
	}
	if len(request.Keys) == 0 {
		sortProfilesBySkew(result.Profiles)
	}
	return result, nil
}

// sortProfilesBySkew sorts profiles by how far the share of the largest key, including NULL,
// exceeds a uniform share, in descending order. A constant or uniform column comes last.
func sortProfilesBySkew(profiles []*stats.Profile) {
	excess := map[*stats.Profile]float64{}
	for _, p := range profiles {
		s := p.Summary
		largest := s.NullKeys().RowCount()
		distinct := s.NonNullKeys().EstimateDistinctCount() + min(s.NullKeys().RowCount(), 1)
		if hot := s.ListHotKeys(sketch.MinShare); len(hot) > 0 {
			largest = max(largest, hot[0].Estimate())
		}
		excess[p] = max(float64(largest)/float64(max(s.RowCount(), 1))-1/float64(max(distinct, 1)), 0)
	}
	slices.SortStableFunc(profiles, func(a, b *stats.Profile) int { return cmp.Compare(excess[b], excess[a]) })
}

// serializeProgress returns a thread-safe callback that adds increment to a running sum, and
// passes the sum to progress under a mutex. It returns nil if progress is nil.
func serializeProgress(progress func(done, total int64)) func(increment, total int64) {
	if progress == nil {
		return nil
	}
	var mu sync.Mutex
	var done int64
	return func(increment, total int64) {
		mu.Lock()
		defer mu.Unlock()
		done += increment
		progress(done, total)
	}
}
