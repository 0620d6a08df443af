package sketch

import "github.com/unskew/unskew/schema"

// Counter builds a Summary. It is faster than Summary.Add when a few keys have most of the
// rows, because it counts those keys in a small cache, and periodically flushes each as one
// weighted row. The zero value is ready to use. It must not be used concurrently.
type Counter struct {
	summary Summary
	cache   hotKeyCache
}

// SetExactCountKeys enables exact counting of the keys in hashes for subsequently added
// rows.
func (c *Counter) SetExactCountKeys(hashes []uint64) { c.summary.SetExactCountKeys(hashes) }

// Add counts the rows of batch, and keeps no reference to batch. After an error, c must be
// discarded.
func (c *Counter) Add(batch *schema.Batch) error { return c.summary.addBatch(batch, &c.cache) }

// BuildSummary flushes c.cache and returns the Summary of all rows passed to Add. c must not
// be used afterwards.
func (c *Counter) BuildSummary() *Summary {
	c.cache.flushCounts(&c.summary.nonNullKeys)
	return &c.summary
}

// These constants are the tuning parameters of hotKeyCache. All three values are empirical.
const (
	// cacheSlotCount is the length of cacheTable.slots, which occupies 64 KiB. More slots raise
	// the hit rate, but use more CPU cache.
	cacheSlotCount = 1 << 12
	// cacheRefreshRows is the maximum number of rows between calls to selectKeys. Each call
	// scans the tracked keys, and a longer interval adapts more slowly to new hot keys.
	cacheRefreshRows = 1 << 18
	// selectKeys enables the cache only if the tracked keys have at least
	// 1/minCachedShareDivisor of the rows. Below that fraction, the lookup overhead exceeds the
	// time that cache hits save.
	minCachedShareDivisor = 3
)

// hotKeyCache buffers row counts for the most frequent keys of a FrequencySketch.
type hotKeyCache struct {
	*cacheTable // cacheTable is nil while the cache is disabled
	// rowsSinceFlush counts cache hits and misses. bufferedRows counts only the hits, which
	// flushCounts has not yet added to the FrequencySketch.
	rowsSinceFlush, bufferedRows int64
}

// cacheTable is a direct-mapped cache of row counts by key hash, so a lookup is branch-free.
type cacheTable struct {
	slots [cacheSlotCount]HashCount
	keys  [cacheSlotCount]packedKey
	// countHits stores the hash of each cache miss in missedHashes, and its index within the
	// chunk in missedIndexes.
	missedHashes  [chunkRows]uint64
	missedIndexes [chunkRows]uint16
}

// addChunk adds one row for each of hashes, which has at most chunkRows elements. It buffers
// cache hits in c, and passes the misses and getKey to target.addChunk.
func (c *hotKeyCache) addChunk(target *FrequencySketch, hashes []uint64, getKey keyFunc) {
	c.rowsSinceFlush += int64(len(hashes))
	if c.rowsSinceFlush >= min(cacheRefreshRows, target.rowCount+c.bufferedRows) && target.approximate != nil {
		c.flushCounts(target)
		c.selectKeys(target)
	}
	if c.cacheTable == nil {
		target.addChunk(hashes, nil, getKey)
		return
	}
	missCount := c.countHits(hashes)
	c.bufferedRows += int64(len(hashes) - missCount)
	target.addChunk(c.missedHashes[:missCount], nil, func(i int) packedKey { return getKey(int(c.missedIndexes[i])) })
}

// countHits increments the slot of each of hashes that is cached. It stores each uncached
// hash and its index in the first missCount elements of c.missedHashes and c.missedIndexes.
func (c *cacheTable) countHits(hashes []uint64) (missCount int) {
	for i, hash := range hashes {
		slot := &c.slots[hash%cacheSlotCount]
		hit := boolToInt(slot.Hash == hash)
		slot.Rows += int64(hit)
		// The stores are unconditional, but a hit does not increment missCount, so its entry is
		// overwritten or ignored. The modulo only eliminates the bounds checks.
		c.missedHashes[uint(missCount)%chunkRows] = hash
		c.missedIndexes[uint(missCount)%chunkRows] = uint16(i)
		missCount += 1 - hit
	}
	return missCount
}

// flushCounts adds the buffered row counts to target. It does not reset c.slots, so selectKeys
// must be called before the next countHits.
func (c *hotKeyCache) flushCounts(target *FrequencySketch) {
	if c.bufferedRows > 0 {
		for i, slot := range &c.slots {
			target.addWeightedRows(slot.Hash, slot.Rows, func(int) packedKey { return c.keys[i] }, 0)
		}
		target.pruneTrackedKeys()
	}
	c.rowsSinceFlush = 0
	c.bufferedRows = 0
}

// selectKeys assigns each slot to the most frequent tracked key of source that maps to that
// slot. It disables the cache instead if the tracked keys have less than
// 1/minCachedShareDivisor of source's rows.
func (c *hotKeyCache) selectKeys(source *FrequencySketch) {
	var trackedRows int64
	for slot := range source.tracked.iterateEntries() {
		trackedRows += slot.Rows
	}
	if trackedRows < source.rowCount/minCachedShareDivisor {
		c.cacheTable = nil
		return
	}
	if c.cacheTable == nil {
		c.cacheTable = new(cacheTable)
	}
	for i := range c.slots {
		c.slots[i] = HashCount{Hash: ^uint64(i)} // this hash maps to a different slot, so no lookup matches it
	}
	for slot, tracked := range source.tracked.iterateEntries() {
		if i := slot.Hash % cacheSlotCount; slot.Rows > c.slots[i].Rows {
			c.slots[i] = slot
			c.keys[i] = tracked.key
		}
	}
	for i := range c.slots {
		c.slots[i].Rows = 0
	}
}
