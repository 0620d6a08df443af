package advisor_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/spark"
)

func generateRandomTable(random *rand.Rand, keyCount int) frequencyTable {
	distributions := []func(key int) int64{
		func(int) int64 { return 1 },                                                // unique
		func(int) int64 { return 1 + random.Int64N(20) },                            // uniform
		func(key int) int64 { return 1 + int64(1e5/math.Pow(float64(key+1), 1.1)) }, // Zipf
		func(int) int64 { return int64(math.Pow(1-random.Float64(), -0.7)) },        // Pareto
	}
	drawRows := distributions[random.IntN(len(distributions))]
	presenceProbability := []float64{1, 0.95, 0.5, 0.05}[random.IntN(4)]
	table := frequencyTable{keyRows: make([]int64, keyCount), nullRows: random.Int64N(3) * 500}
	for key := range table.keyRows {
		if random.Float64() < presenceProbability {
			table.keyRows[key] = drawRows(key)
		}
	}
	return table
}

// countOutputRows returns the exact output row count of join for the tables left and right.
// It is the test oracle for Advice.Output.
func countOutputRows(join plan.Join, left, right frequencyTable) int64 {
	var pairs, leftUnmatched, rightUnmatched, leftTotal int64
	addKey := func(leftRows, rightRows int64) {
		pairs += leftRows * rightRows
		leftTotal += leftRows
		if rightRows == 0 {
			leftUnmatched += leftRows
		}
		if leftRows == 0 {
			rightUnmatched += rightRows
		}
	}
	for key := range left.keyRows {
		addKey(left.keyRows[key], right.keyRows[key])
	}
	if join.NullSafe {
		addKey(left.nullRows, right.nullRows)
	} else {
		addKey(left.nullRows, 0)
		addKey(0, right.nullRows)
	}
	return map[plan.JoinType]int64{
		plan.Inner: pairs, plan.LeftOuter: pairs + leftUnmatched, plan.RightOuter: pairs + rightUnmatched,
		plan.Full: pairs + leftUnmatched + rightUnmatched, plan.Semi: leftTotal - leftUnmatched, plan.Anti: leftUnmatched,
	}[join.Type]
}

func TestOutputBoundsAndIntervalsContainTrueCount(t *testing.T) {
	const trialCount = 60
	var estimateCount, coveredCount float64
	for seed := range int64(trialCount) {
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		keyCount := []int{300, 17_000, 60_000, 60_000}[random.IntN(4)]
		tables := [2]frequencyTable{generateRandomTable(random, keyCount), generateRandomTable(random, keyCount)}
		left, right := profileTables(t, tables, seed<<32, seed%2 == 0)
		for _, i := range random.Perm(len(plan.JoinTypes))[:2] {
			request := newRequest(plan.JoinTypes[i], left, right)
			request.NullSafe = random.IntN(4) == 0
			advice, err := advisor.AdviseJoin(t.Context(), request)
			if err != nil {
				t.Fatal(err)
			}
			output, expected := advice.Output, countOutputRows(request.Join, tables[0], tables[1])
			isExact := left.Profile.Summary.NonNullKeys().IsExact() && right.Profile.Summary.NonNullKeys().IsExact()
			if expected < output.Min || expected > output.Max || isExact && output.Min != output.Max {
				t.Errorf("seed %d, %s join: output is %+v, expected %d rows", seed, request.Type, output, expected)
			}
			if output.Min == output.Max {
				continue
			}
			estimateCount++
			if output.Low <= expected && expected <= output.High {
				coveredCount++
			}
		}
	}
	t.Logf("the confidence interval contained the true count in %v of %v estimates", coveredCount, estimateCount)
	if estimateCount < 40 || coveredCount < 0.95*estimateCount {
		t.Error("expected at least 40 estimates, and a coverage of at least 95%")
	}
}

func TestJoinToLargeUniqueDimensionIsNotExplosion(t *testing.T) {
	const keyCount = 500_000
	facts := frequencyTable{keyRows: make([]int64, keyCount)}
	for key := range keyCount {
		facts.keyRows[key] = int64(1e8 / math.Pow(float64(key+1), 2))
	}
	dimension := frequencyTable{keyRows: slices.Repeat([]int64{1}, keyCount)}
	for _, withExactCounts := range []bool{false, true} {
		left, right := profileTables(t, [2]frequencyTable{facts, dimension}, 0, withExactCounts)
		request := newRequest(plan.Inner, left, right)
		advice, err := advisor.AdviseJoin(t.Context(), request)
		if err != nil {
			t.Fatal(err)
		}
		expected := countOutputRows(request.Join, facts, dimension)
		if advice.Verdict == advisor.VerdictExplosion || math.Abs(float64(advice.Output.Estimate)/float64(expected)-1) > 0.01 {
			t.Errorf("exact counts %v: verdict is %s and output %+v, expected %d rows", withExactCounts, advice.Verdict, advice.Output, expected)
		}
		hottest := advice.HotKeys[0]
		if hottest.Rows[plan.Right] != 1 || hottest.ExactMatchCount != withExactCounts {
			t.Errorf("exact counts %v: hottest key is %+v, expected 1 matching row", withExactCounts, hottest)
		}
		if advice.InputStats[plan.Left].Unique != advisor.NotUnique || advice.InputStats[plan.Right].Unique != advisor.UniquenessUnknown {
			t.Errorf("exact counts %v: inputs are %+v, expected uniqueness no and unknown", withExactCounts, advice.InputStats)
		}
	}
}

func BenchmarkAdviseJoin(b *testing.B) {
	const keyCount = 500_000
	tables := [2]frequencyTable{{keyRows: make([]int64, keyCount)}, {keyRows: slices.Repeat([]int64{1}, keyCount)}}
	for key := range keyCount {
		tables[plan.Left].keyRows[key] = 1 + int64(2e6/math.Pow(float64(key+1), 1.1))
	}
	left, right := profileTables(b, tables, 0, true)
	request := newRequest(plan.LeftOuter, left, right)
	request.Strategy = plan.Salt
	for _, partitionCount := range []string{"200", "10000"} { // the plan for 10,000 has 1,000 hot keys
		request.Conf = map[string]string{spark.SettingShufflePartitions: partitionCount}
		b.Run(partitionCount+" partitions", func(b *testing.B) {
			for b.Loop() {
				advice := testutil.Must(advisor.AdviseJoin(b.Context(), request))
				b.ReportMetric(float64(len(advice.Plan.HotKeys)), "keys")
			}
		})
	}
}
