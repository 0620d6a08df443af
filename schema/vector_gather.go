package schema

// GatherRows sets dst to the rows of src at indices. dst.Bytes aliases src.Bytes. If null is
// not empty, it has an entry for each row of dst, and indices omits the NULL rows.
func GatherRows(dst, src *Vector, indices []int32, null []bool) {
	dst.Type = src.Type
	dst.Bytes = src.Bytes
	dst.Null = null
	dst.Int64s, dst.Nanos, dst.Spans = dst.Int64s[:0], dst.Nanos[:0], dst.Spans[:0]
	if len(src.Int64s) == 0 {
		dst.Spans = gatherSlice(dst.Spans, src.Spans, indices, null)
		return
	}
	dst.Int64s = gatherSlice(dst.Int64s, src.Int64s, indices, null)
	if len(src.Nanos) > 0 {
		dst.Nanos = gatherSlice(dst.Nanos, src.Nanos, indices, null)
	}
}

func gatherSlice[T any](dst, src []T, indices []int32, null []bool) []T {
	dst = ResizeSlice(dst, max(len(indices), len(null)))
	for i, index := range indices {
		dst[i] = src[index]
	}
	// Move the values to their rows, in reverse order. When row equals i, no earlier row is
	// NULL, so the remaining values are already at their rows.
	for row, i := len(null)-1, len(indices)-1; row > i; row-- {
		var value T
		if !null[row] {
			value = dst[i]
			i--
		}
		dst[row] = value
	}
	return dst
}

// ResizeSlice returns a slice of length elements with undefined content. It reuses buffer if
// cap(buffer) is sufficient. A new slice has length/8 elements of extra capacity, so that a
// slightly larger length does not cause another allocation.
func ResizeSlice[T any](buffer []T, length int) []T {
	if length <= cap(buffer) {
		return buffer[:length]
	}
	return make([]T, length, length+length/8)
}
