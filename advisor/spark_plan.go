package advisor

import (
	"slices"

	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/spark"
)

// This file determines Spark's strategy for the plain join, from Request.Physical if that is
// set, and otherwise from the profiles.

// maxRereadJoins is the largest number of joins in an input whose key a salted plan reads a
// second time. Each second read doubles the joins in the result, so the limit keeps the size
// of a chain of planned joins linear in its length.
const maxRereadJoins = 4

// isCostlyToReread reports whether m.Physical shows a join or a shuffle in side, which a
// second read of side would repeat.
func (m *model) isCostlyToReread(side plan.Side) bool {
	return m.Physical != nil && (m.Physical.Inputs[side].JoinCount > 0 || m.Physical.Inputs[side].HasShuffle)
}

func (m *model) isPartitionedByKey(side plan.Side) bool {
	return m.Inputs[side].Bucketed || m.Inputs[side].IsAggregated || m.Physical != nil && m.Physical.Inputs[side].IsPartitionedByKey
}

func (in *Input) getFileBytes() float64 {
	return float64(in.Profile.Layout.Files.Total) * in.getScale()
}

// hasBroadcastableFiles reports whether Spark is expected to broadcast side because its
// total file size is within Settings.BroadcastThreshold. It returns false if m.Physical is
// set.
func (m *model) hasBroadcastableFiles(side plan.Side) bool {
	fileBytes := m.Inputs[side].getFileBytes()
	return m.Physical == nil && !m.Type.PreservesSide(side) && fileBytes > 0 && fileBytes <= m.settings.BroadcastThreshold
}

// isBroadcastBySpark reports whether Spark broadcasts a side of the plain join, in its initial
// plan or after measuring that side's shuffle.
func (m *model) isBroadcastBySpark() bool {
	if m.ObservedAQE != nil || m.Physical != nil && m.Physical.HasShuffleHint {
		return false
	}
	return slices.ContainsFunc(plan.Sides[:], func(side plan.Side) bool {
		return m.Physical != nil && m.Physical.Inputs[side].IsBroadcast || m.hasBroadcastableFiles(side) ||
			!m.Type.PreservesSide(side) && m.sizes[side].computeBytes() <= m.settings.GetRuntimeBroadcastThreshold()
	})
}

// findAutomaticBroadcast returns the name of a side that Spark broadcasts regardless of its
// size in memory, and the reason. reason is nil if there is no such side.
func (m *model) findAutomaticBroadcast() (table string, reason Message) {
	if side, _ := m.selectBroadcastSide(); m.Physical == nil && m.sizes[side].computeBytes() <= m.settings.BroadcastThreshold {
		return "", nil
	}
	for _, side := range []plan.Side{plan.Right, plan.Left} {
		size := m.getTableSize(side)
		switch {
		case m.Physical != nil && m.Physical.Inputs[side].IsBroadcast:
			return size.Table, PlannedBroadcast{Table: size.Table}
		case m.hasBroadcastableFiles(side) && m.canBroadcastSide(side):
			return size.Table, FilesBelowBroadcastThreshold{Size: size, FileBytes: m.Inputs[side].getFileBytes(), Threshold: m.settings.BroadcastThreshold}
		}
	}
	return "", nil
}

// maxExpansionFactor is the assumed upper bound on a table's size in memory divided by the size
// of its files. It is empirical.
const maxExpansionFactor = 32

// CheckPhysicalPlan returns KeepBroadcast or KeepSmallJoin if r.OnlyIfSkewed is true and
// r.Physical alone shows that the plain join requires no change. Otherwise it returns nil. r
// must be valid, and its profiles may be nil.
func (r *Request) CheckPhysicalPlan() Message {
	if r.Physical == nil || !r.OnlyIfSkewed || r.forcesStrategy() || r.SavedPlan != nil || r.AllowExplosion && !r.Physical.HasBroadcastHint {
		return nil
	}
	settings, _ := spark.ParseSettings(r.Conf)
	var totalBytes float64
	for side, input := range r.Physical.Inputs {
		if input.IsBroadcast {
			return KeepBroadcast{Table: r.Inputs[side].Name}
		}
		totalBytes += input.EstimatedBytes
	}
	// The remaining case is a full join of scans that are small enough for Spark to broadcast in
	// any other join type.
	areScans := r.Physical.Inputs[plan.Left].IsScan && r.Physical.Inputs[plan.Right].IsScan
	isSmall := totalBytes <= settings.BroadcastThreshold && maxExpansionFactor*totalBytes <= min(settings.AdvisorySize, settings.SkewThreshold)
	if areScans && isSmall && !r.HasExtraCondition {
		return KeepSmallJoin{EstimatedBytes: totalBytes}
	}
	return nil
}
