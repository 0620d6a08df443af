package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/testutil"
)

// writeDeltaCommit writes actions to the commit file numbered version in lake/_delta_log.
func (s *session) writeDeltaCommit(version int, actions ...string) {
	s.writeFile(fmt.Sprintf("lake/_delta_log/%020d.json", version), strings.Join(actions, "\n")+"\n")
}

const deltaProtocol = `{"protocol":{"minReaderVersion":3,"readerFeatures":["columnMapping","typeWidening"]}}`

// formatMetadata returns a Delta metaData action with the schema fields, partitionColumns and
// the column mapping mode "name".
func formatMetadata(partitionColumns string, fields ...string) string {
	return fmt.Sprintf(`{"metaData":{"schemaString":%q,"partitionColumns":[%s],"configuration":{"delta.columnMapping.mode":"name"}}}`,
		formatStruct(fields...), partitionColumns)
}

func formatStruct(fields ...string) string {
	return `{"type":"struct","fields":[` + strings.Join(fields, ",") + `]}`
}

func formatField(name, physicalName, dataType string) string {
	if !strings.HasPrefix(dataType, "{") {
		dataType = `"` + dataType + `"`
	}
	return fmt.Sprintf(`{"name":%q,"type":%s,"metadata":{"delta.columnMapping.physicalName":%q}}`, name, dataType, physicalName)
}

// formatAddAction returns the JSON of a Delta add action with path and partitionValues. Its
// size field is the byte size of the file lake/<name>.
func formatAddAction(name, path, partitionValues string) string {
	return fmt.Sprintf(`{"add":{"path":%q,"size":%d,"partitionValues":{%s}}}`, path, testutil.Must(os.Stat("lake/"+name)).Size(), partitionValues)
}

func TestRejectsCollatedKey(t *testing.T) {
	s := newCaseSession(t, "delta")
	s.assertCommandFails(2, "UTF8_LCASE", splitArgs("profile delta_collated --key k")...)
	s.assertCommandFails(2, "UTF8_LCASE", splitArgs("join delta_collated delta_collated --on k --out out.parquet")...)
}

func TestColumnMappingAppliesInsideArrays(t *testing.T) {
	s := newCaseSession(t, "delta")
	s.assertJoin("delta_mapped_array ids.parquet --on id", "1|[{'sku': A}]")
	s.assertOutputSchema("id BIGINT; items STRUCT(sku VARCHAR)[]")
}

func TestWidenedColumnsUseDeltaLogType(t *testing.T) {
	s := newCaseSession(t, "delta")
	for key, expected := range map[string]string{"id": "1", "at": "2024-01-01 00:00:00", "amount": "5", "price": "7.00"} {
		s.assertProfile("delta_widened --name t --key "+key, "2 rows: "+expected+"=2")
	}
	s.assertJoin("delta_widened ids.parquet --on id", "1|2024-01-01 00:00:00|5.0|7.00; 1|2024-01-01 00:00:00|5.0|7.00")
	s.assertOutputSchema("id BIGINT; at TIMESTAMP; amount DOUBLE; price DECIMAL(12,2)")
}

func TestAddedColumnsAreNull(t *testing.T) {
	s := newCaseSession(t, "delta")
	s.assertJoin("delta_added_columns ids.parquet --on id", "1|{'city': Oslo, 'zip': NULL}|NULL")
	s.assertOutputSchema("id BIGINT; address STRUCT(city VARCHAR, zip VARCHAR); tags BIGINT[]")
	if profile := s.assertProfile("delta_added_columns --key address.zip", "1 rows:").Profiles[0]; profile.NullRows != 1 {
		t.Errorf("address.zip has %d NULL rows, expected 1", profile.NullRows)
	}
}

func TestRecreatedFieldIsNull(t *testing.T) {
	s := newSession(t)
	s.writeParquet("lake/a.parquet", "SELECT 1 AS c1, 'dropped' AS c2, {c4: 'kept', c5: 'dropped'} AS c3 FROM range(2)")
	s.writeDeltaCommit(0, deltaProtocol, formatAddAction("a.parquet", "a.parquet", ""), formatMetadata("",
		formatField("id", "c1", "integer"), formatField("c2", "c6", "string"),
		formatField("s", "c3", formatStruct(formatField("x", "c4", "string"), formatField("c5", "c7", "long")))))
	s.assertProfile("lake --name t --key c2", "2 rows:")
	s.assertProfile("lake --name t --key s.c5", "2 rows:")
	s.assertJoin("lake lake --on id --type semi", "1|NULL|{'x': kept, 'c5': NULL}; 1|NULL|{'x': kept, 'c5': NULL}")
	s.assertOutputSchema("id INTEGER; c2 VARCHAR; s STRUCT(x VARCHAR, c5 BIGINT)")
}

func TestDeltaRemoveMatchesEquivalentPaths(t *testing.T) {
	s := newSession(t)
	s.writeParquet("lake/old.parquet", "SELECT 1 AS k FROM range(2)")
	s.writeParquet("lake/new.parquet", "SELECT 2 AS k FROM range(2)")
	absolute := s.directory + "/lake/old.parquet"
	for _, paths := range [][2]string{{absolute, "file://" + absolute}, {"old.parquet", "file:" + absolute}, {"%6Fld.parquet", "old.parquet"}} {
		s.writeDeltaCommit(0, deltaProtocol, formatMetadata("", formatField("k", "k", "integer")), formatAddAction("old.parquet", paths[0], ""))
		s.writeDeltaCommit(1, fmt.Sprintf(`{"remove":{"path":%q}}`, paths[1]), formatAddAction("new.parquet", "new.parquet", ""))
		s.assertProfile("lake --name t --key k", "2 rows: 2=2")
	}
}

func TestTimestampPartitionReportsTimeZone(t *testing.T) {
	s := newSession(t)
	s.writeParquet("lake/a.parquet", "SELECT 1 AS k FROM range(2)")
	s.writeDeltaCommit(0, deltaProtocol, formatAddAction("a.parquet", "a.parquet", `"at":"2026-01-01 12:00:00"`),
		formatMetadata(`"at"`, formatField("k", "k", "integer"), formatField("at", "at", "timestamp")))
	assertContainsText(t, s.assertProfile("lake --name t --key at", "2 rows: 2026-01-01 12:00:00=2").Notes, "--source-time-zone")
	s.assertProfile("lake --name t --key at --source-time-zone Europe/Oslo", "2 rows: 2026-01-01 11:00:00=2")
}

func TestSchemaChangeInvalidatesProfile(t *testing.T) {
	s := newSession(t)
	s.writeParquet("lake/a.parquet", "SELECT 1 AS c1, 2 AS c2 FROM range(2)")
	s.writeDeltaCommit(0, deltaProtocol, formatAddAction("a.parquet", "a.parquet", ""),
		formatMetadata("", formatField("k", "c1", "integer"), formatField("other", "c2", "integer")))
	const arguments = "lake --name t --key k --incremental"
	s.assertProfile(arguments, "2 rows: 1=2")
	s.mustRunCommand(splitArgs("schedule set nightly lake --name scheduled --key k --every 1h")...)
	s.mustRunCommand(splitArgs("schedule run nightly")...)

	s.writeDeltaCommit(1, formatMetadata("", formatField("other", "c1", "integer"), formatField("k", "c2", "integer")))
	s.assertProfile(arguments, "2 rows: 2=2")
	s.writeDeltaCommit(2, formatMetadata("", formatField("other", "c1", "integer"), formatField("k", "c2", "double")))
	assertContainsText(t, s.mustRunCommand(splitArgs("profile "+arguments)...), "(double)")
	assertContainsText(t, s.mustRunCommand(splitArgs("schedule run nightly")...), "(double)")
}
