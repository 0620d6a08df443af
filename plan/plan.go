package plan

import (
	"iter"
	"slices"

	"github.com/unskew/unskew/sketch"
)

// Strategy names the primary skew mitigation of a Plan, such as Broadcast or Salt.
type Strategy string

// Values of Strategy. Auto is valid only in a request for advice, never in a Plan.
const (
	Auto         Strategy = "auto"
	Plain        Strategy = "plain"
	Broadcast    Strategy = "broadcast"
	SplitNulls   Strategy = "split-nulls"
	SplitHotKeys Strategy = "split-hot-keys"
	Salt         Strategy = "salt"
)

// Strategies lists every strategy that is valid in a Plan.
var Strategies = []Strategy{Plain, Broadcast, SplitNulls, SplitHotKeys, Salt}

// NullStrategy specifies how a Plan shuffles the rows that cannot match because a key column
// is NULL.
type NullStrategy string

// Values of NullStrategy, for Plan.Nulls. NullsKept is the zero value.
const (
	NullsKept   NullStrategy = ""      // shuffle the rows by their key, as the plain join does
	NullsSplit  NullStrategy = "split" // exclude the rows from the shuffle; reads the input twice
	NullsSalted NullStrategy = "salt"  // distribute the rows over all partitions; reads the input once
)

// Plan specifies how to compute a Join. Every plan that passes Validate returns the same
// rows as the plain join for any table contents, which affect only its running time.
type Plan struct {
	Join
	Strategy Strategy
	// Broadcast is true for each side whose rows are all replicated to every task.
	Broadcast [2]bool
	// ShuffleHash is true for the side that is the build side of a shuffled hash join, which
	// replaces the sort-merge join. Its partitions must fit in memory, because they cannot spill.
	ShuffleHash [2]bool
	Nulls       NullStrategy
	HotKeys     []HotKey
	// DistinctRight reduces the right side of a semi or anti join to one row for each key. Such a
	// join has hot keys only on the left side.
	DistinctRight bool
	// SaltBy names, for each side, the columns that are hashed to select a row's salt. If a
	// side's list is empty, all of its hashable columns are hashed.
	SaltBy [2][]string
	// Partitions is the shuffle partition count for which the salts of HotKeys were chosen.
	Partitions int
	// Repartition is true if the plan shuffles into Partitions partitions, overriding
	// spark.sql.shuffle.partitions.
	Repartition bool
}

// HotKey specifies one key value that a Plan salts or splits. It contains no row counts, so
// it remains valid when the tables change.
type HotKey struct {
	Key sketch.Key
	// Side is the input whose rows with Key are distributed. The matching rows of the opposite
	// side are replicated or broadcast.
	Side Side
	// SaltCount, if positive, makes the integers 0 to SaltCount-1 the salts of Key. Otherwise
	// Salts lists them. Each row of Side is assigned one salt, and each matching row of the
	// opposite side is replicated once per salt. A key with no salts is split: it is joined
	// separately, and its matching rows are broadcast.
	SaltCount int
	Salts     []int32
}

// CountSalts returns the number of salts of k, which is 0 if k is split.
func (k HotKey) CountSalts() int { return k.SaltCount + len(k.Salts) }

// IterateSalts returns an iterator over the integers 0 to k.SaltCount-1, or over k.Salts if
// k.SaltCount is 0.
func (k HotKey) IterateSalts() iter.Seq[int32] {
	if k.SaltCount == 0 {
		return slices.Values(k.Salts)
	}
	return func(yield func(int32) bool) {
		for salt := range int32(k.SaltCount) {
			if !yield(salt) {
				return
			}
		}
	}
}

// RemoveBroadcasts returns p with Broadcast and ShuffleHash cleared and its unsalted HotKeys
// removed, and reports whether that changed p. The result forces no input rows to fit in
// memory, so it is safe for tables of any size.
func (p Plan) RemoveBroadcasts() (Plan, bool) {
	saltedKeys := slices.DeleteFunc(slices.Clone(p.HotKeys), func(k HotKey) bool { return k.CountSalts() == 0 })
	changed := p.Broadcast != [2]bool{} || p.ShuffleHash != [2]bool{} || len(saltedKeys) < len(p.HotKeys)
	p.Broadcast = [2]bool{}
	p.ShuffleHash = [2]bool{}
	p.HotKeys = saltedKeys
	return p, changed
}

// ReadsSideTwice reports whether p is correct only if two reads of side return the same rows.
func (p Plan) ReadsSideTwice(side Side) bool {
	if p.Nulls == NullsSplit && p.Type.KeepsUnmatchedRows(side) {
		return true
	}
	return slices.ContainsFunc(p.HotKeys, func(hotKey HotKey) bool {
		// Rows of a preserved side are replicated only for hot keys that occur on the salted side,
		// and finding those keys requires a second read of the salted side.
		return hotKey.CountSalts() == 0 || hotKey.Side == side && p.Type.KeepsUnmatchedRows(side.Other())
	})
}

// HasSalts reports whether p adds a salt to the shuffle key, which it does if p.Nulls is
// NullsSalted or an element of p.HotKeys has salts.
func (p Plan) HasSalts() bool {
	return p.Nulls == NullsSalted || slices.ContainsFunc(p.HotKeys, func(k HotKey) bool { return k.CountSalts() > 0 })
}
