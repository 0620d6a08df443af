package source

import (
	"slices"

	"github.com/unskew/unskew/schema"
)

// Projection lists in Columns the distinct columns of a set of keys, so that a reader
// decodes each column once. Dispatch splits a batch of those columns into one batch per key.
type Projection struct {
	Columns []schema.Column
	keys    [][]int // for each key, the indices of its columns in Columns
}

// NewProjection returns a Projection whose Columns are the distinct columns of keys.
func NewProjection(keys [][]schema.Column) Projection {
	p := Projection{keys: make([][]int, len(keys))}
	for k, key := range keys {
		for _, column := range key {
			i := slices.IndexFunc(p.Columns, func(c schema.Column) bool {
				return c.Name == column.Name && slices.Equal(c.Path, column.Path)
			})
			if i < 0 {
				i = len(p.Columns)
				p.Columns = append(p.Columns, column)
			}
			p.keys[k] = append(p.keys[k], i)
		}
	}
	return p
}

// Dispatch calls sink once for each key, with that key's columns of rows. The columns of
// rows must correspond to p.Columns.
func (p Projection) Dispatch(sink Sink, rows *schema.Batch) error {
	batch := schema.Batch{RowCount: rows.RowCount, Weights: rows.Weights}
	for k, key := range p.keys {
		batch.Columns = batch.Columns[:0]
		for _, i := range key {
			batch.Columns = append(batch.Columns, rows.Columns[i])
		}
		if err := sink(k, &batch); err != nil {
			return err
		}
	}
	return nil
}
