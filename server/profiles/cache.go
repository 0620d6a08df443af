package profiles

import (
	"strings"
	"sync"

	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/workflow"
	"github.com/unskew/unskew/workflow/access"
)

// maxCacheBytes is the estimated size, in bytes, above which putEntry clears a hotKeyCache.
const maxCacheBytes = 32 << 20

// hotKeyCache caches hot key query results until their table changes. It is cleared when its
// size exceeds maxCacheBytes.
type hotKeyCache struct {
	mu        sync.Mutex
	entries   map[cacheKey]cacheEntry
	byteCount int
}

// cacheKey is a registry.Query in comparable form.
type cacheKey struct {
	table, columns string
	revision       uint64
	last           int
	minShare       float64
}

// cacheEntry contains a revision and its hot keys as protobuf messages. It is shared by
// concurrent replies, so it must not be modified.
type cacheEntry struct {
	revision *registry.Revision
	hotKeys  []*pb.HotKey
	// changed is the table's WatchTable channel from just before revision was read. The
	// entry is valid while WatchTable returns the same channel.
	changed <-chan struct{}
}

func (e cacheEntry) newMessage() *pb.Profile { return newProfileWithHotKeys(e.revision, e.hotKeys) }

// loadHotKeys validates query for caller, and returns the matching revision and its hot
// keys. It uses s.cache if query.Table has not changed since the entry was stored.
func (s *Service) loadHotKeys(caller *access.Caller, query registry.Query) (cacheEntry, error) {
	if err := workflow.ValidateQuery(caller, query); err != nil {
		return cacheEntry{}, err
	}
	key := cacheKey{table: query.Table, columns: strings.Join(query.Key, "\x00"), revision: query.Revision, last: query.Last, minShare: query.MinShare}
	changed := s.workflow.WatchTable(query.Table)
	if entry := s.cache.getEntry(key); entry.changed == changed {
		return entry, nil
	}
	revision, err := s.workflow.GetRevision(caller, query)
	if err != nil {
		return cacheEntry{}, err
	}
	entry := cacheEntry{revision: revision, hotKeys: newHotKeyMessages(revision), changed: changed}
	if s.options.CacheHotKeys {
		s.cache.putEntry(key, entry)
	}
	return entry, nil
}

func (c *hotKeyCache) getEntry(key cacheKey) cacheEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[key]
}

func (c *hotKeyCache) putEntry(key cacheKey, entry cacheEntry) {
	// entryOverheadBytes and valueOverheadBytes estimate the struct overhead per entry and per
	// key value. Each value's length is counted twice, because both the revision and its message
	// store the value.
	const entryOverheadBytes, valueOverheadBytes = 1024, 256
	byteCount := entryOverheadBytes + len(key.columns)
	for _, hotKey := range entry.revision.HotKeys {
		for _, value := range hotKey.Values {
			byteCount += valueOverheadBytes + 2*len(value)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil || c.byteCount > maxCacheBytes {
		c.entries = make(map[cacheKey]cacheEntry)
		c.byteCount = 0
	}
	c.entries[key] = entry
	c.byteCount += byteCount
}
