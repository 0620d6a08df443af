package stats

import "slices"

// SampleStats contains the column sizes, wide keys and salt columns that are estimated from
// a table's row sample. It is the zero value if no rows were sampled.
type SampleStats struct {
	// ColumnBytes maps the name of each sampled variable-length column to the mean size of its
	// values in Spark's row format.
	ColumnBytes map[string]float64 `json:"columnBytes,omitempty"`
	// WideKeys lists up to MaxWideKeys keys whose mean row size is more than twice the table's
	// mean row size.
	WideKeys []WideKey `json:"wideKeys,omitempty"`
	// SaltColumns names up to three columns, preferably narrow, whose values distinguish the
	// rows of one key. It is empty if the sample shows no such columns.
	SaltColumns []string `json:"saltColumns,omitempty"`
	// DistinctRows estimates the number of distinct rows that a repeated key has, if many of its
	// rows are identical. Otherwise it is 0.
	DistinctRows float64 `json:"distinctRows,omitzero"`
	// HasUnknownCompression is true if RowSize.Shuffled and RowSize.ShuffledHot were measured on
	// synthetic text instead of the table's values.
	HasUnknownCompression bool `json:"hasUnknownCompression,omitzero"`
}

// WideKey contains RowBytes, the mean size in memory of the sampled rows whose key hash is
// Hash.
type WideKey struct {
	Hash     uint64  `json:"hash"`
	RowBytes float64 `json:"rowBytes"`
}

// MaxWideKeys limits the length of SampleStats.WideKeys.
const MaxWideKeys = 16

// addWideKeys appends the elements of keys whose hashes are not yet in s.WideKeys, up to
// MaxWideKeys. It does not modify the previous backing array of s.WideKeys.
func (s *SampleStats) addWideKeys(keys []WideKey) {
	for _, key := range keys {
		if len(s.WideKeys) < MaxWideKeys && !slices.ContainsFunc(s.WideKeys, func(k WideKey) bool { return k.Hash == key.Hash }) {
			s.WideKeys = append(slices.Clip(s.WideKeys), key)
		}
	}
}
