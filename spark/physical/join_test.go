package physical_test

import (
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/unskew/unskew/spark/physical"
)

// cachedAndAggregatedPlan is EXPLAIN COST output for a sort-merge join of a cached input
// with an aggregated input. The tests in clients/python exercise ParseJoin on plans from a
// running Spark session.
const cachedAndAggregatedPlan = `== Optimized Logical Plan ==
Project [k#1L AS c0#9L], Statistics(sizeInBytes=4.5 KiB)
+- Join LeftOuter, (k#1L = k#4L), rightHint=(strategy=merge), Statistics(sizeInBytes=4.9 KiB)
   :- InMemoryRelation [k#1L], StorageLevel(disk, memory), Statistics(sizeInBytes=3.5 KiB, rowCount=100)
   :     +- *(1) Filter (token#2 = Secret)
   +- Aggregate [k#4L], [k#4L], Statistics(sizeInBytes=1.02E+30 B)
      +- Relation [k#4L] parquet, Statistics(sizeInBytes=1458.0 B)

== Physical Plan ==
AdaptiveSparkPlan isFinalPlan=false
+- Project [k#1L AS c0#9L]
   +- SortMergeJoin [k#1L], [k#4L], LeftOuter
      :- Sort [k#1L ASC NULLS FIRST], false, 0
      :  +- Exchange hashpartitioning(k#1L, 200), ENSURE_REQUIREMENTS, [plan_id=44]
      :     +- InMemoryTableScan [k#1L]
      :           +- InMemoryRelation [k#1L], StorageLevel(disk, memory)
      :                 +- Exchange RoundRobinPartitioning(5), REPARTITION_BY_NUM, [plan_id=3]
      :                    +- *(1) Filter (token#2 = Secret
Secret)
      :                       +- FileScan parquet [k#1L] Location: InMemoryFileIndex(1 paths)[s3://Secret/orders]
      +- Sort [k#4L ASC NULLS FIRST], false, 0
         +- HashAggregate(keys=[k#4L], functions=[])
            +- Exchange hashpartitioning(k#4L, 200), ENSURE_REQUIREMENTS, [plan_id=39]
               +- FileScan parquet [k#4L]
`

const broadcastPlan = `== Optimized Logical Plan ==
Join Inner, (k#1L = k#4L), leftHint=(strategy=broadcast), Statistics(sizeInBytes=9.0 GiB)
:- Relation [k#1L] parquet, Statistics(sizeInBytes=2.0 MiB)
+- Project [f(id#5) AS k#4L], Statistics(sizeInBytes=100.0 B)

== Physical Plan ==
*(2) BroadcastHashJoin [k#1L], [k#4L], Inner, BuildLeft, false
:- BroadcastExchange HashedRelationBroadcastMode(List(input[0, bigint, false]),false), [plan_id=4]
:  +- *(1) ColumnarToRow
:     +- FileScan parquet [k#1L]
+- BatchEvalPython [f(id#5)], [k#4L]
   +- CartesianProduct
      :- Range (0, 9, step=1, splits=2)
      +- Range (0, 9, step=1, splits=2)
`

func TestParseJoinDescribesBothInputs(t *testing.T) {
	for text, expected := range map[string]physical.Join{
		cachedAndAggregatedPlan: {HasShuffleHint: true, Inputs: [2]physical.Input{
			{HasDeterministicOperators: true, EstimatedBytes: 3584},
			{IsPartitionedByKey: true, HasShuffle: true, EstimatedBytes: math.Inf(1)},
		}},
		broadcastPlan: {HasBroadcastHint: true, Inputs: [2]physical.Input{
			{IsBroadcast: true, IsScan: true, HasDeterministicOperators: true, EstimatedBytes: 2 << 20},
			{JoinCount: 1, EstimatedBytes: 100},
		}},
	} {
		if actual := physical.ParseJoin(physical.ExtractStructure(text)); actual == nil || *actual != expected {
			t.Errorf("the join is %+v, expected %+v", actual, expected)
		}
	}
}

func TestParseJoinRejectsOtherPlans(t *testing.T) {
	for _, text := range []string{
		"", "Error occurred during query planning", broadcastPlan[:strings.Index(broadcastPlan, "== Physical")],
		"== Optimized Logical Plan ==\nLocalRelation <empty>\n\n== Physical Plan ==\nLocalTableScan <empty>\n",
	} {
		if join := physical.ParseJoin(physical.ExtractStructure(text)); join != nil {
			t.Errorf("%q is parsed as %+v", text, join)
		}
	}
}

func TestExtractStructureOmitsLiteralsNamesAndPaths(t *testing.T) {
	structure := physical.ExtractStructure(cachedAndAggregatedPlan)
	for _, text := range []string{"Secret", "token", "s3", "#"} {
		if strings.Contains(structure, text) {
			t.Errorf("the structure contains %q:\n%s", text, structure)
		}
	}
}

func TestUnknownFunctionPatternSelectsOnlyUnknownCalls(t *testing.T) {
	pattern := regexp.MustCompile(physical.UnknownFunctionPattern)
	for text, expected := range map[string]string{
		"Condition : (isnotnull(k#1L) AND (lower(trim(a#2, None)) = x))": "",
		"PushedFilters: [IsNotNull(k), In(k, [1,2])]":                    "",
		"Output [2]: [UDF(a#2) AS b#3, rand(42) AS c#4]":                 "((",
		"Output [1]: [upper(my_hash(a#2)) AS b#3]":                       "(",
	} {
		var actual strings.Builder
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			actual.WriteString(match[1])
		}
		if actual.String() != expected {
			t.Errorf("%s: selected %q, expected %q", text, actual.String(), expected)
		}
	}
}
