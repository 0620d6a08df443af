package resolve_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/source"
)

func TestProfileMatchesPublicTableCounts(t *testing.T) {
	type tableSummary struct {
		table, key            string
		rows, nulls, distinct int64
		top                   string
		topRows               int64
	}
	summaries := []tableSummary{
		{"nycflights13/flights.parquet", "tailnum", 336776, 2512, 4043, "N725MQ", 575},
		{"nycflights13/flights.parquet", "carrier", 336776, 0, 16, "UA", 58665},
		{"nycflights13/weather.csv", "origin,year,month,day,hour", 26115, 0, 26112, "", 0},
		{"ourairports/navaids.csv", "iso_country", 11008, 0, 231, "US", 2804},
		{"ourairports/navaids.csv", "associated_airport", 11008, 3634, 4562, "CYYZ", 10},
		{"delta/simple_table", "id", 3, 0, 3, "", 0},
		{"delta/simple_table_with_checkpoint", "version", 11, 0, 10, "", 0},
		{"delta/checkpoint-v2-table", "name", 44, 0, 11, "", 0},
		{"delta/delta-0.8-empty", "column", 0, 0, 0, "", 0},
		{"delta/delta-0.8.0-partitioned", "month", 7, 0, 4, "", 0},
		{"delta/delta-0.8.0-null-partition", "k", 2, 1, 1, "A", 1},
		{"delta/delta-0.8.0-special-partition", "x", 2, 0, 2, "A/A", 1},
		{"delta/table-with-dv-small", "value", 8, 0, 8, "1", 1},
		{"delta/table_with_column_mapping", "Company Very Short", 5, 0, 2, "BMS", 4},
		{"delta/table_with_column_mapping", "Super Name", 5, 0, 5, "Anthony Johnson", 1},
		{"delta/table_with_liquid_clustering", "id", 10, 0, 10, "", 0},
	}
	for _, expected := range summaries {
		t.Run(expected.table+" "+expected.key, func(t *testing.T) {
			p, _, err := profileLocation(t, getPublicDataPath(t, expected.table), expected.key, source.Options{})
			testutil.RequireNoError(t, err)
			s := p.Summary
			actual := tableSummary{expected.table, expected.key, s.RowCount(), s.NullKeys().RowCount(), s.NonNullKeys().EstimateDistinctCount(), "", 0}
			if !s.NonNullKeys().IsExact() && math.Abs(float64(actual.distinct)/float64(expected.distinct)-1) < 0.015 {
				actual.distinct = expected.distinct
			}
			if expected.top != "" {
				top := s.NonNullKeys().ListHeavyHitters(0)[0]
				actual.top, actual.topRows = top.Key[0].Text, top.Max
			}
			if actual != expected {
				t.Errorf("actual %v, expected %v", actual, expected)
			}
		})
	}
}

func TestProfileRejectsUnsupportedPublicTables(t *testing.T) {
	for table, expected := range map[string]string{
		"delta/simple_table_features":                                    "features: blahabl",
		"delta/simple_table/*.parquet":                                   "is a Delta table",
		"delta/delta-0.8.0-partitioned/year=2020":                        "is a Delta table",
		"parquet-testing/datapage_v1-corrupt-checksum.parquet":           "checksum",
		"parquet-testing/rle-dict-uncompressed-corrupt-checksum.parquet": "checksum",
	} {
		key := "a"
		if strings.Contains(table, "rle-dict") {
			key = "long_field"
		}
		_, _, err := profileLocation(t, getPublicDataPath(t, table), key, source.Options{})
		assertErrorContains(t, err, expected)
	}
}

func TestScanMatchesCSVSpectrum(t *testing.T) {
	files, err := filepath.Glob(getPublicDataPath(t, "csv-spectrum/json/*.json"))
	if err != nil || len(files) == 0 {
		t.Fatal("no files", err)
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		testutil.RequireNoError(t, err)
		var rows []map[string]string
		testutil.RequireNoError(t, json.Unmarshal(data, &rows))
		for column := range rows[0] {
			expected := map[string]int64{}
			for _, row := range rows {
				expected[row[column]]++
			}
			name := strings.TrimSuffix(filepath.Base(file), "json") + "csv"
			p, _, err := profileLocation(t, getPublicDataPath(t, "csv-spectrum/csvs/"+name), column, source.Options{})
			testutil.RequireNoError(t, err)
			assertKeyCounts(t, name+", "+column, expected, p)
		}
	}
}
