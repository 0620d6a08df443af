package advisor

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/spark"
	"github.com/unskew/unskew/stats"
)

// A hot key has either consecutive salts (plan.HotKey.SaltCount) or listed salts
// (plan.HotKey.Salts). Consecutive salts produce short code, but hash to random partitions,
// so a balanced plan requires many. Each listed salt is chosen for the partition that it
// hashes to, so fewer are required, which reduces the replication of the key's matching
// rows.
const (
	// saltsPerPartition is the target number of consecutive salts in a partition. That number is
	// about Poisson, so its standard deviation is 1/sqrt(400) = 5% of the mean, and the largest of
	// 10,000 partitions is within 20% of the mean.
	saltsPerPartition = 400
	// minSaltsPerPartition is the minimum number of consecutive salts per partition in a
	// balanced plan. At that number, the largest of 200 partitions is within about 35% of the
	// mean.
	minSaltsPerPartition = 64
	// maxCopyFraction limits the bytes of a key's replicated rows under consecutive salts, as a
	// fraction of the bytes of its salted rows.
	maxCopyFraction = 0.25
	// maxFewMatches is the number of matching rows up to which a key's salts are always
	// consecutive, provided that those rows total at most maxFewMatches² times the size of one
	// salted row.
	maxFewMatches = 4
	// Consecutive salt counts are rounded up to one of tierCount values, called tiers, and
	// adjacent tiers differ by a factor of tierRatio. Each tier adds one CASE branch that the
	// generated code evaluates for every row.
	tierRatio = 8
	tierCount = 3
	// maxTotalSalts limits the target sum of consecutive salt counts over all keys, so that the
	// sum is within plan.MaxSaltCount after each count is rounded up to a tier.
	maxTotalSalts = 1 << 21

	// listedSaltsPerPartition is the number of listed salts for a key that is as large as the
	// mean partition.
	listedSaltsPerPartition = 5
	// maxListedKeys is the maximum number of keys with listed salts, and maxListedSalts is the
	// maximum salt count of each. Their product is within plan.MaxSalts.
	maxListedKeys  = 48
	maxListedSalts = 2048
)

const (
	// candidatesPerPartition is the number of candidate salts that chooseSalts hashes per
	// partition. With uniform hashes, a partition has no candidate with probability e^-6, or
	// 0.25%.
	candidatesPerPartition = 6
	// maxSpareCandidates caps the number of candidate salts that chooseSalts adds for the
	// partition count, which bounds its running time.
	maxSpareCandidates = 8192
)

// buildSaltPlan returns a plan.Salt plan that balances the partitions. forced is passed to
// selectHotKeys.
func (m *model) buildSaltPlan(forced bool) plan.Plan {
	joinPlan := m.buildBasePlan(plan.Salt)
	joinPlan.Partitions = m.partitionCount
	if joinPlan.Nulls != plan.NullsKept {
		joinPlan.Nulls = plan.NullsSalted // plan.NullsSplit would read an input twice
	}
	selected := m.selectHotKeys(joinPlan, plan.Salt, forced)
	joinPlan.HotKeys = listHotKeys(selected)

	var listedIndexes []int
	remainingSalts := plan.MaxSaltCount - 2*len(selected)
	for i, key := range selected {
		rows := m.newKeyPartition(key.scaledKey, joinPlan)
		// A key with mostly row pairs has few input bytes, so AQE would coalesce its salted
		// partitions unless Repartition fixes the partition count.
		joinPlan.Repartition = joinPlan.Repartition || rows.hasMostlyPairs()
		saltCount, isBalanced := m.countConsecutiveSalts(key, rows, selected[0].getWeight())
		if !isBalanced {
			saltCount = roundDownToPowerOfTwo(2 * m.countListedSalts(key, rows))
		}
		if !isBalanced && len(listedIndexes) < maxListedKeys {
			listedIndexes = append(listedIndexes, i) // predictShuffleWithSalts treats the key as split until assignListedSalts sets its Salts
			continue
		}
		joinPlan.HotKeys[i].SaltCount = max(min(int(saltCount), remainingSalts), 2)
		remainingSalts -= joinPlan.HotKeys[i].SaltCount - 2
	}
	if len(listedIndexes) > 0 {
		m.assignListedSalts(joinPlan, selected, listedIndexes)
	}
	return joinPlan
}

// getSaltDensity returns the target number of consecutive salts for a key that is as large
// as the mean partition: saltsPerPartition, or fewer if the total would exceed
// maxTotalSalts.
func (m *model) getSaltDensity() float64 {
	return min(saltsPerPartition, maxTotalSalts/float64(m.partitionCount))
}

// countConsecutiveSalts returns the number of consecutive salts for key. rows is the result
// of newKeyPartition for key, and topWeight is the weight of the plan's largest key.
// isBalanced is false if maxCopyFraction allows fewer than minSaltsPerPartition salts per
// mean partition, unless maxFewMatches applies.
func (m *model) countConsecutiveSalts(key selectedKey, rows partition, topWeight float64) (saltCount float64, isBalanced bool) {
	saltCount = roundDownToPowerOfTwo(2 * topWeight * m.getSaltDensity())
	for range tierCount - 1 {
		if saltCount/tierRatio >= key.getWeight()*m.getSaltDensity() {
			saltCount /= tierRatio
		}
	}
	matchCount := rows.rows[key.side.Other()]
	copyBytes := max(matchCount, 1) * key.rowBytes[key.side.Other()]
	maxSaltCount := roundDownToPowerOfTwo(min(maxCopyFraction*rows.bytes[key.side]/max(copyBytes, 1), rows.rows[key.side]))
	hasFewMatches := matchCount <= maxFewMatches && copyBytes <= maxFewMatches*maxFewMatches*key.rowBytes[key.side]
	return min(saltCount, maxSaltCount), hasFewMatches || maxSaltCount >= key.getWeight()*minSaltsPerPartition
}

// countListedSalts returns the number of listed salts for key. rows is the result of
// newKeyPartition for key. The count limits the key's replicated rows to the total row count
// of both inputs, or to 1/pairsPerCopy of the key's row pairs if that is larger.
func (m *model) countListedSalts(key selectedKey, rows partition) float64 {
	const pairsPerCopy = 16
	inputRows := m.sizes[plan.Left].rows + m.sizes[plan.Right].rows
	maxSaltCount := max(inputRows/max(rows.rows[key.side.Other()], 1), rows.rows[key.side]/pairsPerCopy)
	return max(min(math.Ceil(key.getWeight()*listedSaltsPerPartition), float64(m.partitionCount), math.Floor(maxSaltCount), maxListedSalts), 2)
}

// assignListedSalts sets the Salts of joinPlan.HotKeys[i], whose key is selected[i], for
// each i in indexes. It uses greedy list scheduling, largest key first: each salt is chosen
// so that Spark's hash maps it to a least loaded partition.
func (m *model) assignListedSalts(joinPlan plan.Plan, selected []selectedKey, indexes []int) {
	partitions := m.predictShuffleWithSalts(joinPlan, true)
	loads := make([]float64, len(partitions))
	for i, p := range partitions {
		loads[i] = p.computeLoad()
	}
	for _, i := range indexes {
		key := selected[i]
		rows := m.newKeyPartition(key.scaledKey, joinPlan)
		saltCount := m.countListedSalts(key, rows)
		rows.scaleSide(key.side, 1/saltCount)
		joinPlan.HotKeys[i].Salts = chooseSalts(key.sparkHash, int(saltCount), rows.computeLoad(), loads)
	}
}

// computeRuntimeSaltCount returns the value of RuntimeSalts.SaltCount for hot keys on side.
// It assumes that each future hot key has as many matching rows as the maximum over the
// current hot keys.
func (m *model) computeRuntimeSaltCount(side plan.Side) int {
	matchCount := 1.0
	for _, key := range m.keys {
		if m.canMatch(key) && key.rows[side] >= stats.DefaultMinShare*m.sizes[side].rows {
			matchCount = max(matchCount, key.rows[side.Other()])
		}
	}
	partitionCount := float64(m.partitionCount)
	return int(max(min(m.getSaltDensity()*partitionCount, maxCopyFraction*m.sizes[side].rows/matchCount), partitionCount))
}

// roundDownToPowerOfTwo returns the largest power of two that is at most x, and at least 2.
func roundDownToPowerOfTwo(x float64) float64 { return math.Exp2(math.Floor(math.Log2(max(x, 2)))) }

// chooseSalts returns saltCount salts, in ascending order, for the key whose Spark hash is
// keyHash. For each salt it adds saltLoad to that salt's element of loads.
func chooseSalts(keyHash uint32, saltCount int, saltLoad float64, loads []float64) []int32 {
	// candidateCount grows with saltCount, because a partition is assigned several salts if
	// saltCount exceeds the partition count.
	candidateCount := candidatesPerPartition*saltCount + min(candidatesPerPartition*len(loads), maxSpareCandidates)
	candidates := make(map[int][]int32) // candidate salts by partition index
	for salt := int32(1); salt <= int32(candidateCount); salt++ {
		index := spark.ComputePartition(spark.HashInt(salt, keyHash), len(loads))
		candidates[index] = append(candidates[index], salt)
	}
	salts := make([]int32, 0, saltCount)
	for len(salts) < saltCount {
		// Each iteration adds one salt to every partition whose load is within saltLoad of
		// the minimum.
		indexes := slices.SortedFunc(maps.Keys(candidates), func(a, b int) int {
			return cmp.Or(cmp.Compare(loads[a], loads[b]), a-b)
		})
		minLoad := loads[indexes[0]]
		maxLoad := minLoad + saltLoad
		for _, index := range indexes {
			if len(salts) == saltCount || loads[index] >= maxLoad && loads[index] > minLoad {
				break
			}
			salts = append(salts, candidates[index][0])
			loads[index] += saltLoad
			candidates[index] = candidates[index][1:]
			if len(candidates[index]) == 0 {
				delete(candidates, index)
			}
		}
	}
	slices.Sort(salts)
	return salts
}
