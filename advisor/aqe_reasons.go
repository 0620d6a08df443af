package advisor

import "github.com/unskew/unskew/plan"

// This file defines the Message types for AQEPrediction.Reason. Their byte sizes are
// compressed sizes.

// AQEAboveLimit means that AQE splits the partition: Bytes exceeds LimitBytes, and the
// partition consists of shuffle blocks from InputSplits map tasks.
type AQEAboveLimit struct{ Bytes, LimitBytes, InputSplits float64 }

// GetCode implements Message.
func (AQEAboveLimit) GetCode() Code { return "aqe-above-limit" }

// AQEBroadcastJoin means that Spark broadcasts a side, so the skew-join rule does not apply.
type AQEBroadcastJoin struct{}

// GetCode implements Message.
func (AQEBroadcastJoin) GetCode() Code { return "aqe-broadcast-join" }

// AQEUnsplittableSide means that AQE cannot split the partitions of Side, because JoinType
// preserves the opposite side.
type AQEUnsplittableSide struct {
	JoinType plan.JoinType
	Side     plan.Side
	Table    string
}

// GetCode implements Message.
func (AQEUnsplittableSide) GetCode() Code { return "aqe-unsplittable-side" }

// AQEAlreadyPartitioned means that Table is already partitioned by the join columns, so
// Spark adds no shuffle for AQE to split.
type AQEAlreadyPartitioned struct{ Table string }

// GetCode implements Message.
func (AQEAlreadyPartitioned) GetCode() Code { return "aqe-already-partitioned" }

// AQEDisabled means that the Spark setting named Setting is false, which disables AQE's
// skew-join rule.
type AQEDisabled struct{ Setting string }

// GetCode implements Message.
func (AQEDisabled) GetCode() Code { return "aqe-disabled" }

// AQEPartitioningRequired means that AQE does not split the partition, because Operator,
// which follows the join, requires the join's output partitioning.
type AQEPartitioningRequired struct{ Operator string }

// GetCode implements Message.
func (AQEPartitioningRequired) GetCode() Code { return "aqe-partitioning-required" }

// AQEBelowThreshold means that Partition.Bytes, within its estimation error, may not exceed
// Threshold, Spark's skew threshold.
type AQEBelowThreshold struct {
	Partition CompressedPartition
	Threshold float64
}

// GetCode implements Message.
func (AQEBelowThreshold) GetCode() Code { return "aqe-below-threshold" }

// AQEBelowSkewFactor means that Partition.Bytes, within its estimation error, may not exceed
// SkewFactor times MedianBytes.
type AQEBelowSkewFactor struct {
	Partition               CompressedPartition
	SkewFactor, MedianBytes float64
}

// GetCode implements Message.
func (AQEBelowSkewFactor) GetCode() Code { return "aqe-below-skew-factor" }

// AQEAveragedBlockSizes means that the shuffle has more than PartitionLimit partitions, so
// Spark records only the mean size of the blocks smaller than BlockThreshold, and AQE cannot
// detect the skew.
type AQEAveragedBlockSizes struct {
	PartitionLimit int
	BlockThreshold float64
}

// GetCode implements Message.
func (AQEAveragedBlockSizes) GetCode() Code { return "aqe-averaged-block-sizes" }

// AQESingleInputSplit means that the partition's rows may all be in one shuffle block, which
// AQE cannot split.
type AQESingleInputSplit struct{}

// GetCode implements Message.
func (AQESingleInputSplit) GetCode() Code { return "aqe-single-input-split" }

// AQEBelowTargetSize means that Partition.Bytes may be too small to form two splits of
// TargetBytes each.
type AQEBelowTargetSize struct {
	Partition   CompressedPartition
	TargetBytes float64
}

// GetCode implements Message.
func (AQEBelowTargetSize) GetCode() Code { return "aqe-below-target-size" }

// AQEDeduplicatedSide means that Table is aggregated by the key, so the join adds no shuffle to it.
type AQEDeduplicatedSide struct{ Table string }

// GetCode implements Message.
func (AQEDeduplicatedSide) GetCode() Code { return "aqe-deduplicated-side" }

// AQESplitObserved means that the plan in an event log shows a split join.
type AQESplitObserved struct{}

// GetCode implements Message.
func (AQESplitObserved) GetCode() Code { return "aqe-split-observed" }

// AQEUnexplained means that an event log shows no split, and the model has no reason for that.
type AQEUnexplained struct{}

// GetCode implements Message.
func (AQEUnexplained) GetCode() Code { return "aqe-unexplained" }
