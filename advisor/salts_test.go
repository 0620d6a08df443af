package advisor_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/spark"
)

func TestSaltPlanBalancesPartitions(t *testing.T) {
	const keyCount = 10_000
	for _, exponent := range []float64{1.1, 2, 8} {
		tables := [2]frequencyTable{{keyRows: make([]int64, keyCount), nullRows: 200_000}, {keyRows: slices.Repeat([]int64{1}, keyCount)}}
		for key := range keyCount {
			tables[plan.Left].keyRows[key] = 100 + int64(5e6/math.Pow(float64(key+1), exponent))
		}
		left, right := profileTables(t, tables, 0, false)
		// maxImbalance is higher for 3,000 partitions, because with about three keys per partition,
		// hash collisions of unsalted keys cause imbalance.
		for partitionCount, maxImbalance := range map[string]float64{"7": 1.25, "200": 1.25, "3000": 2} {
			request := newRequest(plan.LeftOuter, left, right)
			request.Strategy = plan.Salt
			request.Conf = map[string]string{spark.SettingShufflePartitions: partitionCount}
			advice, err := advisor.AdviseJoin(t.Context(), request)
			if err != nil {
				t.Fatal(err)
			}
			if err := advice.Plan.Validate(); err != nil {
				t.Fatal(err)
			}
			meanRows := float64(advice.InputStats[plan.Left].Rows+advice.InputStats[plan.Right].Rows) / float64(len(advice.RowsAfter))
			if imbalance := float64(slices.Max(advice.RowsAfter)) / meanRows; imbalance > maxImbalance {
				t.Errorf("exponent %v, %s partitions: the largest is %.2f times the mean, expected at most %v", exponent, partitionCount, imbalance, maxImbalance)
			}
		}
	}
}

func TestAdviseJoinStopsWhenCancelled(t *testing.T) {
	left, right := profileTables(t, [2]frequencyTable{{keyRows: []int64{100}}, {keyRows: []int64{1}}}, 0, false)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := advisor.AdviseJoin(ctx, newRequest(plan.Inner, left, right)); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v, expected context.Canceled", err)
	}
}
