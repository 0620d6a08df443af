package profiler_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/profiler"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/rows"
)

// testColumn is a text column. value returns the text of a row, or "" for NULL.
type testColumn struct {
	name  string
	value func(row int) string
}

func profileColumns(t *testing.T, rowCount int, keys []profiler.Key, columns ...testColumn) (*profiler.Result, error) {
	text := schema.Type{Kind: schema.Text}
	batch := &schema.Batch{RowCount: rowCount}
	var tableColumns []schema.Column
	for _, c := range columns {
		values := schema.Vector{Type: text}
		for row := range rowCount {
			value := c.value(row)
			values.Append(schema.Value{Text: value, Null: value == ""})
		}
		batch.Columns = append(batch.Columns, values)
		tableColumns = append(tableColumns, schema.Column{Name: c.name, Type: text})
	}
	return profiler.ProfileTable(t.Context(), rows.New(tableColumns, source.Evaluation{}, func() (*schema.Batch, error) {
		if batch == nil {
			return nil, io.EOF
		}
		next := batch
		batch = nil
		return next, nil
	}), profiler.Request{Keys: keys})
}

func newCyclicGenerator(values ...string) func(int) string {
	return func(row int) string { return values[row%len(values)] }
}

func generateUniqueValue(row int) string { return fmt.Sprint(row) }

func TestDefaultKeysAreSortedBySkew(t *testing.T) {
	newSkewedGenerator := func(value string, tenths int) func(int) string {
		return func(row int) string {
			if row%10 < tenths {
				return value
			}
			return generateUniqueValue(row)
		}
	}
	result, err := profileColumns(t, 100, nil, testColumn{"constant", newCyclicGenerator("x")}, testColumn{"some", newSkewedGenerator("hot", 3)}, testColumn{"nulls", newSkewedGenerator("", 5)},
		testColumn{"oversized", newCyclicGenerator(strings.Repeat("x", sketch.MaxValueBytes+1))}, testColumn{"most", newSkewedGenerator("hot", 8)})
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, p := range result.Profiles {
		names = append(names, p.Key[0].Name)
	}
	if !slices.Equal(names, []string{"most", "nulls", "some", "constant"}) || !strings.Contains(fmt.Sprint(result.Notes), `Left out "oversized"`) {
		t.Errorf("unexpected key order %v or notes %q", names, result.Notes)
	}
}

func TestTextKeyCastToInteger(t *testing.T) {
	keys := []profiler.Key{{Columns: []string{"k"}, As: []schema.Kind{schema.Int}}}
	result, err := profileColumns(t, 5, keys, testColumn{"k", newCyclicGenerator("7", "007", " 7", "", "8")})
	if err != nil {
		t.Fatal(err)
	}
	if s := result.Profiles[0].Summary; s.NonNullKeys().EstimateDistinctCount() != 2 || s.NullKeys().RowCount() != 1 || s.ListHotKeys(0.5)[0].Min != 3 {
		t.Errorf("unexpected counts: %v", s.NonNullKeys().ListHeavyHitters(0))
	}
	if _, err := profileColumns(t, 2, keys, testColumn{"k", newCyclicGenerator("7", "seven")}); errcode.ClassifyError(err) != errcode.Invalid || !strings.Contains(err.Error(), `"seven"`) {
		t.Errorf("error = %v, expected Invalid with the value", err)
	}
}

// An UnsafeRow consists of an 8-byte NULL bitmap, an 8-byte slot per column, and the bytes of
// each string padded to a multiple of 8.
func TestRowSizeMatchesUnsafeRowLayout(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	generateRandomText := func(int) string { return fmt.Sprintf("%016x%016x%04x", r.Uint64(), r.Uint64(), r.IntN(1<<16)) }
	result, err := profileColumns(t, 2000, []profiler.Key{{Columns: []string{"k"}}}, testColumn{"k", generateRandomText}, testColumn{"same", newCyclicGenerator(strings.Repeat("x", 1000))})
	if err != nil {
		t.Fatal(err)
	}
	rowSize := result.Profiles[0].RowSize
	if rowSize.Memory != 8+2*8+40+1000 || rowSize.Shuffled < 30 || rowSize.Shuffled > 80 || rowSize.ShuffledHot > 15 {
		t.Errorf("unexpected row size %+v", rowSize)
	}
}
