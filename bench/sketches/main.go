// Command sketches compares the speed and accuracy of sketch.Counter with Apache DataSketches'
// frequent items and HyperLogLog sketches, on one core. It measures errors against exact
// counts, and prints a Markdown table.
//
//	go run ./bench/sketches [-rows 20000000]
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/apache/datasketches-go/frequencies"
	"github.com/apache/datasketches-go/hll"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
)

// sketchResult contains a sketch's lower and upper bounds on each key's row count, and its
// estimate of the distinct key count.
type sketchResult struct {
	getBounds    func(key int64) (low, high int64)
	untrackedMax int64 // upper bound on the row count of any untracked key
	distinct     float64
}

var bigint = schema.NewIntType(64, true)

// runUnskewSketch adds keys to a sketch.Counter. It returns a function that builds the
// sketchResult, so that the caller can exclude that step from the timing.
func runUnskewSketch(keys []int64) (func() sketchResult, error) {
	var c sketch.Counter
	for batch := range slices.Chunk(keys, 1<<16) {
		if err := c.Add(&schema.Batch{RowCount: len(batch), Columns: []schema.Vector{{Type: bigint, Int64s: batch}}}); err != nil {
			return nil, err
		}
	}
	s := c.BuildSummary()
	return func() sketchResult {
		return sketchResult{getBounds: func(key int64) (int64, int64) {
			count := s.NonNullKeys().GetCount(sketch.Key{{Text: strconv.FormatInt(key, 10)}}.Hash([]schema.Type{bigint}))
			return count.Min, count.Max
		}, untrackedMax: s.NonNullKeys().ComputeUntrackedMax(), distinct: float64(s.NonNullKeys().EstimateDistinctCount())}
	}, nil
}

// runDataSketches adds keys to DataSketches' frequent items and HyperLogLog sketches, and
// returns a function that builds the sketchResult. The frequent items map has 65,536 slots
// (1.1 MiB), to match the memory of unskew's counters and heavy keys.
func runDataSketches(keys []int64) (func() sketchResult, error) {
	items, itemsErr := frequencies.NewLongsSketchWithMaxMapSize(1 << 16)
	distinct, err := hll.NewHllSketch(16, hll.TgtHllTypeHll8)
	if err := errors.Join(err, itemsErr); err != nil {
		return nil, err
	}
	for _, key := range keys {
		if err := items.Update(key); err != nil {
			return nil, err
		}
		if err := distinct.UpdateInt64(key); err != nil {
			return nil, err
		}
	}
	return func() sketchResult {
		estimate, _ := distinct.GetEstimate()
		return sketchResult{getBounds: func(key int64) (int64, int64) {
			low, _ := items.GetLowerBound(key)
			high, _ := items.GetUpperBound(key)
			return low, high
		}, untrackedMax: items.GetMaximumError(), distinct: estimate}
	}, nil
}

func main() {
	rows := flag.Int("rows", 20_000_000, "rows in each stream")
	flag.Parse()
	runtime.GOMAXPROCS(1)

	fmt.Println("| stream | sketch | ns a row | speed | widest bounds of a key at 0.01% | mean | most rows of an unlisted key | distinct error |")
	fmt.Println("| --- | --- | --- | --- | --- | --- | --- | --- |")
	for _, name := range []string{"zipf", "sorted", "late burst", "unique"} {
		keys := generateKeys(name, *rows)
		exactCounts := map[int64]int64{}
		for _, key := range keys {
			exactCounts[key]++
		}
		baseline := benchmarkSketch(name, "DataSketches", runDataSketches, keys, exactCounts, 0)
		benchmarkSketch(name, "unskew", runUnskewSketch, keys, exactCounts, baseline)
	}
}

func generateKeys(name string, rows int) []int64 {
	r := rand.New(rand.NewPCG(1, 2))
	keys := make([]int64, rows)
	zipf := rand.NewZipf(r, 1.1, 1, uint64(rows/4))
	for i := range keys {
		switch {
		case name == "late burst" && i > rows/20*19:
			keys[i] = int64(i % 20)
		case name == "unique" || name == "late burst":
			keys[i] = r.Int64()
		default:
			keys[i] = int64(zipf.Uint64())
		}
	}
	if name == "sorted" {
		slices.Sort(keys)
	}
	return keys
}

// benchmarkSketch times runSketch on keys three times, checks its bounds against exactCounts,
// prints a table row labelled stream and name, and returns the minimum time. The row includes
// the speedup over baseline unless baseline is 0.
func benchmarkSketch(stream, name string, runSketch func([]int64) (func() sketchResult, error), keys []int64, exactCounts map[int64]int64, baseline time.Duration) time.Duration {
	best := time.Duration(math.MaxInt64)
	var c sketchResult
	for range 3 {
		runtime.GC()
		start := time.Now()
		getResult, err := runSketch(keys)
		best = min(best, time.Since(start))
		if err != nil {
			log.Fatal(err)
		}
		c = getResult()
	}
	var maxWidth, totalWidth, hotKeyCount int64
	for key, rows := range exactCounts {
		if rows < sketch.ComputeHotThreshold(sketch.MinShare, int64(len(keys))) {
			continue
		}
		low, high := c.getBounds(key)
		if low > rows || rows > high {
			log.Fatalf("%s on %s: key %d has %d rows, outside %d to %d", name, stream, key, rows, low, high)
		}
		maxWidth = max(maxWidth, high-low)
		totalWidth += high - low
		hotKeyCount++
	}
	speed := ""
	if baseline > 0 {
		speed = fmt.Sprintf("%.1fx", baseline.Seconds()/best.Seconds())
	}
	fmt.Printf("| %s | %s | %.1f | %s | %d | %d | %d | %+.2f%% |\n", stream, name, float64(best)/float64(len(keys)), speed,
		maxWidth, totalWidth/max(hotKeyCount, 1), c.untrackedMax, 100*(c.distinct/float64(len(exactCounts))-1))
	return best
}
