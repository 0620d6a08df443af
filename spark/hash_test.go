package spark_test

import (
	"slices"
	"testing"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/spark"
)

// TestHashKeyMatchesSpark compares HashKey with hashes that Spark computed. The tests in
// test/spark compare random values of every type.
func TestHashKeyMatchesSpark(t *testing.T) {
	for _, c := range []struct {
		typeName string
		values   []string
		expected int32
	}{
		{"string", []string{"ABC"}, -757602832},
		{"string", []string{"ABC", "DEF"}, 599895104},
		{"string", []string{"é"}, 2119106806},
		{"int", []string{"1"}, -559580957},
		{"bigint", []string{"1"}, -1712319331},
	} {
		columnType, err := schema.ParseType(c.typeName)
		if err != nil {
			t.Fatal(err)
		}
		var key sketch.Key
		for _, text := range c.values {
			key = append(key, schema.Value{Text: text})
		}
		if actual := spark.HashKey(key, slices.Repeat([]schema.Type{columnType}, len(key))); actual != c.expected {
			t.Errorf("hash of %s %v is %d, expected %d", c.typeName, c.values, actual, c.expected)
		}
	}
}
