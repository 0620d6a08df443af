package advisor

import (
	"cmp"
	"slices"

	"github.com/unskew/unskew/advisor/cardinality"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/spark"
)

// model is a valid Request, with the sizes of its inputs and of their keys after scaling.
type model struct {
	Request
	settings spark.Settings
	// partitionCount is the number of partitions of the plain join's shuffle.
	partitionCount int
	estimator      *cardinality.Estimator
	sizes          [2]inputSize
	// keys lists every key that either input's sketch tracks, by descending row count.
	keys []*scaledKey
}

// inputSize contains the row counts and the mean row size of one input, after Input.Scale is
// applied.
type inputSize struct {
	rows float64
	// rowBytes is the mean size in memory, in bytes, of a row with the columns that Spark reads.
	rowBytes float64
	// tailRows and nullTailRows are the total row counts of the non-NULL keys and the NULL keys
	// that are not in model.keys. predictShuffle distributes those rows uniformly.
	tailRows, nullTailRows float64
	// keyGrowth is the result of cardinality.Input.ComputeKeyGrowth.
	keyGrowth float64
	// distinctRows is the result of Input.estimateDistinctRows.
	distinctRows float64
}

func (s inputSize) computeBytes() float64 { return s.rows * s.rowBytes }

// scaledKey is a tracked key, which predictShuffle assigns to a partition by sparkHash.
// KeyCounts contains the unscaled bounds; rows and maxRows include Input.Scale.
type scaledKey struct {
	cardinality.KeyCounts
	sparkHash uint32
	hasNull   bool
	// rows is the estimated row count on each side, and maxRows is its upper bound.
	rows, maxRows [2]float64
	// rowBytes is the mean size in memory of the key's rows on each side.
	rowBytes [2]float64
}

func (k *scaledKey) computeBytes(side plan.Side) float64 { return k.rows[side] * k.rowBytes[side] }

// getHeavierSide returns the side on which k has more bytes, or the left side in a tie.
func (k *scaledKey) getHeavierSide() plan.Side {
	if k.computeBytes(plan.Right) > k.computeBytes(plan.Left) {
		return plan.Right
	}
	return plan.Left
}

// getLargerSide returns the side on which k has more rows, or the left side in a tie.
func (k *scaledKey) getLargerSide() plan.Side {
	if k.rows[plan.Right] > k.rows[plan.Left] {
		return plan.Right
	}
	return plan.Left
}

func (k *scaledKey) getLargerRowCount() float64 { return k.rows[k.getLargerSide()] }

func newModel(request Request) (*model, error) {
	if err := request.Validate(); err != nil {
		return nil, err
	}
	m := &model{Request: request}
	m.settings, _ = spark.ParseSettings(request.Conf) // request.Validate already checked Conf
	m.partitionCount, _ = m.settings.GetPartitionCount()
	m.BroadcastLimit = cmp.Or(request.BroadcastLimit, DefaultBroadcastLimit)

	var inputs [2]cardinality.Input
	for side, input := range request.Inputs {
		inputs[side] = cardinality.Input{Summary: input.Profile.Summary, ExactCounts: input.ExactCounts, Scale: input.getScale()}
		m.sizes[side] = inputSize{
			rows:         float64(input.Profile.Summary.RowCount()) * input.getScale(),
			rowBytes:     input.estimateRowBytes(),
			distinctRows: input.estimateDistinctRows(),
			keyGrowth:    inputs[side].ComputeKeyGrowth(),
		}
	}
	m.estimator = cardinality.NewEstimator(inputs)
	left, right := &m.sizes[plan.Left], &m.sizes[plan.Right]
	left.tailRows, right.tailRows = m.addTrackedKeys(m.estimator.NonNullKeys)
	left.nullTailRows, right.nullTailRows = m.addTrackedKeys(m.estimator.NullKeys)
	slices.SortFunc(m.keys, func(a, b *scaledKey) int {
		return cmp.Or(cmp.Compare(b.getLargerRowCount(), a.getLargerRowCount()), cmp.Compare(a.Hash, b.Hash))
	})
	if m.canDeduplicateRight() { // Spark reads only the right side's key columns
		right.rowBytes = min(right.rowBytes, m.estimateKeyRowBytes())
	}
	for _, side := range plan.Sides {
		m.setKeyRowBytes(side)
	}
	return m, nil
}

// setKeyRowBytes sets rowBytes[side] of each of m.keys to the mean row size of side, or to
// the key's size in Profile.Sample.WideKeys if that is larger.
func (m *model) setKeyRowBytes(side plan.Side) {
	profile, meanBytes := m.Inputs[side].Profile, m.sizes[side].rowBytes
	wideKeyBytes := map[uint64]float64{}
	// WideKey.RowBytes applies only if Spark reads the wide columns, which is assumed if
	// meanBytes is more than half of the profiled row size.
	if 2*meanBytes > profile.RowSize.Memory {
		for _, key := range profile.Sample.WideKeys {
			wideKeyBytes[key.Hash] = key.RowBytes
		}
	}
	for _, key := range m.keys {
		key.rowBytes[side] = max(meanBytes, wideKeyBytes[key.Hash])
	}
}

// addTrackedKeys appends the tracked keys of overlap to m.keys. For each side, it returns
// the scaled row count that is not attributed to an appended key.
func (m *model) addTrackedKeys(overlap *cardinality.Overlap) (leftTailRows, rightTailRows float64) {
	types := m.ListKeyTypes()
	var tailRows [2]float64
	for side, frequencies := range overlap.Sketches {
		tailRows[side] = float64(frequencies.RowCount()) * m.Inputs[side].getScale()
	}
	for i := range overlap.Keys {
		counts := &overlap.Keys[i]
		if counts.Key == nil {
			continue
		}
		key := &scaledKey{KeyCounts: *counts, hasNull: overlap == m.estimator.NullKeys}
		m.canonicalizeDecimals(key.Key)
		key.sparkHash = spark.HashJoinKey(key.Key, types, m.NullSafe)
		for _, side := range plan.Sides {
			// NULL keys and heavy hitters grow in proportion to Input.Scale. Less frequent keys grow by
			// keyGrowth.
			growth := m.sizes[side].keyGrowth
			if key.hasNull || counts.Counts[side].Min >= sketch.ComputeHotThreshold(sketch.MinShare, overlap.Sketches[side].RowCount()) {
				growth = m.Inputs[side].getScale()
			}
			if counts.IsCounted[side] || overlap.IsSummedIndividually(counts) { // otherwise the key's rows remain in tailRows
				rows, _, _ := overlap.EstimateRows(counts, side)
				key.rows[side] = rows * growth
			}
			key.maxRows[side] = float64(counts.Counts[side].Max) * growth
			tailRows[side] -= key.rows[side]
		}
		m.keys = append(m.keys, key)
	}
	return max(tailRows[plan.Left], 0), max(tailRows[plan.Right], 0)
}

// canonicalizeDecimals reformats each decimal value of key, in place, for its comparison
// type in m.On. For example, 7 becomes 7.00 for decimal(5,2).
func (m *model) canonicalizeDecimals(key sketch.Key) {
	for i, pair := range m.On {
		if pair.As.Kind != schema.Decimal || key[i].Null {
			continue
		}
		if text, err := schema.CanonicalizeText(pair.As, key[i].Text); err == nil {
			key[i].Text = text
		}
	}
}

// estimateKeyRowBytes returns the mean size in memory of a row that has only the key columns.
func (m *model) estimateKeyRowBytes() float64 {
	const maxSampledKeys = 100 // a larger sample has little effect on the mean key size
	sample := m.keys[:min(len(m.keys), maxSampledKeys)]
	rowBytes := float64(spark.ComputeFixedRowBytes(len(m.On)))
	for i, pair := range m.On {
		if !spark.IsVariableLength(pair.As) {
			continue
		}
		if len(sample) == 0 {
			rowBytes += assumedValueBytes
		}
		for _, key := range sample {
			rowBytes += float64(spark.PadToWord(len(key.Key[i].Text))) / float64(len(sample))
		}
	}
	return rowBytes
}

// canDeduplicateRight reports whether the join's result depends only on the distinct keys of
// the right side.
func (m *model) canDeduplicateRight() bool { return m.Type.IsExistenceJoin() && !m.HasExtraCondition }

// canMatch reports whether key can equal a key of the opposite side, which requires that it
// contains no NULL or that m.NullSafe is true.
func (m *model) canMatch(key *scaledKey) bool { return !key.hasNull || m.NullSafe }

// shufflesNulls reports whether the NULL keys of side reach the shuffle. Spark filters
// out the rows that can neither match nor appear in the output.
func (m *model) shufflesNulls(side plan.Side) bool {
	return m.NullSafe || m.Type.KeepsUnmatchedRows(side)
}

// countUnmatchableNulls returns the scaled number of rows on side that are shuffled but
// cannot match, because a key column is NULL.
func (m *model) countUnmatchableNulls(side plan.Side) float64 {
	if m.NullSafe || !m.Type.KeepsUnmatchedRows(side) {
		return 0
	}
	return float64(m.Inputs[side].Profile.Summary.NullKeys().RowCount()) * m.Inputs[side].getScale()
}

// getTableSize returns the name and the size in memory of side.
func (m *model) getTableSize(side plan.Side) TableSize {
	return TableSize{Side: side, Table: m.Inputs[side].Name, Bytes: m.sizes[side].computeBytes()}
}

// estimateMedianRows returns the scaled row count of the median non-NULL key of side.
func (m *model) estimateMedianRows(side plan.Side) float64 {
	return float64(m.estimator.NonNullKeys.EstimateMedianRows(side)) * m.sizes[side].keyGrowth
}
