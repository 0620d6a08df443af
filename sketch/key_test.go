package sketch

import (
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/unskew/unskew/schema"
)

var textType = schema.Type{Kind: schema.Text}

func mustParseType(t *testing.T, name string) schema.Type {
	parsed, err := schema.ParseType(name)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestHashMatchesReferenceXXH64(t *testing.T) {
	random := rand.NewChaCha8([32]byte{4})
	for trial := range 3000 {
		data, seed := make([]byte, trial%150), random.Uint64()
		_, _ = random.Read(data)
		digest := xxhash.NewWithSeed(seed)
		_, _ = digest.Write(data)
		if hashBytes(data, seed) != digest.Sum64() || len(data) == 8 && hashWord(binary.LittleEndian.Uint64(data), seed) != digest.Sum64() {
			t.Fatalf("%x with seed %d is not hashed as XXH64", data, seed)
		}
	}
	if hashWord(IntTag, sparkSeed) != intSeed || hashWord(TextTag, sparkSeed) != textSeed {
		t.Error("a seed is not the hash of its tag")
	}
}

func TestDistinctCountIsAccurateForKeysSampledByXXH64(t *testing.T) {
	integers, texts := schema.Vector{Type: schema.NewIntType(64, true)}, schema.Vector{Type: schema.Type{Kind: schema.Text}}
	for n := range int64(2_000_000) {
		if hashWord(uint64(n), sparkSeed) < math.MaxUint64/20 {
			integers.Int64s = append(integers.Int64s, n)
		}
		if text := "user-" + strconv.FormatInt(n, 10); xxhash.Sum64String(text) < math.MaxUint64/20 {
			texts.Append(schema.Value{Text: text})
		}
	}
	for _, column := range []schema.Vector{integers, texts} {
		var s Summary
		rows := len(column.Int64s) + len(column.Spans)
		if err := s.Add(&schema.Batch{RowCount: rows, Columns: []schema.Vector{column}}); err != nil {
			t.Fatal(err)
		}
		if actual := s.NonNullKeys().EstimateDistinctCount(); math.Abs(float64(actual)/float64(rows)-1) > 0.02 {
			t.Errorf("%s: %d distinct keys were counted as %d", column.Type, rows, actual)
		}
	}
}

// TestHashIsIndependentOfValueRepresentation checks that a value has the same hash and
// canonical text in Vector.Int64s, in Vector.Spans and in a Key.
func TestHashIsIndependentOfValueRepresentation(t *testing.T) {
	year9999 := time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		typeName      string
		word          int64
		canonicalText string
		sameAsText    string // the text value with the same hash, or empty if there is none
	}{
		{"int", 7, "7", "7"},
		{"bigint", math.MinInt64, "-9223372036854775808", "-9223372036854775808"},
		{"bigint", math.MaxInt64, "9223372036854775807", "9223372036854775807"},
		{"bigint", 4438154274606113576, "4438154274606113576", "4438154274606113576"}, // the key hash of this value is 0
		{"tinyint", 0, "0", "0"},
		{"decimal(10,2)", 700, "7.00", "7"},
		{"decimal(10,2)", 0, "0.00", "0"},
		{"decimal(10,3)", -50, "-0.050", "-0.05"},
		{"decimal(10,0)", 100, "100", "100"},
		{"date", 19782, "2024-02-29", "2024-02-29"},
		{"boolean", 1, "true", "true"},
		{"double", int64(math.Float64bits(7)), "7", ""},
		{"double", math.MinInt64, "0", ""},
		{"double", -1, "NaN", ""},
		{"double", int64(math.Float64bits(math.Inf(-1))), "-Infinity", ""},
		{"timestamp", year9999.UnixMicro(), "9999-12-31 00:00:00", ""},
		{"timestamp", year9999.AddDate(280_001, 0, 0).UnixMicro(), "290000-12-31 00:00:00", ""},
		{"timestamp_ntz", -250_000, "1969-12-31 23:59:59.75", ""},
	} {
		columnType := mustParseType(t, c.typeName)
		words, texts := schema.Vector{Type: columnType, Int64s: []int64{c.word}}, schema.Vector{Type: columnType}
		texts.Append(schema.Value{Text: c.canonicalText})
		var s Summary
		for _, column := range []schema.Vector{words, texts} {
			if err := s.Add(&schema.Batch{RowCount: 1, Columns: []schema.Vector{column}}); err != nil {
				t.Fatal(err)
			}
		}
		hotKeys := s.ListHotKeys(0.5)
		if len(hotKeys) != 1 || hotKeys[0].Key[0].Text != c.canonicalText || hotKeys[0].Hash != hotKeys[0].Key.Hash([]schema.Type{columnType}) {
			t.Errorf("%s %s: hot keys are %v", c.typeName, c.canonicalText, hotKeys)
			continue
		}
		if canonical, err := schema.CanonicalizeText(columnType, c.canonicalText); canonical != c.canonicalText {
			t.Errorf("Canonicalize(%s, %s) = %q, %v", c.typeName, c.canonicalText, canonical, err)
		}
		other := c.sameAsText
		expected := c.sameAsText != ""
		if other == "" {
			other = c.canonicalText
		}
		if actual := (Key{{Text: other}}).Hash([]schema.Type{textType}) == hotKeys[0].Hash; actual != expected {
			t.Errorf("%s %s equals the text %s: %v", c.typeName, c.canonicalText, other, actual)
		}
	}
}

func summarizeTextRows(t *testing.T, rows ...[]string) *Summary {
	batch := schema.Batch{RowCount: len(rows), Columns: make([]schema.Vector, len(rows[0]))}
	for _, row := range rows {
		for i, value := range row {
			batch.Columns[i].Type = textType
			batch.Columns[i].Append(schema.Value{Text: value, Null: value == "NULL"})
		}
	}
	s := new(Summary)
	if err := s.Add(&batch); err != nil {
		t.Fatal(err)
	}
	return roundTripSummary(t, s)
}

func TestNonCanonicalIntegerTextIsDistinctKey(t *testing.T) {
	var rows [][]string
	for _, value := range []string{"7", "0", "007", "+7", " 7", "7.0", "-0", "-", "", "9223372036854775808", "-9223372036854775808", "18446744073709551623"} {
		rows = append(rows, []string{value})
	}
	s := summarizeTextRows(t, rows...)
	if example, _ := s.FindNonIntegerValue(0); s.NonNullKeys().EstimateDistinctCount() != int64(len(rows)) || example != "007" {
		t.Errorf("found %d keys and the example %q, expected %d and 007", s.NonNullKeys().EstimateDistinctCount(), example, len(rows))
	}
	if _, found := summarizeTextRows(t, []string{"-1"}, []string{"NULL"}).FindNonIntegerValue(0); found {
		t.Error("found a non-integer among -1 and NULL, expected none")
	}
}

func TestParseCanonicalIntMatchesStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 200_000 {
		buffer := strconv.AppendInt(nil, int64(random.Uint64())>>random.IntN(64), 10)
		if random.IntN(2) == 0 {
			buffer[random.IntN(len(buffer))] = "0123456789-+/: \x00\x80\xb9\xff"[random.IntN(19)]
		}
		size := len(buffer)
		value := append(buffer, "12345678"...)[: size : size+random.IntN(9)]
		expected, err := strconv.ParseInt(string(value), 10, 64)
		isPlain := err == nil && strconv.FormatInt(expected, 10) == string(value)
		if actual, ok := parseCanonicalInt(value); ok != isPlain || ok && actual != expected {
			t.Fatalf("parsePlainInt(%q) = %d, %v; expected %d, %v", value, actual, ok, expected, isPlain)
		}
	}
}

func TestCompositeKeysPreserveColumnBoundaries(t *testing.T) {
	s := summarizeTextRows(t, []string{"a1", "2"}, []string{"a", "12"}, []string{"a|b", "c"}, []string{"a", "b|c"},
		[]string{"NULL", "x"}, []string{"", "x"}, []string{"x", ""})
	if s.NonNullKeys().EstimateDistinctCount() != 6 || s.NullKeys().RowCount() != 1 {
		t.Errorf("found %d keys and %d NULL rows, expected 6 and 1", s.NonNullKeys().EstimateDistinctCount(), s.NullKeys().RowCount())
	}
	for _, heavyHitter := range append(s.NonNullKeys().ListHeavyHitters(0), s.NullKeys().ListHeavyHitters(0)...) {
		if heavyHitter.Key.Hash([]schema.Type{textType, textType}) != heavyHitter.Hash {
			t.Errorf("%v hashes differently as a Key", heavyHitter.Key)
		}
	}
}

func TestSetExactCountKeysCountsRareKeysExactly(t *testing.T) {
	rare, absent := Key{{Text: "123456"}}.Hash([]schema.Type{bigintType}), Key{{Text: "-5"}}.Hash([]schema.Type{bigintType})
	keys := generateStream(200_000, func(row int) int64 { return int64(row) }).keys
	var merged Summary
	for range 3 {
		var s Summary
		s.SetExactCountKeys([]uint64{rare, absent})
		if err := errors.Join(s.Add(&schema.Batch{RowCount: len(keys), Columns: []schema.Vector{{Type: bigintType, Int64s: keys}}}), merged.Merge(&s)); err != nil {
			t.Fatal(err)
		}
	}
	for hash, expected := range map[uint64]int64{rare: 3, absent: 0} {
		if rows, ok := merged.GetExactCount(hash); rows != expected || !ok {
			t.Errorf("exact count is %d, %v; expected %d", rows, ok, expected)
		}
	}
}

func TestAddAndCanonicalizeRejectInvalidValues(t *testing.T) {
	longValue := schema.Vector{Type: textType}
	longValue.Append(schema.Value{Text: strings.Repeat("x", MaxValueBytes+1)})
	twoRows := []schema.Vector{{Type: bigintType, Int64s: []int64{1, 2}}}
	for expected, batch := range map[string]schema.Batch{
		"key length limit": {RowCount: 1, Columns: []schema.Vector{longValue}},
		"negative":         {RowCount: 2, Columns: twoRows, Weights: []int64{1, -1}},
		"add up to over":   {RowCount: 2, Columns: twoRows, Weights: []int64{MaxRows, math.MaxInt64}},
	} {
		if err := new(Summary).Add(&batch); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error is %v, expected the text %q", err, expected)
		}
	}
	for columnType, value := range map[string]string{"tinyint": "128", "decimal(3,1)": "1.25", "decimal(3,2)": "10", "date": "2023-02-29", "timestamp": "", "decimal(9,0)": "1e999999999"} {
		if actual, err := schema.CanonicalizeText(mustParseType(t, columnType), value); err == nil {
			t.Errorf("%q was accepted as the %s %s, expected an error", value, columnType, actual)
		}
	}
}
