//go:build integration

package spark_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/join/jointest"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/spark"
)

func generateRandomText(random *rand.Rand, t schema.Type) string {
	switch t.Kind {
	case schema.Int:
		return fmt.Sprint(int64(random.Uint64()) >> (64 - t.Bits + random.IntN(t.Bits)))
	case schema.Bool:
		return fmt.Sprint(random.IntN(2) == 0)
	case schema.Float:
		return fmt.Sprint([]float64{random.NormFloat64() * 1e6, random.Float64() * 1e-9, 0, math.NaN(), math.Inf(-1)}[random.IntN(5)])
	case schema.Date, schema.Timestamp:
		at := time.UnixMicro(random.Int64N(3e17) - 6e16).UTC()
		return at.Format(map[schema.Kind]string{schema.Date: time.DateOnly, schema.Timestamp: time.RFC3339Nano}[t.Kind])
	case schema.Decimal:
		digits := fmt.Sprintf("%019d%019d", random.Int64(), random.Int64())
		return fmt.Sprintf("%s%se-%d", []string{"", "-"}[random.IntN(2)], digits[37-random.IntN(t.Precision):], t.Scale)
	}
	var text []byte
	for range random.IntN(12) {
		if t.Kind == schema.Binary {
			text = append(text, byte(random.Uint32()))
		} else {
			text = append(text, string([]rune("aZ7 '\\${}\n\x00é中😀")[random.IntN(14)])...)
		}
	}
	return string(text)
}

func TestHashKeyMatchesSpark(t *testing.T) {
	names := strings.Fields("string binary tinyint smallint int bigint boolean float double date timestamp timestamp_ntz " +
		"decimal(5,0) decimal(18,4) decimal(19,2) decimal(38,10)")
	random := rand.New(rand.NewPCG(1, 1))
	var values, expected []string
	for range 200 {
		var key sketch.Key
		var types []schema.Type
		var literals, hashes []string
		for _, name := range names {
			v := schema.Value{Null: random.IntN(20) == 0}
			valueType := jointest.MustParseType(name)
			if !v.Null {
				var err error
				v.Text, err = schema.CanonicalizeText(valueType, generateRandomText(random, valueType))
				if err != nil {
					t.Fatal(err)
				}
			}
			key = append(key, v)
			types = append(types, valueType)
			literals = append(literals, valueType.FormatLiteral(sqlgen.Spark, v))
			hashes = append(hashes, fmt.Sprint(spark.HashKey(sketch.Key{v}, []schema.Type{valueType})))
		}
		values = append(values, "("+strings.Join(literals, ", ")+")")
		expected = append(expected, strings.Join(append(hashes, fmt.Sprint(spark.HashKey(key, types))), " "))
	}
	var calls []string
	for i := range names {
		calls = append(calls, fmt.Sprintf("hash(col%d)", i+1))
	}
	for _, row := range collectRows(t, makeQueryScript("SELECT "+strings.Join(calls, ", ")+", hash(*) FROM VALUES "+strings.Join(values, ", "))).Rows {
		index := slices.Index(expected, strings.Join(row, " "))
		if index < 0 {
			t.Fatalf("Spark's hashes of the columns %v and of the whole row match no expected row: %v", names, row)
		}
		expected = slices.Delete(expected, index, index+1)
	}
	if len(expected) > 0 {
		t.Errorf("%d expected rows are missing from Spark's result", len(expected))
	}
}
