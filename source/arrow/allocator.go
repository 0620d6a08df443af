package arrow

import (
	"math/bits"
	"sync"

	"github.com/unskew/unskew/internal/errcode"
)

// allocator is a memory.Allocator that reuses the buffers of released batches. It rejects
// sizes above MaxBatchBytes, which a corrupt compressed buffer can declare.
type allocator struct {
	pools [31]sync.Pool // pools[i] contains buffers with a capacity of 1<<i bytes
}

func (a *allocator) Allocate(size int) []byte {
	if size < 0 || size > MaxBatchBytes {
		// Allocate cannot return an error. The Arrow library recovers this panic and returns its
		// value as an error.
		panic(errcode.Limit.Errorf("a buffer of %d bytes exceeds the limit of %d", size, MaxBatchBytes))
	}
	class := bits.Len(uint(max(size, 64) - 1))
	if buffer, ok := a.pools[class].Get().(*[]byte); ok {
		clear((*buffer)[:size])
		return (*buffer)[:size]
	}
	return make([]byte, size, 1<<class)
}

func (a *allocator) Reallocate(size int, old []byte) []byte {
	buffer := a.Allocate(size)
	copy(buffer, old)
	a.Free(old)
	return buffer
}

func (a *allocator) Free(buffer []byte) {
	if size := uint(cap(buffer)); bits.OnesCount(size) == 1 {
		a.pools[bits.Len(size-1)].Put(&buffer)
	}
}
