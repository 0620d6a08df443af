package registry

import (
	"hash/crc32"
	"sync"
)

// notifier signals the callers of WatchTable when a table changes. Table names are hashed to a
// fixed number of channels, so memory use is independent of the number of watched tables.
type notifier struct {
	mu       sync.Mutex
	channels [1024]chan struct{}
}

func (n *notifier) getChannel(table string) *chan struct{} {
	return &n.channels[crc32.ChecksumIEEE([]byte(table))%uint32(len(n.channels))]
}

// WatchTable returns a channel that is closed at the next change to table through r. It
// may also be closed spuriously. Call it before reading the table, so that no change is
// missed.
func (r *Registry) WatchTable(table string) <-chan struct{} {
	r.notifier.mu.Lock()
	defer r.notifier.mu.Unlock()
	channel := r.notifier.getChannel(table)
	if *channel == nil {
		*channel = make(chan struct{})
	}
	return *channel
}

func (n *notifier) notifyTable(table string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	closeChannel(n.getChannel(table))
}

func (n *notifier) notifyAllTables() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for i := range n.channels {
		closeChannel(&n.channels[i])
	}
}

func closeChannel(channel *chan struct{}) {
	if *channel != nil {
		close(*channel)
		*channel = nil
	}
}
