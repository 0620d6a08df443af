package spark

import (
	"cmp"
	"math"
)

// Table contains the row count, mean row sizes and file layout of a table that Spark reads.
// Sizes are in bytes.
type Table struct {
	// RowCount is the number of rows, already multiplied by Scale.
	RowCount float64
	// RowBytes is the mean size of an uncompressed row.
	RowBytes float64
	// ShuffledRowBytes is the mean size of a row in a shuffle file, and ShuffledHotRowBytes is
	// that size for rows with equal key values. Each is 0 if it was not measured.
	ShuffledRowBytes, ShuffledHotRowBytes float64
	// HasUnknownCompression is true if ShuffledRowBytes and ShuffledHotRowBytes were not
	// measured on rows that are representative of the largest partition.
	HasUnknownCompression bool
	// Blocks, if not zero, is the result of EstimateBlockCount, and overrides the estimate from
	// the file layout.
	Blocks BlockBounds

	// FileCount, FileBytes and RowGroupCount are totals that are not multiplied by Scale.
	// FileCount is 0 if the table is not file-based, and RowGroupCount is 0 unless the format is
	// Parquet.
	FileCount, FileBytes, RowGroupCount int64
	// Scale is the positive factor by which the table is assumed to have grown.
	Scale float64
	// Unsplittable is true if each file must be read by one task, as with gzip.
	Unsplittable bool
	// Clustered is true if the rows of each key are adjacent in the files.
	Clustered bool
}

// BlockBounds bounds the number of map tasks that write the rows of a table's hottest key.
type BlockBounds struct{ Min, Max float64 }

// UnknownBlocks is the BlockBounds of a table whose input splits are unknown.
var UnknownBlocks = BlockBounds{Min: 1, Max: MaxPartitions}

// assumedCores is the target number of input splits if neither SettingMinSplits nor
// SettingCores is set. It is deliberately low, because underestimating the split count
// cannot cause a false prediction that AQE splits a partition.
const assumedCores = 8

// EstimateInputSplits returns the number of tasks that read rows from t under settings. It
// models Spark's FilePartition, assuming that all files have the mean size.
func (t Table) EstimateInputSplits(settings Settings) float64 {
	splitCount := t.estimateUnlimitedSplits(settings)
	if settings.MaxSplits > 0 {
		return min(splitCount, float64(settings.MaxSplits))
	}
	return splitCount
}

func (t Table) estimateUnlimitedSplits(settings Settings) float64 {
	minSplits := float64(cmp.Or(settings.MinSplits, settings.Cores, assumedCores))
	if t.FileCount == 0 {
		return max(minSplits, math.Ceil(t.RowCount*t.RowBytes*assumedCompressionRatio/settings.MaxSplitBytes))
	}
	fileCount := math.Ceil(float64(t.FileCount) * t.Scale)
	fileBytes := float64(t.FileBytes) * t.Scale / fileCount
	bytesPerCore := fileCount * (fileBytes + settings.OpenCost) / minSplits
	splitBytes := max(min(settings.MaxSplitBytes, max(settings.OpenCost, bytesPerCore)), 1)
	switch {
	case fileBytes <= splitBytes:
		filesPerSplit := 1 + math.Floor((splitBytes-fileBytes)/max(fileBytes+settings.OpenCost, 1))
		return math.Ceil(fileCount / filesPerSplit)
	case t.Unsplittable:
		return fileCount
	}
	splitCount := fileCount * math.Ceil(fileBytes/splitBytes)
	if t.RowGroupCount > 0 { // a row group is never divided between tasks
		return min(splitCount, math.Ceil(float64(t.RowGroupCount)*t.Scale))
	}
	return splitCount
}

// EstimateBlockCount returns bounds on the number of shuffle blocks that contain the rows of
// partition under settings. Each input split writes one block per partition.
func (t Table) EstimateBlockCount(settings Settings, partition Partition) (minBlocks, maxBlocks float64) {
	if t.Blocks != (BlockBounds{}) {
		return t.Blocks.Min, t.Blocks.Max
	}
	splitCount := t.EstimateInputSplits(settings)
	if !t.Clustered {
		return splitCount, splitCount
	}
	// A contiguous range of rows can span minBlocks+1 input splits if it does not start at a
	// split boundary.
	minBlocks = max(math.Ceil(splitCount*partition.TopKeyRows/max(t.RowCount, 1)), 1)
	return minBlocks, min(minBlocks+1, splitCount)
}
