package main

import (
	"strings"
	"testing"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

func TestReadOptionsApplyToStoredTable(t *testing.T) {
	s := newSession(t)
	s.writeFile("sales/day=1/a.csv", "k,n\na,1\nNA,2\n")
	s.writeFile("sales/day=2/a.csv", "k,n\na,3\nb,4\n")
	s.writeFile("keys.csv", "k\na\nb\nNA\n")
	s.writeFile("mixed.csv", "k;x,y\na;1,2\n")
	s.mustRunCommand(splitArgs("profile sales --key k --name stored --null b")...)
	s.mustRunCommand(splitArgs("profile mixed.csv --key y --name mixed --delimiter ,")...)

	s.assertJoin("stored keys.csv --on k", "NA|2|1; a|1|1; a|3|2")
	s.assertJoin("stored keys.csv --on k --left-where day=1", "NA|2|1; a|1|1")
	s.assertJoin("stored keys.csv --on k --left-where day=2", "a|3|2") // the stored --null still applies
	s.assertJoin("stored keys.csv --on k --null NA", "a|1|1; a|3|2")
	s.assertJoin("mixed keys.csv --on k --left-delimiter ;", "a|1,2")

	advice := new(pb.Advice)
	s.mustRunJSONCommand(advice, splitArgs("advise stored keys.csv --on k --left-where day=1")...)
	if advice.Inputs[0].Rows != 2 {
		t.Errorf("the advice counts %d rows on the left, expected 2", advice.Inputs[0].Rows)
	}
}

func TestRejectsInapplicableOptions(t *testing.T) {
	s := newOrdersSession(t)
	s.writeParquet("t.parquet", "SELECT 'C1' AS customer")
	s.mustRunCommand(splitArgs("profile orders.csv --key customer")...)
	s.stdin = "customer\nC1\n"
	s.mustRunCommand(splitArgs("profile - --key customer --name streamed")...)
	for line, expected := range map[string]string{
		"profile t.parquet --null NA":                                  "--null",
		"profile t.parquet --delimiter ;":                              "--delimiter",
		"advise t.parquet t.parquet --on customer --null NA":           "--null",
		"advise t.parquet orders.csv --on customer --left-null NA":     "--null",
		"advise orders.csv customers.csv --on customer --left-last 1":  "--last",
		"advise orders customers.csv --on customer --right-revision 1": "revision",
		"advise orders.csv customers.csv --on customer --agg sum":      "--agg",
		"advise orders.csv --group-by customer --type left":            "type",
	} {
		s.assertCommandFails(2, expected, splitArgs(line)...)
	}
	s.assertCommandFails(3, "cannot apply", splitArgs("advise streamed orders --on customer --left-where day=1")...)
	s.mustRunCommand(splitArgs("advise t.parquet orders.csv --on customer --null NA")...)
}

func TestSourceChangeMarksKeyObsolete(t *testing.T) {
	s := newSession(t)
	s.writeFile("old.csv", "a,b\n1,old\n")
	s.writeFile("new.csv", "a,b\n1,new\n1,newer\n")
	s.writeFile("keys.csv", "a\n1\n")
	s.mustRunCommand(splitArgs("profile old.csv --name t --key a")...)
	s.mustRunCommand(splitArgs("profile new.csv --name t --key b")...)
	s.assertJoin("t keys.csv --on a", "1|new; 1|newer")
	assertContainsText(t, s.mustRunCommand(splitArgs("hot t --key a --json")...), `"obsolete": true`)
	s.mustRunCommand(splitArgs("profile new.csv --name t --key a")...)
	if tables := s.mustRunCommand("tables"); strings.Contains(tables, "obsolete") {
		t.Errorf("both keys have one source again:\n%s", tables)
	}
}

func TestKeyTypeAppliesToTwoTextKeys(t *testing.T) {
	s := newCaseSession(t, "key-type")
	s.assertJoin("orders.csv stores.csv --on store_id", "3|8|south")
	for _, strategy := range splitArgs("auto salt split-hot-keys") {
		s.assertJoin("orders.csv stores.csv --on store_id --key-type int --strategy "+strategy, "1|007|north; 2|007|north; 3|8|south")
	}
}

func TestRejectsRepeatedSingleValueFlag(t *testing.T) {
	s := newCaseSession(t, "window-order")
	s.assertCommandFails(2, "--order-by", splitArgs("advise updates.csv --window id --agg latest --order-by update_year --order-by update_month")...)
	s.assertCommandFails(2, "--value", splitArgs("advise updates.csv --group-by id --value update_year --value update_month")...)
	s.assertCommandFails(2, "--name", splitArgs("profile updates.csv --name a --name b")...)
	s.mustRunCommand(splitArgs("profile updates.csv --key id --key state --null x --null y")...)
}

func TestDestructiveFlagsIgnoreEnvironment(t *testing.T) {
	s := newOrdersSession(t)
	s.writeFile("same.csv", "k\n"+strings.Repeat("x\n", 4000))
	s.writeFile("out.csv", "precious")
	s.mustRunCommand(splitArgs("profile orders.csv --key customer --part first")...)
	s.mustRunCommand(splitArgs("store backup copy.db")...)
	for _, name := range splitArgs("REPLACE OVERWRITE ALLOW_EXPLOSION") {
		s.env["UNSKEW_"+name] = "true"
	}
	s.env["UNSKEW_DROP"] = "first"
	s.assertCommandFails(4, "--replace", splitArgs("store restore copy.db")...)
	s.assertCommandFails(4, "--overwrite", splitArgs("join orders.csv customers.csv --on customer --out out.csv")...)
	s.assertCommandFails(4, "--allow-explosion", splitArgs("join same.csv same.csv --on k --out exploded.csv")...)
	s.mustRunCommand("parts", "orders")
	assertContainsText(t, s.mustRunCommand("parts", "orders"), "first")
}

func TestExplosionCheckIgnoresScale(t *testing.T) {
	s := newSession(t)
	s.writeFile("large.csv", "k\n"+strings.Repeat("x\n", 4000))
	s.writeFile("small.csv", "k\n"+strings.Repeat("x\n", 3))
	s.assertCommandFails(4, "16,000,000 rows", splitArgs("join large.csv large.csv --on k --left-scale 0.001 --out out.csv")...)
	s.assertJoin("small.csv small.csv --on k --scale 1e6", strings.Repeat("x; ", 8)+"x")
}

func TestJoinPrintsAdvisorWarnings(t *testing.T) {
	s := newOrdersSession(t)
	s.writeParquet("ids.parquet", "SELECT 7 AS id")
	line := splitArgs("join orders.csv ids.parquet --on id --key-type int --out out.csv --overwrite")
	report := new(pb.JoinReport)
	s.mustRunJSONCommand(report, line...)
	if len(report.Advice.Warnings) == 0 {
		t.Fatal("the advice has no warning")
	}
	stdout, stderr, _ := s.runCommand(line...)
	for _, warning := range report.Advice.Warnings {
		assertContainsText(t, strings.Join(splitArgs(stdout+stderr), " "), warning)
	}
}
