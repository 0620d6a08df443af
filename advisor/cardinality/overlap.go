package cardinality

import (
	"cmp"
	"math"
	"slices"

	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/sketch"
)

// Overlap aligns the keys of two frequency sketches by hash. It is read-only.
type Overlap struct {
	Sketches [2]*sketch.FrequencySketch
	// Keys lists every key that is tracked or sampled by either of Sketches, sorted by hash.
	Keys []KeyCounts
	// sampleLimit is the limit of the shared KMV sample: both sketches have the exact
	// count of every key whose hash is at most sampleLimit.
	sampleLimit uint64
	// ownSampleLimits contains the limit of each sketch's own KMV sample.
	ownSampleLimits [2]uint64
	// matchPriors[side] predicts the row count on side of a key whose IsCounted[side] is false.
	matchPriors [2]matchPrior
}

// KeyCounts contains the row count bounds of one key in both sketches. Unlike a
// sketch.HeavyHitter, it covers two tables, and the key may be rare or absent in either
// table.
type KeyCounts struct {
	Hash uint64
	// Key is nil if neither sketch tracks the key, because a KMV sample stores only hashes.
	Key    sketch.Key
	Counts [2]sketch.Count
	// IsCounted[side] is true if Counts[side] does not depend on the KMV sample: the sketch of
	// side tracks the key or is exact, or Input.ExactCounts includes the key.
	IsCounted [2]bool
}

// matchPrior is the prior distribution of a key's number of matching rows, fitted to the KMV
// sample.
type matchPrior struct {
	// probability is the probability that a key has at least one matching row.
	probability float64
	// meanRows and maxRows are the mean and maximum number of matching rows, given that there is
	// at least one.
	meanRows, maxRows float64
}

// newOverlap returns the Overlap of sketches. exactCounts[side] is the Input.ExactCounts of
// side, and may be nil.
func newOverlap(sketches [2]*sketch.FrequencySketch, exactCounts [2]*sketch.Summary) *Overlap {
	o := &Overlap{Sketches: sketches, sampleLimit: math.MaxUint64, ownSampleLimits: [2]uint64{math.MaxUint64, math.MaxUint64}}
	var hashes []uint64
	for side, frequencies := range sketches {
		hashes = slices.AppendSeq(hashes, frequencies.IterateTrackedHashes())
		if frequencies.ComputeUntrackedMax() == 0 && frequencies.IsExact() {
			continue // an exact sketch tracks every key
		}
		sample := frequencies.BuildKMVSample()
		for _, sampled := range sample.Keys {
			hashes = append(hashes, sampled.Hash)
		}
		o.ownSampleLimits[side] = sample.Limit
		o.sampleLimit = min(o.sampleLimit, sample.Limit)
	}
	slices.Sort(hashes)
	hashes = slices.Compact(hashes)
	o.Keys = make([]KeyCounts, len(hashes))
	for i, hash := range hashes {
		o.Keys[i].Hash = hash
	}
	for _, side := range plan.Sides {
		for hash := range sketches[side].IterateTrackedHashes() {
			i, _ := slices.BinarySearch(hashes, hash)
			o.Keys[i].Key = sketches[side].GetValue(hash)
			o.Keys[i].IsCounted[side] = true
		}
		o.fillCounts(side, exactCounts[side])
	}
	for _, side := range plan.Sides {
		o.matchPriors[side] = o.fitMatchPrior(side)
	}
	return o
}

// fillCounts sets Counts[side] and IsCounted[side] for each of o.Keys. A count in
// exactCounts, which may be nil, overrides the sketch's bounds.
func (o *Overlap) fillCounts(side plan.Side, exactCounts *sketch.Summary) {
	for i := range o.Keys {
		key := &o.Keys[i]
		key.Counts[side] = o.Sketches[side].GetCount(key.Hash)
		key.IsCounted[side] = key.IsCounted[side] || o.Sketches[side].IsExact()
		if exactCounts == nil {
			continue
		}
		if rows, ok := exactCounts.GetExactCount(key.Hash); ok {
			key.Counts[side] = sketch.Count{Min: rows, Max: rows}
			key.IsCounted[side] = true
		}
	}
}

// listSampledKeys returns the shared KMV sample: the prefix of o.Keys whose hashes are at
// most o.sampleLimit.
func (o *Overlap) listSampledKeys() []KeyCounts {
	end, found := slices.BinarySearchFunc(o.Keys, o.sampleLimit, func(key KeyCounts, limit uint64) int { return cmp.Compare(key.Hash, limit) })
	if found {
		end++
	}
	return o.Keys[:end]
}

// fitMatchPrior returns the matchPrior of side, fitted to the sampled keys whose
// IsCounted[side] is false. It adds a pseudo-count of one matching key with the median row
// count, so an empty sample predicts a match.
func (o *Overlap) fitMatchPrior(side plan.Side) matchPrior {
	medianRows := float64(o.computeMedianRows(side, o.sampleLimit))
	keyCount, matchedKeyCount := 1.0, 1.0
	totalRows, maxRows := medianRows, medianRows
	for _, key := range o.listSampledKeys() {
		if key.IsCounted[side] {
			continue
		}
		rows := float64(key.Counts[side].Min)
		maxRows = max(maxRows, rows)
		if key.Counts[side.Other()].Min > 0 {
			keyCount++
			matchedKeyCount += min(rows, 1)
			totalRows += rows
		}
	}
	return matchPrior{probability: matchedKeyCount / keyCount, meanRows: totalRows / matchedKeyCount, maxRows: maxRows}
}

// EstimateMedianRows returns the row count of the median key in the KMV sample of side,
// or 1 if side has no keys.
func (o *Overlap) EstimateMedianRows(side plan.Side) int64 {
	return o.computeMedianRows(side, o.ownSampleLimits[side])
}

// computeMedianRows returns the median row count on side of the keys whose hash is at most
// hashLimit, or 1 if side has no such key.
func (o *Overlap) computeMedianRows(side plan.Side, hashLimit uint64) int64 {
	var counts []int64
	for _, key := range o.Keys {
		if key.Hash <= hashLimit && key.Counts[side].Min > 0 {
			counts = append(counts, key.Counts[side].Min)
		}
	}
	if len(counts) == 0 {
		return 1
	}
	slices.Sort(counts)
	return counts[(len(counts)-1)/2]
}

// EstimateRows estimates the row count of key on side. probability is the probability that
// key occurs on side, rows is the expected count given that it occurs, and maxRows is the
// upper confidence bound on that count.
func (o *Overlap) EstimateRows(key *KeyCounts, side plan.Side) (rows, probability, maxRows float64) {
	count := key.Counts[side]
	if key.IsCounted[side] || count.Min == count.Max {
		return float64(count.Estimate()), 1, float64(count.Max)
	}
	prior := o.matchPriors[side]
	return min(prior.meanRows, float64(count.Max)), prior.probability, min(prior.maxRows, float64(count.Max))
}

// IsSummedIndividually reports whether estimateSum adds the output of key as a separate
// term, instead of extrapolating it from the shared KMV sample. That applies if key is
// counted on both sides or is a heavy hitter on either side.
func (o *Overlap) IsSummedIndividually(key *KeyCounts) bool {
	isHeavy := func(side plan.Side) bool {
		return key.IsCounted[side] && key.Counts[side].Min > 0 &&
			float64(key.Counts[side].Min) >= sketch.MinShare*float64(o.Sketches[side].RowCount())
	}
	return key.IsCounted[plan.Left] && key.IsCounted[plan.Right] || isHeavy(plan.Left) || isHeavy(plan.Right)
}

// estimateUnmatchedKeyShare returns the fraction of the distinct keys of side that have no
// match in strata, which are the strata of o. It uses all of o.Keys if the sketch of side is
// exact and each of its keys is counted on the opposite side. Otherwise it uses the shared KMV
// sample.
func (o *Overlap) estimateUnmatchedKeyShare(side plan.Side, strata []stratum) float64 {
	examined := o.listSampledKeys()
	isMatchUnknown := func(key KeyCounts) bool { return key.Counts[side].Min > 0 && !key.IsCounted[side.Other()] }
	if o.Sketches[side].IsExact() && !slices.ContainsFunc(o.Keys, isMatchUnknown) {
		examined = o.Keys
	}
	var keyCount, unmatchedCount float64
	for _, s := range strata {
		for i := range examined {
			key := &examined[i]
			// As in scaleOutputFunc, a scaled row count below 1 is the probability that the key exists.
			factors := s.getRowFactors(key)
			copyCount := s.copyCount * min(float64(key.Counts[side].Min)*factors[side], 1)
			matchProbability := min(float64(key.Counts[side.Other()].Max)*factors[side.Other()], 1)
			keyCount += copyCount
			unmatchedCount += copyCount * (1 - matchProbability)
		}
	}
	if keyCount == 0 {
		return 0
	}
	return unmatchedCount / keyCount
}
