//go:build integration

package spark_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/unskew/unskew/internal/testutil"
)

// removeLogicalTypes returns the Parquet file content with each column's LogicalType removed
// from the footer. Only ConvertedType remains, as in files written before 2018.
func removeLogicalTypes(content []byte) []byte {
	footerStart := len(content) - 8 - int(binary.LittleEndian.Uint32(content[len(content)-8:]))
	var metadata format.FileMetaData
	testutil.Must(0, thrift.Unmarshal(new(thrift.CompactProtocol), content[footerStart:len(content)-8], &metadata))
	for i := range metadata.Schema {
		metadata.Schema[i].LogicalType = format.SchemaElement{}.LogicalType
	}
	footer := testutil.Must(thrift.Marshal(new(thrift.CompactProtocol), &metadata))
	return append(binary.LittleEndian.AppendUint32(append(content[:footerStart:footerStart], footer...), uint32(len(footer))), "PAR1"...)
}

// This test covers the legacy Parquet list encodings of Hive, Avro and Thrift, in a file whose
// footer has no Spark schema.
func TestLegacySchemaTypesMatchSpark(t *testing.T) {
	required, optional, repeated := parquet.Repetitions.Required, parquet.Repetitions.Optional, parquet.Repetitions.Repeated
	newGroup := func(name string) schema.Node {
		return testutil.Must(schema.NewGroupNode(name, repeated, schema.FieldList{schema.NewInt64Node("x", required, -1)}, -1))
	}
	newList := func(name string, element schema.Node) schema.Node {
		return testutil.Must(schema.NewGroupNodeConverted(name, optional, schema.FieldList{element}, schema.ConvertedTypes.List, -1))
	}
	var content bytes.Buffer
	writer := file.NewParquetWriter(&content, testutil.Must(schema.NewGroupNode("root", required, schema.FieldList{
		schema.NewInt64Node("id", required, -1),
		testutil.Must(schema.NewPrimitiveNodeConverted("at", optional, parquet.Types.Int64, schema.ConvertedTypes.TimestampMillis, 0, 0, 0, -1)),
		newGroup("bare_group"),
		schema.NewInt64Node("bare_value", repeated, -1),
		newList("avro", newGroup("array")),
		newList("thrift", newGroup("thrift_tuple")),
		newList("hive", newGroup("bag")),
		newList("two_levels", schema.NewInt64Node("element", repeated, -1)),
	}, -1)))
	rowGroup := testutil.Must(writer.AppendRowGroupChecked())
	for i := range writer.NumColumns() {
		level := writer.Schema.Column(i).MaxDefinitionLevel()
		column := testutil.Must(rowGroup.NextColumn()).(*file.Int64ColumnChunkWriter)
		testutil.Must(column.WriteBatch([]int64{1, 1}, []int16{level, level}, []int16{0, 0}))
	}
	testutil.Must(0, writer.Close())
	directory := t.TempDir()
	testutil.Must(0, os.WriteFile(filepath.Join(directory, "part.parquet"), removeLogicalTypes(content.Bytes()), 0o600))
	compareWithSpark(t, directory, []string{"at"})
}
