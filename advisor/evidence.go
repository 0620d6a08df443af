package advisor

import (
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
)

// This file defines the structs that are fields of several Message types.

// OutputSize contains a join's output row count (Rows) and the total row count of both
// inputs (InputRows). IsExact is false if Rows is an estimate.
type OutputSize struct {
	Rows, InputRows float64
	IsExact         bool
}

// TableSize contains the name (Table) and the uncompressed size in memory (Bytes) of the
// input on Side.
type TableSize struct {
	Side  plan.Side
	Table string
	Bytes float64
}

// LargestPartition contains the row count and load in bytes of the largest of PartitionCount
// shuffle partitions, and Spark's skew threshold in bytes. PairBytes is the part of Bytes that
// accounts for repeated matches.
type LargestPartition struct {
	PartitionCount                    int
	Rows, Bytes, PairBytes, Threshold float64
}

// MedianRatio contains the byte sizes of the largest and the median shuffle partition, and
// Spark's skew factor, which is the limit on their ratio.
type MedianRatio struct{ LargestBytes, MedianBytes, SkewFactor float64 }

// DominantKey identifies the key with the largest load, in bytes, in the largest shuffle
// partition. Key has Rows of the TableRows rows in Table.
type DominantKey struct {
	// Key is nil if the partition has no tracked key.
	Key             sketch.Key
	KeyTypes        []schema.Type
	Side            plan.Side
	Table           string
	Rows, TableRows float64
	// WidthRatio is the mean size of the key's rows divided by that of the table's rows.
	WidthRatio float64
	// PairCount is the number of pairs of matching rows that Key has, if the cost of row pairs
	// dominates the partition's load. Otherwise it is 0.
	PairCount float64
}

// MatchingRows contains upper bounds on the row count and byte size of the rows that match
// the hot keys, and Request.BroadcastLimit. plan.SplitHotKeys broadcasts those rows.
type MatchingRows struct{ MaxRows, MaxBytes, BroadcastLimit float64 }

// CompressedPartition is the estimated compressed size of the largest shuffle partition, as
// Spark's map output statistics record it.
type CompressedPartition struct {
	Bytes float64
	// IsNearLimit is true if an AQE limit is within the estimation error of Bytes, so that the
	// outcome is spark.Uncertain.
	IsNearLimit bool
}

// PartitionColumn describes the partitions that a table would have if it were partitioned by
// the column Name. ValueCount counts NULL as one value, and MeanBytes is the mean partition
// size on disk.
type PartitionColumn struct {
	Name                  string
	ValueCount, MeanBytes int64
	// LargestShare is the fraction of the rows that have the most frequent value.
	LargestShare float64
}
