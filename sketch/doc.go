// Package sketch summarizes the keys of a table in about a megabyte: its heavy hitters,
// its distinct count, and a uniform sample of its keys. Summaries can be merged and encoded.
//
//	var counter sketch.Counter
//	for _, batch := range batches {
//		if err := counter.Add(batch); err != nil { ... }
//	}
//	hotKeys := counter.BuildSummary().ListHotKeys(0.005)
//
// A Summary may be read concurrently, but a call that modifies it requires exclusive access.
// To use several goroutines, use one Counter per goroutine and merge the results.
//
// # Algorithms
//
// A Summary has one FrequencySketch for keys with a NULL, and one for non-NULL keys. Each
// starts as an exact hash table. Above SampleSize keys, or 4 MiB of key text, it combines:
//
//   - Lossy Counting, for the heavy hitters, which are called the tracked keys;
//   - a cache-line-blocked Count-Min sketch, which filters admission to the tracked keys;
//   - a KMV (k minimum values, or bottom-k) sample of the keys, with exact counts;
//   - a HyperLogLog, for the distinct count.
//
// # Invariant
//
// Let N be the row count of a FrequencySketch, f(k) the true row count of key k, and T the
// sketch's threshold. A tracked key has rows(k), counted since admission, and maxError(k).
// After every Add, Merge and decode, for any row order, batch size and merge order:
//
//  1. T <= N * MinShare / 2.
//  2. If k is not tracked, f(k) <= T.
//  3. If k is tracked, rows(k) <= f(k) <= rows(k) + maxError(k), and maxError(k) <= T.
//  4. For every k, f(k) <= countMin(k).
//  5. If k is tracked, countMin(k) > T. An update skips the lookup if countMin(k) <= T.
//  6. If hash(k) is at most the KMV sample's limit and f(k) > 0, the sample stores f(k).
//
// While the table is exact, every key is tracked, T and maxError are 0, and 4 to 6 do not apply.
//
// An untracked key is admitted when countMin(k) exceeds T, with maxError(k) at most T. T
// only increases, and each increase evicts the keys whose upper bound is at most the new T.
// A merge adds the values of N, of T and of each key's upper bound, which preserves 1 to 4,
// and then evicts to restore 5.
//
// By 1 and 2, every key with at least MinShare of the rows is tracked. By 1 and 3, its
// bounds are at most N * MinShare / 2 apart. Keys are identified by a 64-bit hash, and
// all of these guarantees assume that the hash has no collisions.
package sketch
