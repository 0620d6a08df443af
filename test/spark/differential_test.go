//go:build integration

package spark_test

import (
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unskew/unskew/test/command"
)

const (
	temporalKeys = "date timestamp local"
	scalarKeys   = temporalKeys + " tiny small int big float double decimal9 decimal18 decimal38 text binary flag"
	nestedKeys   = temporalKeys + " s.day s.inner.k"

	spark40VariantSettings = "variant.writeShredding.enabled=false parquet.variant.annotateLogicalType.enabled=false"
)

// runScriptInUTC runs the Python script in a UTC Spark session, with the modules tables and
// oracle imported. Each of settings has the form NAME=VALUE, and sets spark.sql.NAME.
func runScriptInUTC(t *testing.T, script string, settings ...string) {
	t.Helper()
	conf := maps.Clone(interpretedModeConf)
	defaults := []string{"session.timeZone=UTC", "parquet.datetimeRebaseModeInWrite=CORRECTED", "parquet.int96RebaseModeInWrite=CORRECTED"}
	for _, setting := range append(defaults, settings...) {
		name, value, _ := strings.Cut(setting, "=")
		conf["spark.sql."+name] = value
	}
	runSpark(t, request{Script: "import tables, oracle\n" + script, Conf: conf})
}

// compareWithSpark profiles each of keys in the table at directory, and joins the table on id
// and on each key. It checks the profiles and join outputs against the results that Spark
// computes from the same files.
func compareWithSpark(t *testing.T, directory string, keys []string) {
	t.Helper()
	work := t.TempDir()
	table := fmt.Sprintf("table = oracle.read_table(spark, %q)\n", directory)
	arguments := []string{"profile", directory, "--name", "t"}
	for _, key := range keys {
		arguments = append(arguments, "--key", key)
	}
	var reply struct{ Profiles jsontext.Value }
	command.RunCommand(t, &reply, arguments...)
	runScriptInUTC(t, table+fmt.Sprintf("import json\noracle.assert_profiles(table, json.loads(%q))", reply.Profiles))

	// Write the right join input: the rows with id < 4, in the proleptic Gregorian calendar,
	// with the key columns renamed to key0, key1, ...
	other := filepath.Join(work, "other")
	selections := "'id AS other_id'"
	for i, key := range keys {
		selections += fmt.Sprintf(", '%s AS key%d'", key, i)
	}
	runScriptInUTC(t, table+fmt.Sprintf("table.where('id < 4').selectExpr(%s).coalesce(1).write.parquet(%q)", selections, other),
		"parquet.outputTimestampType=TIMESTAMP_MICROS")
	script := table + fmt.Sprintf("other = spark.read.parquet(%q)\n", other)
	compareJoin := func(key, otherKey, joinType, columns string) {
		out := filepath.Join(work, otherKey+".parquet")
		command.RunCommand(t, new(any), "join", directory, other, "--on", key+"="+otherKey, "--type", joinType, "--strategy", "salt", "--out", out)
		script += fmt.Sprintf("oracle.assert_same_frame(spark.read.parquet(%q).select(%[2]q), table.join(other, table[%q] == other[%q], %q).select(%[2]q))\n",
			out, columns, key, otherKey, joinType)
	}
	compareJoin("id", "other_id", "left", "*")
	for i, key := range keys {
		compareJoin(key, fmt.Sprint("key", i), "semi", "id")
	}
	runScriptInUTC(t, script)
}

func TestSparkWrittenTablesMatchSparkResults(t *testing.T) {
	for _, c := range []struct{ name, writer, keys, settings string }{
		{name: "each type", writer: "write_scalars", keys: scalarKeys},
		{
			name: "each type in the legacy format", writer: "write_scalars", keys: "timestamp decimal9 decimal18 decimal38",
			settings: "parquet.writeLegacyFormat=true parquet.outputTimestampType=TIMESTAMP_MILLIS " + spark40VariantSettings,
		},
		{name: "nested types", writer: "write_nested_table", keys: nestedKeys},
		{name: "nested types in the legacy format", writer: "write_nested_table", keys: "s.inner.k", settings: "parquet.writeLegacyFormat=true"},
		{name: "both calendars with INT96", writer: "write_both_calendars", keys: nestedKeys},
		{name: "both calendars with microseconds", writer: "write_both_calendars", keys: "timestamp", settings: "parquet.outputTimestampType=TIMESTAMP_MICROS"},
		{name: "partitioned", writer: "write_partitioned_table", keys: "year region day text"},
		{name: "a subdirectory", writer: "write_table_with_subdirectory", keys: "text"},
		{name: "evolved schemas", writer: "write_evolved_table", keys: "dropped added s.a s.b"},
		{name: "a streaming sink", writer: "write_streaming_sink", keys: "text", settings: "streaming.fileSink.log.compactInterval=3"},
	} {
		t.Run(c.name, func(t *testing.T) {
			directory := filepath.Join(t.TempDir(), "table")
			runScriptInUTC(t, fmt.Sprintf("tables.%s(spark, %q)", c.writer, directory), strings.Fields(c.settings)...)
			compareWithSpark(t, directory, strings.Fields(c.keys))
		})
	}
}

func TestUnsupportedSparkFeaturesAreNamedInErrors(t *testing.T) {
	for _, c := range []struct{ setting, key, expected string }{
		{setting: "session.timeZone=UTC", key: "collated", expected: "UTF8_LCASE"},
		{setting: "session.timeZone=UTC", key: "months", expected: "cannot be a key"},
		{setting: "parquet.writeLegacyFormat=true", key: "id", expected: "shredded variant"},
		{setting: "parquet.variant.annotateLogicalType.enabled=false", key: "id", expected: "shredded variant"},
		{setting: "session.timeZone=Europe/Oslo parquet.int96RebaseModeInWrite=LEGACY", key: "id", expected: "Europe/Oslo"},
	} {
		directory := filepath.Join(t.TempDir(), "table")
		runScriptInUTC(t, fmt.Sprintf("tables.write_scalars(spark, %q)", directory), strings.Fields(c.setting)...)
		err := command.TryCommand(t, new(any), "join", directory, directory, "--on", c.key, "--out", directory+".parquet")
		if err == nil || !strings.Contains(err.Error(), c.expected) || !strings.HasPrefix(err.Error(), "exit status 2") {
			t.Errorf("%s, key %s: error = %v, expected exit status 2 and %q", c.setting, c.key, err, c.expected)
		}
	}
}
