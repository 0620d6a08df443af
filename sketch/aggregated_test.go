package sketch_test

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
)

var bigintKeyTypes = []schema.Type{{Kind: schema.Int, Bits: 64}}

func newIntegerKey(n int64) sketch.Key { return sketch.Key{{Text: strconv.FormatInt(n, 10)}} }

// aggregateRows returns the AggregatedSummary that the Spark profiling queries would compute
// for rows, which contains one bigint key per row.
func aggregateRows(rows []int64) *sketch.AggregatedSummary {
	counts := map[int64]int64{}
	for _, n := range rows {
		counts[n]++
	}
	aggregated := sketch.AggregatedCounts{Rows: int64(len(rows))}
	for n, count := range counts {
		hash := newIntegerKey(n).Hash(bigintKeyTypes)
		switch {
		case count > int64(len(rows)/sketch.HeavyDivisor):
			aggregated.Heavy = append(aggregated.Heavy, sketch.HeavyHitter{Key: newIntegerKey(n), Hash: hash, Count: sketch.Count{Min: count, Max: count}})
		case float64(hash)/(1<<64) < 1.1*sketch.SampleSize/float64(len(counts)):
			aggregated.Light = append(aggregated.Light, sketch.HashCount{Hash: hash, Rows: count})
		default:
			unlisted := cmp.Or(aggregated.Unlisted, &sketch.UnlistedKeys{MinHash: hash})
			unlisted.MaxRows = max(unlisted.MaxRows, count)
			unlisted.MinHash = min(unlisted.MinHash, hash)
			unlisted.Registers = append(unlisted.Registers, hash)
			aggregated.Unlisted = unlisted
		}
	}
	return &sketch.AggregatedSummary{Keys: aggregated, NonInteger: []schema.Value{{Null: true}}}
}

func TestAggregatedSummaryKeepsGuaranteesAfterEncodeAddAndMerge(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	zipf := rand.NewZipf(random, 1.1, 1, 1e6)
	for name, c := range map[string]struct {
		partRows int
		drawKey  func() int64
	}{
		"few keys":           {500, func() int64 { return random.Int64N(10) }},
		"every key heavy":    {19_000, random.Int64},
		"exact":              {45_000, func() int64 { return int64(zipf.Uint64() % 5000) }},
		"zipf":               {45_000, func() int64 { return int64(zipf.Uint64()) }},
		"near the threshold": {45_000, func() int64 { return random.Int64N(20_000) }},
	} {
		t.Run(name, func(t *testing.T) {
			rows := make([]int64, 4*c.partRows)
			for i := range rows {
				rows[i] = c.drawKey()
			}
			addRows := func(s *sketch.Summary, rows []int64) error {
				return s.Add(&schema.Batch{RowCount: len(rows), Columns: []schema.Vector{{Type: bigintKeyTypes[0], Int64s: rows}}})
			}
			parts := slices.Collect(slices.Chunk(rows, c.partRows))
			first, err1 := aggregateRows(parts[0]).BuildSummary()
			second, err2 := aggregateRows(parts[1]).BuildSummary()
			if err := errors.Join(err1, err2); err != nil {
				t.Fatal(err)
			}
			encoded, err := first.MarshalBinary()
			var merged, local, direct sketch.Summary
			if err := errors.Join(err, merged.UnmarshalBinary(encoded), addRows(&merged, parts[2]), addRows(&local, parts[3]),
				merged.Merge(second), merged.Merge(&local), addRows(&direct, rows)); err != nil {
				t.Fatal(err)
			}

			trueCounts := map[int64]int64{}
			isTracked := map[uint64]bool{}
			for _, n := range rows {
				trueCounts[n]++
			}
			for _, heavyHitter := range merged.NonNullKeys().ListHeavyHitters(0) {
				isTracked[heavyHitter.Hash] = true
			}
			for n, count := range trueCounts {
				hash := newIntegerKey(n).Hash(bigintKeyTypes)
				if actual := merged.NonNullKeys().GetCount(hash); count < actual.Min || count > actual.Max || !isTracked[hash] && count > merged.NonNullKeys().ComputeUntrackedMax() {
					t.Fatalf("key %d has %d rows; bounds are %v, tracked is %v, untracked maximum is %d", n, count, actual, isTracked[hash], merged.NonNullKeys().ComputeUntrackedMax())
				}
			}
			if actual, expected := merged.NonNullKeys(), direct.NonNullKeys(); actual.EstimateDistinctCount() != expected.EstimateDistinctCount() || !slices.Equal(actual.BuildKMVSample().Keys, expected.BuildKMVSample().Keys) {
				t.Errorf("distinct count is %d, expected %d and equal KMV samples", actual.EstimateDistinctCount(), expected.EstimateDistinctCount())
			}
		})
	}
}

func TestBuildSummaryRejectsInconsistentCounts(t *testing.T) {
	for name, corrupt := range map[string]func(*sketch.AggregatedCounts){
		"rows are missing": func(aggregated *sketch.AggregatedCounts) { aggregated.Rows++ },
		"too many rows":    func(aggregated *sketch.AggregatedCounts) { aggregated.Rows-- },
		"duplicate key":    func(aggregated *sketch.AggregatedCounts) { aggregated.Heavy[1].Hash = aggregated.Heavy[0].Hash },
		"NULL key":         func(aggregated *sketch.AggregatedCounts) { aggregated.Heavy[0].Key = sketch.Key{{Null: true}} },
		"heavy key is light": func(aggregated *sketch.AggregatedCounts) {
			aggregated.Light = []sketch.HashCount{{Hash: aggregated.Heavy[0].Hash, Rows: aggregated.Heavy[0].Min}}
			aggregated.Heavy = aggregated.Heavy[1:]
		},
		"heavy key is unlisted": func(aggregated *sketch.AggregatedCounts) {
			aggregated.Unlisted = &sketch.UnlistedKeys{MaxRows: aggregated.Heavy[0].Min, MinHash: 1, Registers: []uint64{1}}
			aggregated.Heavy = aggregated.Heavy[1:]
		},
	} {
		aggregated := aggregateRows([]int64{1, 1, 2})
		corrupt(&aggregated.Keys)
		if _, err := aggregated.BuildSummary(); !errors.Is(err, sketch.ErrInconsistent) {
			t.Errorf("%s: error is %v, expected ErrInconsistent", name, err)
		}
	}
}
