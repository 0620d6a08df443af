package profiler

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/schema"
)

// requiresCast reports whether k.As[i] requests a kind that differs from the kind of key
// column i.
func (k *keyState) requiresCast(i int) bool {
	return i < len(k.As) && k.As[i] != schema.Other && k.As[i] != k.columns[i].Type.Kind
}

// validateCasts returns an errcode.Invalid error if k.As has an unsupported cast. Any column
// can be cast to schema.Text, but only text or a decimal of scale 0 to schema.Int.
func (k *keyState) validateCasts() error {
	for i, column := range k.columns {
		if !k.requiresCast(i) || k.As[i] == schema.Text {
			continue
		}
		if t := column.Type; k.As[i] != schema.Int || t.Kind != schema.Text && (t.Kind != schema.Decimal || t.Scale > 0) {
			return errcode.Invalid.Errorf("%s: column %q is %s, which cannot be read as an integer", option.KeyType, column.Name, t)
		}
	}
	return nil
}

// getCastColumns returns the key columns with their types after the casts in k.As.
func (k *keyState) getCastColumns() []schema.Column {
	columns := slices.Clone(k.columns)
	for i := range columns {
		if k.requiresCast(i) && k.As[i] == schema.Int {
			columns[i].Type = schema.NewIntType(64, true)
		} else if k.requiresCast(i) {
			columns[i].Type = schema.Type{Kind: schema.Text}
		}
	}
	return columns
}

// castBatch returns rows with the casts in k.As applied. The result aliases c.castVectors, so
// it is valid until the next call with c. Integer casts follow CAST in ANSI mode: " 007" is 7,
// and "x" is an error.
func (k *keyState) castBatch(c *workerCounter, rows *schema.Batch) (*schema.Batch, error) {
	if c.castVectors == nil {
		for _, column := range k.getCastColumns() {
			c.castVectors = append(c.castVectors, schema.Vector{Type: column.Type})
		}
	}
	out := &schema.Batch{RowCount: rows.RowCount, Columns: slices.Clone(rows.Columns), Weights: rows.Weights}
	var text []byte
	for i := range rows.Columns {
		if !k.requiresCast(i) {
			continue
		}
		from, to := &rows.Columns[i], &c.castVectors[i]
		to.Reset()
		for row := range rows.RowCount {
			null := from.IsNull(row) || rows.Weights != nil && rows.Weights[row] == 0
			if null {
				text = append(text[:0], '0') // a placeholder that parses as an integer
			} else {
				text = from.AppendText(text[:0], row)
			}
			if to.Type.Kind == schema.Text {
				to.Append(schema.Value{Text: string(text), Null: null})
				continue
			}
			n, err := strconv.ParseInt(string(bytes.TrimSpace(text)), 10, 64)
			if err != nil {
				return nil, fmt.Errorf("%.40q is not an integer; use %s to compare the keys as text", text, option.KeyType.With("string"))
			}
			to.Int64s = append(to.Int64s, n)
			to.Null = append(to.Null, null)
		}
		out.Columns[i] = *to
	}
	return out, nil
}
