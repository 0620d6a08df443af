package sketch

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/unskew/unskew/schema"
)

// stream is a test input in which row i has the integer key keys[i] and the weight
// weights[i]. If weights is nil, each row has weight 1.
type stream struct{ keys, weights []int64 }

func generateStream(rows int, key func(row int) int64) stream {
	keys := make([]int64, rows)
	for row := range keys {
		keys[row] = key(row)
	}
	return stream{keys: keys}
}

func generateZipfStream(random *rand.Rand, rows int) stream {
	z := rand.NewZipf(random, 1.1, 1, 1_000_000)
	return generateStream(rows, func(int) int64 { return int64(z.Uint64()) })
}

var streamGenerators = map[string]func(random *rand.Rand) stream{
	"zipf": func(random *rand.Rand) stream { return generateZipfStream(random, 400_000) },
	"uniform": func(random *rand.Rand) stream {
		return generateStream(400_000, func(int) int64 { return random.Int64N(50_000) })
	},
	"sorted": func(random *rand.Rand) stream {
		s := generateZipfStream(random, 400_000)
		slices.SortFunc(s.keys, func(a, b int64) int { return cmp.Compare(b, a) })
		return s
	},
	"late burst": func(random *rand.Rand) stream { // 100 keys with exactly 0.01% of the rows, in the last 4,000 rows
		return generateStream(400_000, func(row int) int64 {
			if row >= 396_000 {
				return -1 - int64(row%100)
			}
			return random.Int64()
		})
	},
	"evenly spaced": func(random *rand.Rand) stream { // 50 keys with exactly 0.01% of the rows, each every 10,000 rows
		return generateStream(400_000, func(row int) int64 {
			if row%200 == 0 {
				return -1 - int64(row/200%50)
			}
			return random.Int64()
		})
	},
	"millions of rare keys beside three hot": func(random *rand.Rand) stream {
		return generateStream(2_600_000, func(row int) int64 {
			if row%5 == 0 {
				return random.Int64N(3)
			}
			return random.Int64()
		})
	},
	"changing hot keys": func(random *rand.Rand) stream { // each period's keys are tracked, cached and then evicted
		return generateStream(1_200_000, func(row int) int64 {
			if row%2 == 0 {
				return int64(row/(1<<(10+row%11)))<<8 + random.Int64N(16)
			}
			return random.Int64N(1 << random.IntN(24))
		})
	},
	"12,000 equal keys": func(*rand.Rand) stream {
		return generateStream(360_000, func(row int) int64 { return int64(row % 12_000) })
	},
	"12,000 equal keys after unique keys": func(random *rand.Rand) stream {
		return generateStream(380_000, func(row int) int64 {
			if row < 20_000 {
				return random.Int64()
			}
			return int64(row % 12_000)
		})
	},
	"weights past 2^32": func(random *rand.Rand) stream {
		s := generateZipfStream(random, 200_000)
		for range s.keys {
			s.weights = append(s.weights, random.Int64N(1<<random.IntN(42)))
		}
		return s
	},
}

func (s stream) countRows() (counts map[int64]int64, total int64) {
	counts = make(map[int64]int64, len(s.keys))
	for row, key := range s.keys {
		weight := int64(1)
		if s.weights != nil {
			weight = s.weights[row]
		}
		total += weight
		if weight > 0 {
			counts[key] += weight
		}
	}
	return counts, total
}

var bigintType = schema.Type{Kind: schema.Int, Bits: 64}

// summarizeRange adds the rows [start, end) of s to a Counter, in batches of random sizes.
func (s stream) summarizeRange(t testing.TB, random *rand.Rand, start, end int) *Summary {
	var counter Counter
	for start < end {
		n := min(1+random.IntN(5000), end-start)
		batch := schema.Batch{RowCount: n, Columns: []schema.Vector{{Type: bigintType, Int64s: s.keys[start:][:n]}}}
		if s.weights != nil {
			batch.Weights = s.weights[start:][:n]
		}
		if err := counter.Add(&batch); err != nil {
			t.Fatal(err)
		}
		start += n
	}
	return counter.BuildSummary()
}

// summarizeShards splits s into shardCount row ranges, builds a Summary of each, and merges
// those in a random order and with a random merge tree.
func (s stream) summarizeShards(t *testing.T, random *rand.Rand, shardCount int) *Summary {
	var parts []*Summary
	for _, i := range random.Perm(shardCount) {
		part := s.summarizeRange(t, random, len(s.keys)*i/shardCount, len(s.keys)*(i+1)/shardCount)
		if len(parts) < 3 {
			parts = append(parts, part)
		} else if err := parts[random.IntN(len(parts))].Merge(part); err != nil {
			t.Fatal(err)
		}
	}
	for _, part := range parts[1:] {
		if err := parts[0].Merge(part); err != nil {
			t.Fatal(err)
		}
	}
	return parts[0]
}

func roundTripSummary(t testing.TB, s *Summary) *Summary {
	data, err := s.MarshalBinary()
	decoded := new(Summary)
	if err == nil {
		err = decoded.UnmarshalBinary(data)
	}
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

func TestGuaranteesHoldAcrossShardingAndEncoding(t *testing.T) {
	for name, generate := range streamGenerators {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(1, uint64(len(name))))
			s := generate(random)
			trueCounts, total := s.countRows()
			unsharded := s.summarizeRange(t, random, 0, len(s.keys))
			variants := map[string]*Summary{"unsharded": unsharded, "1,001 shards": s.summarizeShards(t, random, 1001)}
			if len(s.keys) < 1_000_000 {
				variants["encoded"] = roundTripSummary(t, unsharded)
				variants["7 shards"] = roundTripSummary(t, s.summarizeShards(t, random, 7))
				resumed := roundTripSummary(t, s.summarizeRange(t, random, 0, len(s.keys)/2))
				if err := resumed.Merge(roundTripSummary(t, s.summarizeRange(t, random, len(s.keys)/2, len(s.keys)))); err != nil {
					t.Fatal(err)
				}
				variants["halves, encoded then merged"] = resumed
			}
			expected := unsharded.NonNullKeys().BuildKMVSample()
			for variantName, summary := range variants {
				t.Run(variantName, func(t *testing.T) {
					assertGuarantees(t, summary, trueCounts, total)
					if actual := summary.NonNullKeys().BuildKMVSample(); actual.Limit != expected.Limit || !slices.Equal(actual.Keys, expected.Keys) {
						t.Error("the sample depends on how the rows were split")
					}
				})
			}
		})
	}
}

func assertGuarantees(t *testing.T, s *Summary, trueCounts map[int64]int64, total int64) {
	frequencies := s.NonNullKeys()
	if s.RowCount() != total {
		t.Fatalf("rows = %d, expected %d", s.RowCount(), total)
	}
	isTracked := map[int64]bool{}
	for _, heavyHitter := range frequencies.ListHeavyHitters(0) {
		key, _ := strconv.ParseInt(heavyHitter.Key[0].Text, 10, 64)
		isTracked[key] = true
		if float64(heavyHitter.Max-heavyHitter.Min) > 0.00005*float64(total) {
			t.Errorf("key %d: the width of bounds %v exceeds 0.005%% of %d rows", key, heavyHitter.Count, total)
		}
	}
	isHot := map[string]bool{}
	for _, heavyHitter := range s.ListHotKeys(MinShare) {
		isHot[heavyHitter.Key[0].Text] = true
	}
	untrackedMax := frequencies.ComputeUntrackedMax()
	sample := frequencies.BuildKMVSample()
	sampledCount := 0
	for key, rows := range trueCounts {
		hash := hashWord(uint64(key), intSeed)
		count := frequencies.GetCount(hash)
		if count.Min > rows || rows > count.Max {
			t.Fatalf("key %d has %d rows, outside %v", key, rows, count)
		}
		if rows > untrackedMax && !isTracked[key] {
			t.Fatalf("key %d has %d rows, above the untracked maximum of %d, and is not tracked", key, rows, untrackedMax)
		}
		if rows >= 2 && rows >= (total+9999)/10_000 && !isHot[fmt.Sprint(key)] {
			t.Fatalf("key %d has %d of %d rows, but ListHotKeys omits it", key, rows, total)
		}
		if hash <= sample.Limit {
			sampledCount++
			i, found := slices.BinarySearchFunc(sample.Keys, hash, func(k HashCount, h uint64) int { return cmp.Compare(k.Hash, h) })
			if !found || sample.Keys[i].Rows != rows {
				t.Fatalf("key %d is not in the sample with %d rows", key, rows)
			}
		}
	}
	if expected := min(len(trueCounts), SampleSize); sampledCount != expected || len(sample.Keys) != expected {
		t.Errorf("the sample has %d keys and covers %d, expected %d", len(sample.Keys), sampledCount, expected)
	}
	if frequencies.IsExact() != (len(trueCounts) <= SampleSize) {
		t.Errorf("IsExact() = %v with %d keys", frequencies.IsExact(), len(trueCounts))
	}
	if relativeError := math.Abs(float64(frequencies.EstimateDistinctCount())/float64(len(trueCounts)) - 1); relativeError > 0.015 || frequencies.IsExact() && relativeError > 0 {
		t.Errorf("distinct = %d, expected %d", frequencies.EstimateDistinctCount(), len(trueCounts))
	}
	if len(isTracked) > 3*SampleSize {
		t.Errorf("%d keys are tracked, expected at most %d", len(isTracked), 3*SampleSize)
	}
}

// TestCountersDoNotWrap checks that Count-Min counters saturate instead of overflowing.
// addChunk must switch from addUnweightedRows to addWeightedRows before a counter can saturate.
func TestCountersDoNotWrap(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	s := generateStream(30_000, func(row int) int64 { return int64(row) })
	s.weights = slices.Repeat([]int64{1}, len(s.keys))
	s.weights[7] = math.MaxUint32 - 33_000
	summary := s.summarizeRange(t, random, 0, len(s.keys))
	if err := summary.Add(&schema.Batch{RowCount: 50_000, Columns: []schema.Vector{{Type: bigintType, Int64s: slices.Repeat([]int64{7}, 50_000)}}}); err != nil {
		t.Fatal(err)
	}
	trueCounts, total := s.countRows()
	trueCounts[7] += 50_000
	assertGuarantees(t, summary, trueCounts, total+50_000)
}

func TestMergeIsIndependentOfShardOrder(t *testing.T) {
	for _, order := range [][]int64{{1, 2, 3}, {1, 3, 2}, {2, 1, 3}, {2, 3, 1}, {3, 1, 2}, {3, 2, 1}} {
		var merged Summary
		for _, shardKey := range order {
			shard := stream{keys: []int64{shardKey, 99}, weights: []int64{5, 4}}.summarizeRange(t, rand.New(rand.NewPCG(0, 0)), 0, 2)
			if err := merged.Merge(roundTripSummary(t, shard)); err != nil {
				t.Fatal(err)
			}
		}
		if top := merged.ListHotKeys(0.01)[0]; top.Key[0].Text != "99" || top.Count != (Count{12, 12}) {
			t.Errorf("order %v: the top key is %v, expected 99 with 12 rows", order, top)
		}
	}
}

func BenchmarkAdd(b *testing.B) {
	random := rand.New(rand.NewPCG(3, 3))
	for name, s := range map[string]stream{"zipf": generateZipfStream(random, 5_000_000), "unique": generateStream(5_000_000, func(int) int64 { return random.Int64() })} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s.summarizeRange(b, random, 0, len(s.keys))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(s.keys)), "ns/row")
		})
	}
}
