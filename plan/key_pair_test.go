package plan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/stats"
)

// summarizeRow returns the Summary of a single row, with one text column per element of values.
func summarizeRow(t *testing.T, values ...string) *sketch.Summary {
	t.Helper()
	batch := &schema.Batch{RowCount: 1}
	for _, value := range values {
		column := schema.Vector{Type: schema.Type{Kind: schema.Text}}
		column.Append(schema.Value{Text: value})
		batch.Columns = append(batch.Columns, column)
	}
	summary := new(sketch.Summary)
	if err := summary.Add(batch); err != nil {
		t.Fatal(err)
	}
	return summary
}

func newColumns(t *testing.T, typeNames ...string) []schema.Column {
	t.Helper()
	columns := make([]schema.Column, len(typeNames))
	for i, name := range typeNames {
		columns[i].Type = mustParseType(t, name)
	}
	return columns
}

func TestPairKeyColumnsChoosesCommonType(t *testing.T) {
	for _, c := range []struct {
		left, right, text string
		keyType           schema.Kind
		expected          string
		matchesCoercion   bool
	}{
		{"int", "bigint", "", schema.Other, "bigint", true},
		{"int", "decimal(5,2)", "", schema.Other, "decimal(12,2)", true},
		{"string", "int", "1001", schema.Other, "bigint", true},
		{"string", "int", "01001", schema.Int, "bigint", true},
		{"string", "int", "01001", schema.Text, "string", false},
		{"string", "string", "01001", schema.Int, "bigint", false},
		{"string", "date", "2024-01-01", schema.Other, "date", true},
		{"date", "string", "2024-1-1", schema.Text, "string", false},
		{"string", "boolean", "true", schema.Other, "boolean", true},
		{"string", "binary", "a", schema.Other, "binary", true},
	} {
		summary := summarizeRow(t, c.text)
		pairs, err := plan.PairKeyColumns([2][]schema.Column{newColumns(t, c.left), newColumns(t, c.right)}, [2]*sketch.Summary{summary, summary}, c.keyType)
		if err != nil || pairs[0].As.String() != c.expected || pairs[0].MatchesSparkCoercion() != c.matchesCoercion {
			t.Errorf("%+v: pairs are %v, error is %v", c, pairs, err)
		}
	}
}

func TestPairKeyColumnsRejectsAmbiguousComparisons(t *testing.T) {
	asInteger, asText := option.KeyType.With("int"), option.KeyType.With("string")
	for _, c := range []struct {
		left, right, text string
		keyType           schema.Kind
		code              errcode.Code
		expected          string
	}{
		{"string", "int", "01001", schema.Other, errcode.Refused, asInteger},
		{"date", "string", "2024-1-1", schema.Other, errcode.Refused, asText},
		{"string", "boolean", "TRUE", schema.Other, errcode.Refused, asText},
		{"string", "decimal(5,2)", "12", schema.Other, errcode.Invalid, asText},
		{"string", "double", "1", schema.Text, errcode.Invalid, "cast one side"},
		{"timestamp", "timestamp_ntz", "", schema.Other, errcode.Invalid, "cast one side"},
		{"decimal(38,0)", "decimal(38,10)", "", schema.Other, errcode.Invalid, "no decimal of 38 digits"},
		{"date", "date", "", schema.Int, errcode.Invalid, "cannot be read as an integer"},
	} {
		summary := summarizeRow(t, c.text)
		_, err := plan.PairKeyColumns([2][]schema.Column{newColumns(t, c.left), newColumns(t, c.right)}, [2]*sketch.Summary{summary, summary}, c.keyType)
		if err == nil || errcode.ClassifyError(err) != c.code || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%+v: error is %v", c, err)
		}
	}
}

func TestIntegerKeyTypeCastsOnlyMixedPairsOfCompositeKey(t *testing.T) {
	keys := [2][]schema.Column{newColumns(t, "string", "string"), newColumns(t, "string", "int")}
	summary := summarizeRow(t, "US", "007")
	pairs, err := plan.PairKeyColumns(keys, [2]*sketch.Summary{summary, summary}, schema.Int)
	if err != nil {
		t.Fatal(err)
	}
	expected := []schema.Kind{schema.Other, schema.Int}
	if actual := plan.ListRequiredCasts(pairs, &stats.Profile{Key: keys[plan.Left], Summary: summary}); !slices.Equal(actual, expected) {
		t.Errorf("the casts for 007 are %v, expected %v", actual, expected)
	}
	if actual := plan.ListRequiredCasts(pairs, &stats.Profile{Key: keys[plan.Left], Summary: summarizeRow(t, "US", "7")}); actual != nil {
		t.Errorf("the casts for 7 are %v, expected none", actual)
	}
}
