package advisor

import (
	"cmp"
	"slices"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/spark"
)

// This file adapts a profile's row statistics to the columns in Input.Columns.

// assumedValueBytes is the size of a variable-length value that was not measured. It is
// empirical.
const assumedValueBytes = 24

// estimateRowBytes returns the mean size in memory, in bytes, of a row with the columns
// in.Columns, or with in.Profile.Columns if in.Columns is empty.
func (in *Input) estimateRowBytes() float64 {
	profile := in.Profile
	profiledNames := schema.ListColumnNames(profile.Columns)
	if len(in.Columns) == 0 || slices.EqualFunc(schema.ListColumnNames(in.Columns), profiledNames, schema.EqualNames) {
		return profile.RowSize.Memory
	}
	// unattributedBytes is the total size of the values of the columns that were not sampled.
	unattributedBytes := profile.RowSize.Memory - float64(spark.ComputeFixedRowBytes(len(profile.Columns)))
	for _, name := range profiledNames {
		unattributedBytes -= profile.Sample.ColumnBytes[name]
	}
	rowBytes := float64(spark.ComputeFixedRowBytes(len(in.Columns)))
	for _, column := range in.Columns {
		if column.Type.Kind != schema.Other && !spark.IsVariableLength(column.Type) {
			continue
		}
		index := schema.IndexName(profiledNames, column.Name)
		if index < 0 {
			rowBytes += assumedValueBytes
		} else if valueBytes, isSampled := profile.Sample.ColumnBytes[profiledNames[index]]; isSampled {
			rowBytes += valueBytes
		} else {
			rowBytes += max(unattributedBytes, 0)
			unattributedBytes = 0
		}
	}
	return rowBytes
}

// getMinCompressionRatio returns a low estimate of a row's size in a shuffle file divided by
// its size in memory: RowSize.ShuffledHot / RowSize.Memory, or 0.1 if ShuffledHot is 0.
func (in *Input) getMinCompressionRatio() float64 {
	const unmeasuredRatio = 0.1
	size := in.Profile.RowSize
	return cmp.Or(size.ShuffledHot/max(size.Memory, 1), unmeasuredRatio)
}

// selectSaltColumns returns the names of the columns to hash for a row's salt: in.SaltBy if
// it is set, or else in.Profile.Sample.SaltColumns. It returns nil, meaning all columns, if
// one of the latter is missing from in.Columns or is unhashable.
func (in *Input) selectSaltColumns() []string {
	if len(in.SaltBy) > 0 {
		return in.SaltBy
	}
	sampled := in.Profile.Sample.SaltColumns
	isUnavailable := func(name string) bool {
		index := schema.IndexName(schema.ListColumnNames(in.Columns), name)
		return len(in.Columns) > 0 && (index < 0 || in.Columns[index].Unhashable)
	}
	if slices.ContainsFunc(sampled, isUnavailable) {
		return nil
	}
	return sampled
}

// estimateDistinctRows returns the number of distinct rows that one key has, or 0 if no
// limit is known. That number limits the salts that the key can use, because identical rows
// are assigned the same salt.
func (in *Input) estimateDistinctRows() float64 {
	isMissingFrom := func(known []schema.Column) func(schema.Column) bool {
		names := schema.ListColumnNames(known)
		return func(column schema.Column) bool { return schema.IndexName(names, column.Name) < 0 }
	}
	switch {
	case len(in.Columns) > 0 && !slices.ContainsFunc(in.Columns, isMissingFrom(in.Profile.Key)):
		return 1
	case slices.ContainsFunc(in.Columns, isMissingFrom(in.Profile.Columns)), len(in.Columns) == 0 && in.HasUnknownColumns():
		return 0
	}
	return in.Profile.Sample.DistinctRows
}
