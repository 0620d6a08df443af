package main

import (
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/testutil"
)

func TestUnbalancedQuotesDoNotMergeRows(t *testing.T) {
	s := newCaseSession(t, "unquoted-text")
	s.assertCommandFails(2, "--quote none", splitArgs("profile titles_merged.tsv --key kind")...)
	s.assertProfile("titles_merged.tsv --key kind --quote none", "7 rows: movie=4 short=2")
	s.writeFile("kinds.csv", "kind\nshort\n")
	s.assertJoin("titles_merged.tsv kinds.csv --on kind --left-quote none", `t2|short|"Open quote|2001; t7|short|Plain|2001`)
	s.assertProfile(`titles_merged.tsv --key kind --quote "`, "3 rows: short=2")
}

func TestHiveTextIsNotSplitOnCommas(t *testing.T) {
	s := newCaseSession(t, "hive-text")
	s.assertCommandFails(2, "--delimiter", splitArgs("profile 000000_0 --header=false --key c2")...)
	s.assertProfile(`000000_0 --header=false --key c2 --delimiter \001 --null \N`, "10 rows: 7=6")
}

func TestHeaderDetectionSkipsPaddedTitle(t *testing.T) {
	s := newSession(t)
	s.writeFile("sheet.csv", "Orders in March,,\n,,\ncustomer,country,amount\nacme,US,1\nacme,NO,2\nacme,SE,3\n")
	reply := s.assertProfile("sheet.csv", "3 rows: acme=3")
	assertContainsText(t, reply.Notes, "above the header")
}

func TestRejectsDeeplyNestedJSON(t *testing.T) {
	s := newSession(t)
	const depth = 8_000_000
	for name, value := range map[string]string{
		"arrays.jsonl.gz":  strings.Repeat("[", depth) + strings.Repeat("]", depth),
		"objects.jsonl.gz": strings.Repeat(`{"":`, depth/4) + "1" + strings.Repeat("}", depth/4),
	} {
		var compressed bytes.Buffer
		writer := gzip.NewWriter(&compressed)
		testutil.Must(io.WriteString(writer, `{"k":1}`+"\n"+`{"k":1,"deep":`+value+"}\n"))
		testutil.Must(0, writer.Close())
		s.writeFile(name, compressed.String())
		s.assertCommandFails(6, "depth limit", "profile", name, "--key", "k")
		s.assertCommandFails(6, "depth limit", "join", name, name, "--on", "k", "--out", "out.csv")
	}
}

func TestJSONFieldsAreCaseSensitive(t *testing.T) {
	s := newSession(t)
	s.writeFile("t.jsonl", strings.Repeat(`{"a":"lower","A":"upper"}`+"\n", 2))
	s.writeFile("keys.csv", "k\nlower\nupper\n")
	s.assertProfile("t.jsonl --key a", "2 rows: lower=2")
	s.assertProfile("t.jsonl --key A", "2 rows: upper=2")
	s.assertJoin("t.jsonl keys.csv --on a=k", "lower|upper|lower; lower|upper|lower")
	s.assertJoin("t.jsonl keys.csv --on A=k", "lower|upper|upper; lower|upper|upper")
}
