package advisor

import (
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/stats"
)

// This file defines the Message types for Finding.Message. Their byte sizes are sizes on
// disk, and the registry stores their codes.

// NearDuplicateKeys means that some keys, such as the two in Keys, differ only in case or padding.
type NearDuplicateKeys struct{ Keys [2]sketch.Key }

// GetCode implements Message.
func (NearDuplicateKeys) GetCode() Code { return "near-duplicate-keys" }

// NonUTF8Keys means that some text keys are not valid UTF-8.
type NonUTF8Keys struct{}

// GetCode implements Message.
func (NonUTF8Keys) GetCode() Code { return "not-utf8" }

// QuotedEmptyKeys means that a CSV file has keys that are a quoted empty string.
type QuotedEmptyKeys struct{}

// GetCode implements Message.
func (QuotedEmptyKeys) GetCode() Code { return "quoted-empty-keys" }

// UnevenFiles means that the largest file size exceeds maxSizeRatio times the median.
type UnevenFiles struct{ Bytes stats.SizeDistribution }

// GetCode implements Message.
func (UnevenFiles) GetCode() Code { return "uneven-files" }

// UnevenRowGroups means that the largest Parquet row group has more than maxSizeRatio times
// the median row count.
type UnevenRowGroups struct{ Rows stats.SizeDistribution }

// GetCode implements Message.
func (UnevenRowGroups) GetCode() Code { return "uneven-row-groups" }

// UnevenPartitions means that the size of the largest partition directory exceeds
// maxSizeRatio times the median.
type UnevenPartitions struct{ Bytes stats.SizeDistribution }

// GetCode implements Message.
func (UnevenPartitions) GetCode() Code { return "uneven-partitions" }

// SmallFiles means that most files are smaller than stats.SmallFileBytes. If
// HasSmallPartitions is true, the median partition is also below that size, so compaction
// within partitions cannot produce large files.
type SmallFiles struct {
	SmallFileCount     int64
	Bytes              stats.SizeDistribution
	HasSmallPartitions bool
}

// GetCode implements Message.
func (SmallFiles) GetCode() Code { return "small-files" }

// GoodPartitionColumn means that Column has at most MaxPartitionValues values, is not
// skewed, and has a mean partition size of at least TargetPartitionBytes/2.
type GoodPartitionColumn struct{ Column PartitionColumn }

// GetCode implements Message.
func (GoodPartitionColumn) GetCode() Code { return "good-partition-column" }

// PoorPartitionColumn means that Column is unsuitable for partitioning. At least one of
// HasTooManyValues, IsSkewed and IsTooSmall is true.
type PoorPartitionColumn struct {
	Column                                 PartitionColumn
	HasTooManyValues, IsSkewed, IsTooSmall bool
}

// GetCode implements Message.
func (PoorPartitionColumn) GetCode() Code { return "poor-partition-column" }
