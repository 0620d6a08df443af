package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

func (s *session) requestAdvice(arguments string) *pb.Advice {
	s.t.Helper()
	advice := new(pb.Advice)
	s.mustRunJSONCommand(advice, splitArgs("advise "+arguments)...)
	return advice
}

func TestAdviceFindsKeyWithWideRows(t *testing.T) {
	s := newSession(t)
	s.writeParquet("documents.parquet", "SELECT range AS id, if(range % 333 = 7, 42, 100 + range % 1000) AS account, "+
		"repeat(md5(range::VARCHAR), if(account = 42, 640, 1)) AS payload FROM range(10000)")
	s.writeParquet("accounts.parquet", "SELECT range AS account, md5(range::VARCHAR) AS name FROM range(5000)")
	s.mustRunCommand(splitArgs("profile documents.parquet --key account")...)
	advice := s.requestAdvice("documents accounts.parquet --on account --type left --scale 1000 --stored-only")
	if len(advice.Plan.HotKeys) != 1 || advice.Plan.HotKeys[0].Key[0].GetText() != "42" {
		t.Errorf("the plan has the hot keys %v, expected only 42", advice.Plan.HotKeys)
	}
	assertContainsText(t, advice.Steps[2].Reason, "about 61") // key 42 has 31,000 rows of 20 KiB (606 MiB); its partition also contains other keys
}

func TestSelfJoinIsBalancedByOutputRows(t *testing.T) {
	s := newSession(t)
	s.writeParquet("people.parquet", "SELECT range AS id, if(range < 3000, 0, range) AS surname FROM range(200000)")
	advice := s.requestAdvice("people.parquet ./people.parquet --on surname")
	if advice.Verdict != pb.Verdict_VERDICT_SALT || !advice.Plan.Repartition || advice.HotKeys[0].Salts < 64 {
		t.Errorf("verdict %v, %s", advice.Verdict, advice.PlanSummary)
	}
	if strings.Count(advice.SparkSql, "FROM `people` AS") != 2 || strings.Count(advice.Pyspark, "FROM `people`\"") != 2 {
		t.Errorf("the code does not read the one table twice:\n%s\n%s", advice.SparkSql, advice.Pyspark)
	}
}

func TestExtraConditionIsNotAnExplosion(t *testing.T) {
	s := newSession(t)
	s.writeParquet("events.parquet", "SELECT range AS time, if(range % 2 = 0, 1, 2 + range % 2500) AS entity FROM range(100000)")
	s.writeParquet("versions.parquet", "SELECT if(range < 1000, 1, range - 998) AS entity, range AS start FROM range(6000)")
	advice := s.requestAdvice("events.parquet versions.parquet --on entity --extra-condition")
	if output := advice.OutputRows; advice.Verdict != pb.Verdict_VERDICT_SALT || output.Estimate != 100_000 || output.Min != 0 || output.Max != 50_050_000 {
		t.Errorf("verdict %v with the output %v", advice.Verdict, output)
	}
	assertContainsText(t, advice.Summary, "50,000,000 pairs")

	unbalanced := s.requestAdvice("events.parquet versions.parquet --on entity")
	balanced := s.requestAdvice("events.parquet versions.parquet --on entity --allow-explosion")
	if unbalanced.Plan.Strategy != "plain" || balanced.Verdict != pb.Verdict_VERDICT_EXPLOSION || balanced.HotKeys[0].Salts < 64 {
		t.Errorf("without the condition: %s With --allow-explosion: %s", unbalanced.PlanSummary, balanced.PlanSummary)
	}
}

func TestUnmatchedKeysGetWarningWithCause(t *testing.T) {
	s := newSession(t)
	s.writeFile("right.csv", "k\n7\n8\nab\n")
	for keys, expected := range map[string]string{
		"7.0\n8.0": "a zero fraction", "007": "--key-type int", "AB": "letter case", `"ab "`: "whitespace", "x": `look like "x" and`, "7\nx": "",
	} {
		s.writeFile("left.csv", "k\n"+keys+"\n")
		warnings := s.requestAdvice("left.csv right.csv --on k").CodedWarnings
		index := slices.IndexFunc(warnings, func(w *pb.Warning) bool { return w.Code == "no-matches" })
		if index < 0 != (expected == "") || index >= 0 && !strings.Contains(warnings[index].Message, expected) {
			t.Errorf("keys %q: the warnings are %v, expected %q", keys, warnings, expected)
		}
	}
}

func TestCodeForOneHotKeyIsShort(t *testing.T) {
	s := newSession(t)
	s.writeParquet("orders.parquet", "SELECT range AS id, CASE WHEN range % 50 = 0 THEN NULL WHEN range % 10 > 0 THEN 1 ELSE range END AS k, "+
		"range % 7 AS amount FROM range(200000)")
	s.writeParquet("customers.parquet", "SELECT greatest(range, 1) AS k, 'n' || range AS name FROM range(-1, 20000)")
	s.mustRunCommand(splitArgs("profile orders.parquet --key k")...)
	for _, joinType := range []string{"inner", "left", "right", "full", "semi", "anti"} {
		for _, strategy := range []string{"salt", "split-hot-keys"} {
			advice := s.requestAdvice(fmt.Sprintf("orders customers.parquet --on k --type %s --strategy %s", joinType, strategy))
			lines := strings.Split(advice.SparkSql, "\n")
			if len(lines) > 20 || strings.Contains(advice.SparkSql, "array(") || !strings.Contains(lines[0], "orders, from revision 1: 1 (90%)") {
				t.Errorf("%s, %s:\n%s", joinType, strategy, advice.SparkSql)
			}
			if expected := strings.ReplaceAll(strategy, "-", " "); advice.Headline != expected {
				t.Errorf("%s: the headline is %q, expected %q", joinType, advice.Headline, expected)
			}
		}
	}
}

func TestHotKeysTableRejectsConflictingOptions(t *testing.T) {
	s := newOrdersSession(t)
	const command = "advise orders.csv customers.csv --on customer --hot-keys-table hot "
	s.assertCommandFails(2, "any other --strategy", splitArgs(command+"--strategy broadcast")...)
	s.assertCommandFails(4, "--stable left", splitArgs(command+"--type full --unstable left")...)
	assertContainsText(t, s.mustRunCommand(splitArgs(command+"--code sql")...), "FROM `hot` GROUP BY")
}
