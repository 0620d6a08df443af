// Package stats defines the Profile of a table's key columns: sketches, column types,
// row size and file layout. Package profiler builds profiles, the registry stores them,
// and package advisor reads them.
//
//	merged, err := stats.MergeProfiles(monday, tuesday)
//	...
//	hotKeys := merged.Summary.ListHotKeys(stats.DefaultMinShare)
//
// A Profile that is not being modified may be read concurrently.
package stats

import (
	"encoding/binary"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
)

// DefaultMinShare is the default minimum fraction of a table's rows that a hot key has. It
// is 1/200, the mean fraction in each of Spark's default 200 shuffle partitions.
const DefaultMinShare = 0.005

// Profile contains the sketches of a table's key columns, and the table's schema, row size,
// file layout and origin.
type Profile struct {
	Key     []schema.Column `json:"key"`
	Summary *sketch.Summary `json:"-"`
	// Columns lists every top-level column of the table. For a stream it lists only
	// the columns that the client sent.
	Columns []schema.Column `json:"columns"`
	RowSize RowSize         `json:"width"`
	Layout  Layout          `json:"layout"`
	Origin  Origin          `json:"origin"`
	Sample  SampleStats     `json:"sample,omitzero"`
}

// RowSize is the mean size of a row in bytes, from sampled rows.
type RowSize struct {
	// Memory is the size in Spark's row format, uncompressed.
	Memory float64 `json:"memory"`
	// Shuffled is the size after LZ4, as in a shuffle file. It is 0 if unknown.
	Shuffled float64 `json:"shuffled"`
	// ShuffledHot is the LZ4-compressed size of a row if all rows have the same key value.
	ShuffledHot float64 `json:"shuffledHot"`
}

// Origin identifies the profiled data by its location, format, version and file fingerprint.
type Origin struct {
	// Source is an absolute path, glob or URL. It is empty for a stream.
	Source string `json:"source"`
	// Format is parquet, csv, jsonl, arrow, delta, rows or spark.
	Format string `json:"format"`
	// Version is the version of a Delta table's snapshot, or nil for any other format.
	Version *int64 `json:"version,omitempty"`
	// Fingerprint changes when any file that was read is added, changed or removed.
	Fingerprint string `json:"fingerprint"`
}

// ListKeyTypes returns the type of each column in p.Key.
func (p *Profile) ListKeyTypes() []schema.Type {
	types := make([]schema.Type, len(p.Key))
	for i, c := range p.Key {
		types[i] = c.Type
	}
	return types
}

// ComputeNullFraction returns the fraction of the rows that have a NULL in any key column.
func (p *Profile) ComputeNullFraction() float64 {
	return float64(p.Summary.NullKeys().RowCount()) / float64(max(p.Summary.RowCount(), 1))
}

// MergeProfiles returns the profile of the combined rows of parts, which must not be empty
// and are not modified. The column names, Origin and Sample are copied from the last element of
// parts. It returns an error if the key types of parts are incompatible.
func MergeProfiles(parts ...*Profile) (*Profile, error) {
	last := parts[len(parts)-1]
	merged := &Profile{Key: slices.Clone(last.Key), Summary: new(sketch.Summary), Columns: last.Columns, Origin: last.Origin, Sample: last.Sample}
	for _, part := range slices.Backward(parts) {
		if err := merged.widenKeyTypes(part); err != nil {
			return nil, err
		}
		if err := merged.Summary.Merge(part.Summary); err != nil {
			return nil, errcode.Invalid.Errorf("%w", err)
		}
		share := float64(part.Summary.RowCount()) / float64(max(merged.Summary.RowCount(), 1))
		merged.RowSize.Memory += share * (part.RowSize.Memory - merged.RowSize.Memory)
		merged.RowSize.Shuffled += share * (part.RowSize.Shuffled - merged.RowSize.Shuffled)
		merged.RowSize.ShuffledHot += share * (part.RowSize.ShuffledHot - merged.RowSize.ShuffledHot)
		merged.Sample.addWideKeys(part.Sample.WideKeys)
		merged.Layout = merged.Layout.merge(part.Layout)
	}
	return merged, nil
}

// widenKeyTypes widens each type in p.Key so that it can also represent the values of the
// corresponding column in part.Key. It returns an error if there is no such type.
func (p *Profile) widenKeyTypes(part *Profile) error {
	if len(part.Key) != len(p.Key) {
		return errcode.Invalid.Errorf("a part has %d key columns and another has %d", len(part.Key), len(p.Key))
	}
	for i, partColumn := range part.Key {
		column := &p.Key[i]
		widened, ok := schema.WidenTypes(column.Type, partColumn.Type)
		switch {
		case ok:
			column.Type = widened
		case p.hasOnlyIntegerText(i) && partColumn.Type.Kind == schema.Int, part.hasOnlyIntegerText(i) && column.Type.Kind == schema.Int:
			column.Type = schema.Type{Kind: schema.Int, Bits: 64}
		default:
			return errcode.Invalid.Errorf("column %q is %s in one part and %s in another, so their keys cannot be counted together",
				column.Name, column.Type, partColumn.Type)
		}
	}
	return nil
}

// hasOnlyIntegerText reports whether p.Key[column] is a text column whose values are all
// canonical integers.
func (p *Profile) hasOnlyIntegerText(column int) bool {
	_, found := p.Summary.FindNonIntegerValue(column)
	return p.Key[column].Type.Kind == schema.Text && !found
}

// MarshalBinary returns the length of the JSON metadata as a varint, that JSON, and the
// encoded Summary.
func (p *Profile) MarshalBinary() ([]byte, error) {
	metadata, err := json.Marshal(p, jsontext.AllowInvalidUTF8(true)) // Origin.Source may be a path that is not valid UTF-8
	if err != nil {
		return nil, err
	}
	summary, err := p.Summary.MarshalBinary()
	return slices.Concat(binary.AppendUvarint(nil, uint64(len(metadata))), metadata, summary), err
}

// UnmarshalBinary decodes the result of MarshalBinary. It keeps no reference to data.
func (p *Profile) UnmarshalBinary(data []byte) error {
	size, n := binary.Uvarint(data)
	if n <= 0 || size > uint64(len(data)-n) {
		return fmt.Errorf("%w: the metadata length is invalid for a profile of %d bytes", sketch.ErrCorrupt, len(data))
	}
	*p = Profile{Summary: new(sketch.Summary)}
	if err := json.Unmarshal(data[n:][:size], p); err != nil {
		return fmt.Errorf("%w: %w", sketch.ErrCorrupt, err)
	}
	return p.Summary.UnmarshalBinary(data[n:][size:])
}
