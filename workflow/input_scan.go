package workflow

import (
	"context"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/internal/utf8safe"
	"github.com/unskew/unskew/profiler"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/stats"
)

// refreshProfile scans the rows and replaces in.Profile. It reads the key columns as kinds,
// or as in.readAs if kinds is nil, and counts the key hashes in exactCountKeys exactly.
func (in *Input) refreshProfile(ctx context.Context, kinds []schema.Kind, exactCountKeys []uint64) error {
	if kinds == nil {
		kinds = repeatKind(in.readAs, len(in.keyColumns))
	}
	profile, err := in.scanKey(ctx, kinds, exactCountKeys)
	if err != nil {
		return err
	}
	in.Profile = profile
	in.Stored = nil
	in.StaleReason = ""
	in.isCurrent = true
	in.ExactCounts = nil
	if exactCountKeys != nil {
		in.ExactCounts = profile.Summary
	}
	return nil
}

// countMatchingRows rescans the input and sets in.ExactCounts to its exact row counts for
// the hot keys of other, the opposite side's summary. It skips the scan if in.Profile is not
// current, the counts are already exact, or other has no keys to count.
func (in *Input) countMatchingRows(ctx context.Context, other *sketch.Summary) error {
	hasKeysToCount := isExactSummary(other) || len(other.ListHotKeys(sketch.MinShare)) > 0
	if !in.isCurrent || in.ExactCounts != nil || isExactSummary(in.Profile.Summary) || !hasKeysToCount {
		return nil
	}
	// The key columns are read with the kinds in in.Profile.Key, so that the hashes match.
	var kinds []schema.Kind
	if columns, err := in.getSourceInfo().FindKey(in.keyColumns); err == nil {
		kinds = make([]schema.Kind, len(columns))
		for i, profiled := range in.Profile.Key {
			if profiled.Type.Kind != columns[i].Type.Kind {
				kinds[i] = profiled.Type.Kind
			}
		}
	}
	profile, err := in.scanKey(ctx, kinds, advisor.SelectExactCountKeys(other))
	if err != nil {
		return err
	}
	in.ExactCounts = profile.Summary
	return nil
}

func isExactSummary(summary *sketch.Summary) bool {
	return summary.NonNullKeys().IsExact() && summary.NullKeys().IsExact()
}

// scanKey profiles in.keyColumns as kinds, and counts exactCountKeys exactly. It uses Spark
// if in.sparkTable is set, and otherwise in.localTable.
func (in *Input) scanKey(ctx context.Context, kinds []schema.Kind, exactCountKeys []uint64) (*stats.Profile, error) {
	key := profiler.Key{Columns: in.keyColumns, As: kinds, ExactCountKeys: exactCountKeys}
	reportProgress := newProgressCallback(in.job, "profiling "+utf8safe.EscapeText(in.Name))
	switch {
	case in.sparkTable != nil:
		reportProgress(0, 0)
		return in.sparkTable.Profile(ctx, key)
	case in.localTable == nil:
		return nil, errcode.Invalid.Errorf("the profile of %s distinguishes keys that this comparison treats as equal; profile it again with %s",
			in.Name, option.KeyType)
	}
	if err := in.workflow.scanSemaphore.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer in.workflow.scanSemaphore.Release(1)
	scanned, err := profiler.ProfileTable(ctx, in.localTable, profiler.Request{Keys: []profiler.Key{key}, Progress: reportProgress})
	if err != nil {
		return nil, err
	}
	in.addNotes(scanned.Notes)
	return scanned.Profiles[0], nil
}
