package resolve_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/resolve"
)

func writePartitionedTable(t *testing.T) string {
	return writeFiles(t,
		"day=9/city=A%2FB/part-0.csv", "k,n\na,1\na,2\n",
		"day=10/city=__HIVE_DEFAULT_PARTITION__/part-0.csv", "N,extra,K\n3,x,b\n",
		"day=10/city=C/part-0.csv", "n\n4\n",
		"day=10/city=C/part-1.csv", "",
		"_SUCCESS", "", ".part-0.csv.crc", "junk", "_temporary/0/part-0.csv", "k\nlost\n")
}

func TestHivePartitionsAndGlobs(t *testing.T) {
	directory := writePartitionedTable(t)
	for _, c := range []struct {
		location, key string
		where         []string
		expected      keyCounts
	}{
		{"", "k", nil, keyCounts{"a": 2, "b": 1, "NULL": 1}},
		{"", "city,day", nil, keyCounts{"A/B|9": 2, "NULL|10": 1, "C|10": 1}},
		{"", "n", []string{"day > 9"}, keyCounts{"3": 1, "4": 1}},
		{"", "n", []string{"DAY>=9", "city != 'C'"}, keyCounts{"1": 1, "2": 1}},
		{"", "n", []string{"city=" + source.NullPartition}, keyCounts{"3": 1}},
		{"/day=1*", "day,n", nil, keyCounts{"10|3": 1, "10|4": 1}},
		{"/**/part-0.{csv,tsv}", "extra", nil, keyCounts{"x": 1, "NULL": 3}},
	} {
		p, _, err := profileLocation(t, directory+c.location, c.key, source.Options{Where: c.where})
		testutil.RequireNoError(t, err)
		assertKeyCounts(t, fmt.Sprint(c), c.expected, p)
	}
	for where, expected := range map[string]string{"k=a": "not a partition column", "day=11": "no partition satisfies", "day": "expected COLUMN=VALUE", "day=x": "not a valid int"} {
		_, _, err := profileLocation(t, directory, "k", source.Options{Where: []string{where}})
		assertErrorContains(t, err, expected)
	}
}

func TestFingerprintChangesOnlyForModifiedPartition(t *testing.T) {
	directory := writePartitionedTable(t)
	readFingerprints := func() map[string]string {
		table, err := resolve.Open(t.Context(), directory, source.Options{RequiredColumns: []string{"k"}})
		testutil.RequireNoError(t, err)
		parts, err := source.SplitByPartition(table, "day")
		testutil.RequireNoError(t, err)
		all := map[string]string{}
		for name, part := range parts {
			all[name] = part.Info().Origin.Fingerprint
		}
		return all
	}
	before := readFingerprints()
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(directory, "day=10/city=C/part-1.csv"), []byte("k,n\nz,5\n"), 0o600))
	if after := readFingerprints(); len(after) != 2 || after["9"] != before["9"] || after["10"] == before["10"] {
		t.Errorf("before %v, after %v", before, after)
	}
}

func TestOpenMergesParquetSchemas(t *testing.T) {
	directory := runSQL(t, `COPY (SELECT 7::INT AS k, 1 AS clash) TO '$/1.parquet'; COPY (SELECT 'x' AS clash, 7::BIGINT AS K) TO '$/2.parquet';
		COPY (SELECT 1 AS other) TO '$/3.parquet'`)
	p, _, err := profileLocation(t, directory, "k", source.Options{})
	testutil.RequireNoError(t, err)
	if diff := cmp.Diff(keyCounts{"7": 2, "NULL": 1}, countKeys(p)); diff != "" || p.Key[0].Type.String() != "bigint" {
		t.Errorf("%s: %s", p.Key[0].Type, diff)
	}
	_, _, err = profileLocation(t, directory, "clash", source.Options{})
	assertErrorContains(t, err, `column "clash" is string in `+directory+"/2.parquet, and int in the files before it")
}

func TestOpenRejectsUnsupportedLocations(t *testing.T) {
	iceberg := writeFiles(t, "metadata/v1.metadata.json", "{}", "data/a.parquet", "")
	for location, expected := range map[string]string{
		writeFiles(t, ".hoodie/hoodie.properties", "", "a.parquet", ""): "is a Hudi table",
		iceberg:                                             "is an Iceberg table",
		iceberg + "/data":                                   "is an Iceberg table",
		writeFiles(t, "a.csv", "", "b.pq", ""):              "not in one format",
		writeFiles(t, "a.orc", ""):                          ".orc files are not read here",
		writeFiles(t, "_SUCCESS", ""):                       "no data files",
		writeFiles(t) + "/missing.csv":                      "no such file",
		"gs://bucket/table":                                 "only paths and s3:// URLs",
		writeFiles(t, "a=1/t.csv", "", "t.csv", ""):         "is partitioned by",
		writeFiles(t, "a.csv", "k\n1\n", "b.csv", "2\n3\n"): "shares no column",
	} {
		_, _, err := profileLocation(t, location, "k", source.Options{})
		assertErrorContains(t, err, expected)
	}
}

func TestRootsDenyOutsideAccess(t *testing.T) {
	outside := writeFiles(t, "secret.csv", "k\nsecret\n")
	root := writeFiles(t, "ok/t.csv", "k\na\n", "linked/t.csv", "k\na\n",
		"table/_delta_log/00000000000000000000.json", deltaHeader+`{"add":{"path":"../../`+filepath.Base(outside)+`/secret.csv","size":9}}`)
	testutil.RequireNoError(t, os.Symlink(outside, filepath.Join(root, "out")))
	testutil.RequireNoError(t, os.Symlink(filepath.Join(outside, "secret.csv"), filepath.Join(root, "linked/link.csv")))
	roots, err := source.NewRoots([]string{root, "s3://bucket/allowed"}, nil)
	testutil.RequireNoError(t, err)
	_, _, err = profileLocation(t, "ok", "k", source.Options{Roots: roots})
	testutil.RequireNoError(t, err)
	for _, location := range []string{
		outside, "../" + filepath.Base(outside), "../*/secret.csv", "out/secret.csv", "out/missing.csv", "o*/*.csv", "linked", "table", root + "*/ok",
	} {
		if _, _, err := profileLocation(t, location, "k", source.Options{Roots: roots}); errcode.ClassifyError(err) != errcode.Denied {
			t.Errorf("%s: %v", location, err)
		}
	}
	for _, url := range []string{"s3://bucket/allowed-not", "s3://bucket/allowed/../x", "s3a://other/allowed"} {
		if _, err := roots.Resolve(url); errcode.ClassifyError(err) != errcode.Denied {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestDeriveTableName(t *testing.T) {
	expected := map[string]string{
		"prod/orders.csv.gz": "orders", "orders.snappy.parquet": "orders", "lake/orders/": "orders",
		"lake/orders/day=*/*.parquet": "orders", "s3://bucket/orders": "orders", "orders.2024.CSV": "orders.2024",
	}
	for _, location := range slices.Sorted(maps.Keys(expected)) {
		if actual := resolve.DeriveTableName(location); actual != expected[location] {
			t.Errorf("DeriveTableName(%q) = %q, expected %q", location, actual, expected[location])
		}
	}
}
