package advisor

import (
	"math"
	"slices"

	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/spark"
)

func (m *model) buildPlainPlan() plan.Plan {
	return plan.Plan{Join: m.Join, Strategy: plan.Plain, SaltBy: [2][]string{m.Inputs[plan.Left].selectSaltColumns(), m.Inputs[plan.Right].selectSaltColumns()}}
}

// selectBroadcastSide returns the smaller of the sides that m.Type allows to be broadcast.
// ok is false if m.Type preserves both sides.
func (m *model) selectBroadcastSide() (side plan.Side, ok bool) {
	switch {
	case m.Type.PreservesSide(plan.Right):
		return plan.Left, !m.Type.PreservesSide(plan.Left)
	case !m.Type.PreservesSide(plan.Left) && m.sizes[plan.Left].computeBytes() < m.sizes[plan.Right].computeBytes():
		return plan.Left, true
	}
	return plan.Right, true
}

// findSmallerPreservedSide returns the size of the side opposite broadcastSide if that side
// is smaller and m.Type preserves it. Otherwise it returns nil.
func (m *model) findSmallerPreservedSide(broadcastSide plan.Side) *TableSize {
	other := m.getTableSize(broadcastSide.Other())
	if !m.Type.PreservesSide(other.Side) || other.Bytes >= m.sizes[broadcastSide].computeBytes() {
		return nil
	}
	return &other
}

// canBroadcast reports whether bytes is within m.BroadcastLimit and spark.MaxBroadcastBytes,
// and rows is within spark.MaxBroadcastRows.
func (m *model) canBroadcast(bytes, rows float64) bool {
	return bytes <= min(float64(m.BroadcastLimit), spark.MaxBroadcastBytes) && rows <= spark.MaxBroadcastRows
}

func (m *model) canBroadcastSide(side plan.Side) bool {
	return m.canBroadcast(m.sizes[side].computeBytes(), m.sizes[side].rows)
}

func (m *model) buildBroadcastPlan(side plan.Side) plan.Plan {
	joinPlan := m.buildPlainPlan()
	joinPlan.Strategy = plan.Broadcast
	joinPlan.Broadcast[side] = true
	return joinPlan
}

// hasUnmatchableNulls reports whether m.Join shuffles NULL-key rows that cannot match, which
// applies if it keeps unmatched rows and is not null-safe.
func (m *model) hasUnmatchableNulls() bool {
	return !m.NullSafe && (m.Type.KeepsUnmatchedRows(plan.Left) || m.Type.KeepsUnmatchedRows(plan.Right))
}

// selectNullStrategy returns NullsKept unless a side has more than minRows unmatchable
// NULL-key rows. In that case it returns NullsSplit, or NullsSalted if
// m.KeepsColumnReferences forbids a union or NullsSplit would reread an unstable or costly
// input.
func (m *model) selectNullStrategy(minRows float64) plan.NullStrategy {
	splitPlan := plan.Plan{Join: m.Join, Nulls: plan.NullsSplit}
	rereadsCostlyInput := func(side plan.Side) bool { return m.isCostlyToReread(side) && splitPlan.ReadsSideTwice(side) }
	switch {
	case max(m.countUnmatchableNulls(plan.Left), m.countUnmatchableNulls(plan.Right)) <= minRows:
		return plan.NullsKept
	case m.KeepsColumnReferences && !m.forcesStrategy(), m.rereadsUnstableInput(splitPlan), slices.ContainsFunc(plan.Sides[:], rereadsCostlyInput):
		return plan.NullsSalted
	}
	return plan.NullsSplit
}

func (m *model) rereadsUnstableInput(joinPlan plan.Plan) bool {
	return m.Inputs[plan.Left].Unstable && joinPlan.ReadsSideTwice(plan.Left) || m.Inputs[plan.Right].Unstable && joinPlan.ReadsSideTwice(plan.Right)
}

// buildBasePlan returns a plan with strategy and no hot keys. It sets Plan.Nulls if the
// NULL-key rows exceed minKeyFraction of the mean partition, and Plan.DistinctRight if
// canDeduplicateRight is true and a hot key repeats on the right side.
func (m *model) buildBasePlan(strategy plan.Strategy) plan.Plan {
	joinPlan := m.buildPlainPlan()
	minRows := minKeyFraction * m.predictShuffle(joinPlan).computeMeanRows()
	joinPlan.Strategy = strategy
	joinPlan.Nulls = m.selectNullStrategy(minRows)
	joinPlan.DistinctRight = m.canDeduplicateRight() && slices.ContainsFunc(m.keys, func(key *scaledKey) bool {
		return m.canMatch(key) && key.rows[plan.Right] > max(min(minRows, key.rows[plan.Left]/1000), minHotKeyRows) && key.getLargerRowCount() > minRows
	})
	return joinPlan
}

// buildSplitPlan returns a plan.SplitHotKeys plan, and upper bounds on the matching rows
// that the plan broadcasts. forced is passed to selectHotKeys.
func (m *model) buildSplitPlan(forced bool) (plan.Plan, MatchingRows) {
	joinPlan := m.buildBasePlan(plan.SplitHotKeys)
	selected := m.selectHotKeys(joinPlan, plan.SplitHotKeys, forced)
	joinPlan.HotKeys = listHotKeys(selected)

	matches := MatchingRows{BroadcastLimit: float64(m.BroadcastLimit)}
	for _, key := range selected {
		other := key.side.Other()
		maxRows := key.maxRows[other]
		if joinPlan.DistinctRight {
			maxRows = min(maxRows, 1)
		}
		matches.MaxRows += maxRows
		matches.MaxBytes += maxRows * key.rowBytes[other]
	}
	return joinPlan, matches
}

// maxPinnedWaves is the largest ratio of partitions to task slots at which
// shouldPinPartitions is true. Above that ratio, AQE's partition coalescing is required to
// avoid small tasks and small output files.
const maxPinnedWaves = 4

// shouldPinPartitions reports whether a salted plan should set Plan.Repartition, so that AQE
// does not coalesce its partitions. Coalescing partitions of equal size yields slightly more
// tasks than task slots, so a few large tasks run in a second wave while the remaining slots
// are idle. The result is true only if Request.OnlyIfSkewed is, because repartitioning
// lengthens the generated code.
func (m *model) shouldPinPartitions() bool {
	slotCount := m.settings.GetSlotCount()
	return m.OnlyIfSkewed && m.settings.Adaptive && m.settings.Coalesce && slotCount < m.partitionCount && m.partitionCount <= maxPinnedWaves*slotCount
}

// maxHashBuildBytes is the maximum size in memory of a build-side partition in a shuffled
// hash join. It equals Spark's default advisory partition size, up to which Spark's tuning
// guide recommends that AQE convert a sort-merge join to a shuffled hash join.
const maxHashBuildBytes = 64 << 20

// selectHashBuildSide returns the value of plan.Plan.ShuffleHash for a plan whose shuffle is
// partitions. isCoalescible is false if the plan repartitions. It selects the smaller side if the profile proves that each of that side's
// partitions fits in memory. The plan's salt or union already discards the order that a
// sort-merge join would provide to a later operator.
func (m *model) selectHashBuildSide(partitions shuffle, isCoalescible bool) (isBuildSide [2]bool) {
	var total partition
	var maxBytes [2]float64
	for _, p := range partitions {
		for _, side := range plan.Sides {
			total.bytes[side] += p.bytes[side]
			maxBytes[side] = max(maxBytes[side], p.bytes[side])
		}
	}
	side := total.findDominantSide().Other()
	input := &m.Inputs[side]
	hasHint := m.Physical != nil && (m.Physical.HasShuffleHint || m.Physical.HasBroadcastHint) // a SHUFFLE_HASH hint would replace the caller's hint
	if !input.isBounded() || input.hasKeyOnlyProfile() || side == plan.Left && m.Type.IsExistenceJoin() || hasHint {
		return isBuildSide
	}
	// A key that the sketch does not track has less than sketch.MinShare of the rows.
	buildBytes := maxBytes[side] + sketch.MinShare*m.sizes[side].computeBytes()
	if m.settings.Adaptive && m.settings.Coalesce && isCoalescible { // AQE coalesces partitions up to AdvisorySize compressed bytes
		compressedBytes := total.bytes[plan.Left]*m.Inputs[plan.Left].getMinCompressionRatio() + total.bytes[plan.Right]*m.Inputs[plan.Right].getMinCompressionRatio()
		buildBytes = max(buildBytes, total.bytes[side]*min(m.settings.AdvisorySize/max(compressedBytes, 1), 1))
	}
	isBuildSide[side] = buildBytes <= maxHashBuildBytes
	return isBuildSide
}

// recommendPartitionCount returns a partition count at which the mean partition of current
// is at most half of Spark's skew threshold. The result is at least 2*len(current), rounded
// up to a multiple of 100, and capped at spark.MaxPartitions.
func (m *model) recommendPartitionCount(current shuffle) int {
	var totalBytes float64
	for _, p := range current {
		totalBytes += p.computeLoad()
	}
	count := max(totalBytes/max(m.settings.SkewThreshold/2, 1), 2*float64(len(current)))
	return int(min(math.Ceil(count/100)*100, spark.MaxPartitions))
}
