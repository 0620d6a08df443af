package main

import (
	"bytes"
	"encoding/binary"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/unskew/unskew/internal/testutil"
)

// writeInt64Columns writes a two-row Parquet file with the schema fields to path. Every leaf
// column must be an INT64, and leaf i has the value i+1 in both rows.
func writeInt64Columns(path string, fields ...schema.Node) {
	var buffer bytes.Buffer
	writer := file.NewParquetWriter(&buffer, testutil.Must(schema.NewGroupNode("root", parquet.Repetitions.Required, fields, -1)))
	rowGroup := testutil.Must(writer.AppendRowGroupChecked())
	for i := range writer.NumColumns() {
		column, level := testutil.Must(rowGroup.NextColumn()), writer.Schema.Column(i).MaxDefinitionLevel()
		testutil.Must(column.(*file.Int64ColumnChunkWriter).WriteBatch([]int64{int64(i + 1), int64(i + 1)}, []int16{level, level}, []int16{0, 0}))
	}
	testutil.Must(0, writer.Close())
	testutil.Must(0, os.WriteFile(path, buffer.Bytes(), 0o600))
}

func newInt64Node(name string) schema.Node {
	return schema.NewInt64Node(name, parquet.Repetitions.Optional, -1)
}

func TestLegacyCalendarDatesAreRebased(t *testing.T) {
	s := newCaseSession(t, "legacy-calendar")
	s.assertProfile("orders.parquet --key ship_date", "10 rows: 0001-01-01=8 2026-01-01=2")
	for _, strategy := range splitArgs("plain salt") {
		s.mustRunCommand(splitArgs("join orders.parquet calendar.parquet --on ship_date --out out.parquet --overwrite --strategy " + strategy)...)
		if actual := s.querySQL("SELECT ship_date::VARCHAR, count(*) FROM '$/out.parquet' GROUP BY 1 ORDER BY 1"); actual != "0001-01-01|8; 2026-01-01|2" {
			t.Errorf("%s: unexpected counts: %s", strategy, actual)
		}
	}
}

// Spark 2 always wrote the hybrid Julian/Gregorian calendar and recorded only
// org.apache.spark.version in the footer, so a 2.x version alone must trigger date rebasing.
func TestSpark2FilesAreRebased(t *testing.T) {
	s := newSession(t)
	const rows = "SELECT DATE '0000-12-30' AS day, TIMESTAMPTZ '0000-12-30 12:00:00+00' AS at FROM range(2)"
	s.querySQL("COPY (" + rows + ") TO '$/2.parquet' (KV_METADATA {'org.apache.spark.version': '2.4.8'})")
	s.querySQL("COPY (" + rows + ") TO '$/3.parquet' (KV_METADATA {'org.apache.spark.version': '3.0.0'})")
	s.assertProfile("2.parquet --key day", "2 rows: 0001-01-01=2")
	assertContainsText(t, s.assertProfile("2.parquet --key at", "2 rows: 0001-01-01 12:00:00=2").Notes, "UTC")
	s.assertProfile("3.parquet --key day", "2 rows: 0000-12-30=2")
	s.assertCommandFails(2, "--engine spark", splitArgs("profile 2.parquet --key at --source-time-zone Europe/Oslo")...)
}

func TestParquetColumnsAreCaseSensitive(t *testing.T) {
	s := newSession(t)
	writeInt64Columns("t.parquet", newInt64Node("a"), newInt64Node("A"))
	s.writeParquet("keys.parquet", "SELECT unnest([1, 2]) AS k")
	s.assertProfile("t.parquet --key A", "2 rows: 2=2")
	s.assertJoin("t.parquet keys.parquet --on a=k", "1|2|1; 1|2|1")
	s.assertJoin("t.parquet keys.parquet --on A=k", "1|2|2; 1|2|2")
}

func TestIntegersAreNotMergedWithDoubles(t *testing.T) {
	s := newCaseSession(t, "parquet")
	s.assertCommandFails(2, "double", splitArgs("join parquet_mixed_float parquet_mixed_float --on id --type semi --out out.parquet")...)
	s.assertProfile("parquet_mixed_float --key id", "2 rows:")
}

func TestRejectsDeeplyNestedFooter(t *testing.T) {
	s := newSession(t)
	footer := strings.Repeat("\xfc", 8_000_000) // each 0xfc byte starts a nested Thrift struct
	s.writeFile("t.parquet", "PAR1"+footer+string(binary.LittleEndian.AppendUint32(nil, uint32(len(footer))))+"PAR1")
	s.assertCommandFails(6, "exceeds the depth limit of 64", "profile", "t.parquet")
}
