package advisor

import (
	"slices"

	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/spark"
)

// predictAQE predicts whether AQE will split the largest partition of the plain join.
func (e *evaluation) predictAQE() AQEPrediction {
	if e.ObservedAQE != nil {
		return *e.ObservedAQE
	}
	side := e.plainStats.largest.findDominantSide()
	split := e.newSparkJoinSide(side).PredictSplit(e.settings, e.toSparkPartition(e.plainStats.largest, side))
	prediction := AQEPrediction{Outcome: split.Outcome, Reason: e.newAQEReason(split, side), SplitCount: split.SplitCount}
	if !e.Serverless {
		prediction.Settings = split.Settings
	}
	return prediction
}

// ExplainDeclinedSplit returns the reason why AQE did not split partition, which was measured on
// side of the shuffled join r. r must have valid settings, and its profiles may be nil.
func (r Request) ExplainDeclinedSplit(side plan.Side, partition spark.MeasuredPartition) AQEPrediction {
	m := &model{Request: r}
	m.settings, _ = spark.ParseSettings(r.Conf)
	split := m.describeSplitRule(side).ExplainDecline(m.settings, partition)
	prediction := AQEPrediction{Outcome: split.Outcome, SplitCount: split.SplitCount, Reason: AQEUnexplained{}}
	if split.Blocker != spark.NoBlocker {
		prediction.Reason = m.newAQEReason(split, side)
	}
	return prediction
}

// describeSplitRule returns a spark.JoinSide with the fields that depend only on the query's shape.
func (m *model) describeSplitRule(side plan.Side) spark.JoinSide {
	return spark.JoinSide{
		Splittable:           !m.Type.PreservesSide(side.Other()),
		AlreadyPartitioned:   m.isPartitionedByKey(plan.Left) || m.isPartitionedByKey(plan.Right),
		PartitioningRequired: m.Then != "",
	}
}

// predictLargestSplits returns a copy of e.plainShuffle in which each partition has the row
// counts of its largest AQE split.
func (e *evaluation) predictLargestSplits() shuffle {
	splits := slices.Clone(e.plainShuffle)
	for _, side := range plan.Sides {
		joinSide := e.newSparkJoinSide(side)
		for i, rows := range joinSide.PredictLargestSplits(e.settings) {
			if totalRows := joinSide.Partitions[i].Rows; rows < totalRows {
				splits[i].scaleSide(side, rows/totalRows)
			}
		}
	}
	return splits
}

// toSparkPartition converts the rows of side in p to a spark.Partition. Its Rows is
// p.bytes[side] divided by the mean row size of side, so a wide row counts as several rows.
func (m *model) toSparkPartition(p partition, side plan.Side) spark.Partition {
	return spark.Partition{Rows: p.bytes[side] / max(m.sizes[side].rowBytes, 1), TopKeyRows: p.topKeyRows[side]}
}

// newSparkJoinSide returns the spark.JoinSide that describes side in e.plainShuffle.
func (e *evaluation) newSparkJoinSide(side plan.Side) *spark.JoinSide {
	input, size := &e.Inputs[side], e.sizes[side]
	layout, rowSize := input.Profile.Layout, input.Profile.RowSize
	joinSide := new(e.describeSplitRule(side))
	joinSide.Table = spark.Table{
		RowCount: size.rows, RowBytes: size.rowBytes, Scale: input.getScale(),
		FileCount: layout.Files.Count, FileBytes: layout.Files.Total, RowGroupCount: layout.RowGroups.Count,
		Unsplittable: layout.Unsplittable, Clustered: layout.Clustered, Blocks: input.Blocks,
	}
	joinSide.Partitions = make([]spark.Partition, len(e.plainShuffle))
	joinSide.IsBroadcastJoin = e.isBroadcastBySpark()
	if size.rowBytes == rowSize.Memory { // the shuffled sizes in rowSize apply only if every column is shuffled
		joinSide.Table.ShuffledRowBytes = rowSize.Shuffled
		joinSide.Table.ShuffledHotRowBytes = rowSize.ShuffledHot
	}
	topKey := e.plainStats.largest.topKey
	joinSide.Table.HasUnknownCompression = input.Profile.Sample.HasUnknownCompression || size.rowBytes != rowSize.Memory && len(input.Columns) > 0 ||
		topKey != nil && topKey.rowBytes[side] > size.rowBytes
	for i, p := range e.plainShuffle {
		joinSide.Partitions[i] = e.toSparkPartition(p, side)
	}
	return joinSide
}

// newAQEReason returns the Message for split.Blocker. split is the prediction for side.
func (m *model) newAQEReason(split spark.SplitPrediction, side plan.Side) Message {
	size := CompressedPartition{Bytes: split.PartitionBytes, IsNearLimit: split.Outcome == spark.Uncertain}
	switch split.Blocker {
	case spark.BroadcastJoin:
		return AQEBroadcastJoin{}
	case spark.UnsplittableSide:
		return AQEUnsplittableSide{JoinType: m.Type, Side: side, Table: m.Inputs[side].Name}
	case spark.AlreadyPartitioned:
		bucketedSide := slices.IndexFunc(plan.Sides[:], m.isPartitionedByKey)
		if input := m.Inputs[bucketedSide]; input.IsAggregated {
			return AQEDeduplicatedSide{Table: input.Name}
		}
		return AQEAlreadyPartitioned{Table: m.Inputs[bucketedSide].Name}
	case spark.AdaptiveDisabled:
		return AQEDisabled{Setting: spark.SettingAdaptive}
	case spark.SkewJoinDisabled:
		return AQEDisabled{Setting: spark.SettingSkewJoin}
	case spark.PartitioningRequired:
		return AQEPartitioningRequired{Operator: m.Then}
	case spark.BelowSkewThreshold:
		return AQEBelowThreshold{Partition: size, Threshold: m.settings.SkewThreshold}
	case spark.BelowSkewFactor:
		return AQEBelowSkewFactor{Partition: size, SkewFactor: m.settings.SkewFactor, MedianBytes: split.MedianBytes}
	case spark.AveragedBlockSizes:
		return AQEAveragedBlockSizes{PartitionLimit: m.settings.MaxUncompressedStatuses, BlockThreshold: m.settings.AccurateBlockThreshold}
	case spark.SingleBlock:
		return AQESingleInputSplit{}
	case spark.BelowTargetSize:
		return AQEBelowTargetSize{Partition: size, TargetBytes: split.TargetBytes}
	}
	return AQEAboveLimit{Bytes: split.PartitionBytes, LimitBytes: split.LimitBytes, InputSplits: split.BlockCount}
}
