package main

import (
	"strings"
	"testing"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

func newSalesSession(t *testing.T) *session {
	s := newSession(t)
	s.writeFile("sales.csv", "id,email,status,amount\n1, Straße ,paid,5\n2,STRASSE,paid,12.50\n3,strasse,open,7\n4,b,paid,100\n5,,paid,\n")
	s.writeFile("contacts.csv", "address,name\nSTRASSE,Ada\nB,Bo\nC,Cy\n")
	return s
}

func TestProfileOfExpressionIsStoredUnderCanonicalText(t *testing.T) {
	s := newSalesSession(t)
	s.mustRunCommand("profile", "sales.csv", "--key", "UPPER( trim(EMAIL) )", "--key", "concat(status, ','),id", "--filter", "status = 'paid'")
	profile := new(pb.Profile)
	s.mustRunJSONCommand(profile, "hot", "sales", "--key", "upper(TRIM(email))")
	if profile.KeyColumns[0] != "upper(trim(email))" || profile.Rows != 4 || profile.NullRows != 1 || profile.HotKeys[0].Key[0] != "STRASSE" || profile.HotKeys[0].Rows != 2 {
		t.Errorf("the profile is %v", profile)
	}
	s.mustRunCommand("hot", "sales", "--key", "concat(status,','),id")
	s.mustRunCommand("profile", "sales.csv", "--key", "concat(status, 'x')")
	s.assertCommandFails(3, "has no profile of key", "hot", "sales", "--key", "concat(status, 'X')")
}

func TestColumnTakesPrecedenceOverExpression(t *testing.T) {
	s := newSession(t)
	s.writeFile("t.csv", "k,lower(k),size (cm\nA,x,1\nA,x,1\n")
	s.assertProfile("t.csv --key lower(k)", "2 rows: x=2")
	assertContainsText(t, s.mustRunCommand("profile", "t.csv", "--key", "size (cm,k"), "(1, A)")
}

func TestInvalidExpressionNamesItsCause(t *testing.T) {
	s := newSalesSession(t)
	for expected, flags := range map[string][]string{
		"the function md5 is not supported":         {"--key", "md5(email)"},
		`no column "mail"`:                          {"--key", "lower(mail)"},
		"the same value in every row":               {"--key", "lower('A')"},
		`"12.50" is not a valid bigint`:             {"--key", "id", "--filter", "amount > 6"},
		"--filter: it is a value of type string":    {"--key", "id", "--filter", "status"},
		"--filter: LIKE is not supported":           {"--key", "id", "--filter", "status LIKE 'p%'"},
		"= cannot combine date with boolean":        {"--key", "id", "--filter", "to_date(status) = true"},
		"depends on Spark's ANSI mode; cast one of": {"--key", "coalesce(email, 0)"},
	} {
		s.assertCommandFails(2, expected, append([]string{"profile", "sales.csv"}, flags...)...)
	}
}

func TestFilterGuardsCastOfKey(t *testing.T) {
	s := newSalesSession(t)
	assertContainsText(t, s.mustRunCommand("profile", "sales.csv", "--key", "cast(amount as int)", "--filter", "id != 2"), "4 rows, 3 distinct, 1 NULL")
}

func TestFilterSkipsFilesOfOtherPartitions(t *testing.T) {
	s := newSession(t)
	s.writeFile("events/day=1/a.csv", "k\na\na\nb\n")
	s.writeFile("events/day=2/a.csv", "k\nc\nc\n")
	if reply := s.assertProfile("events --key k --filter day=1", "3 rows: a=2"); reply.FilesRead != 1 {
		t.Errorf("%d files were read", reply.FilesRead)
	}
	s.assertProfile("events --key k --filter day=3", "0 rows:")
}

func TestJoinOnExpressionWithFilterAndColumns(t *testing.T) {
	s := newSalesSession(t)
	for _, strategy := range []string{"plain", "salt", "split-hot-keys", "split-nulls"} {
		s.mustRunCommand("join", "sales.csv", "contacts.csv", "--on", "upper(trim(email))=address", "--type", "full", "--strategy", strategy,
			"--left-filter", "status IN ('paid')", "--left-columns", "id", "--out", "out.parquet", "--overwrite", "--save-plan", strategy+".json")
		const expected = "1| Straße |STRASSE|Ada; 2|STRASSE|STRASSE|Ada; 4|b|B|Bo; 5|NULL|NULL|NULL; NULL|NULL|C|Cy"
		if actual := s.querySQL("SELECT coalesce(COLUMNS(*), 'NULL') FROM '$/out.parquet' ORDER BY ALL"); actual != expected {
			t.Errorf("%s:\n  actual %s\nexpected %s", strategy, actual, expected)
		}
	}
	s.assertJoin("sales.csv contacts.csv --plan salt.json --left-columns id --right-columns name --left-filter id=3 --right-filter name='Ada'", "3|strasse|Ada|STRASSE")
}

func TestJoinEvaluatesTypedColumns(t *testing.T) {
	s := newSession(t)
	s.writeParquet("events.parquet", `SELECT * FROM (VALUES
		(TIMESTAMPTZ '2026-01-01 23:30:00+00', 1.50::DECIMAL(5,2), 0.1::FLOAT, true), (TIMESTAMPTZ '2026-01-01 10:00:00+00', 2.50, 0.1, true),
		(NULL, 3.00, 0.1, true), (TIMESTAMPTZ '2026-01-02 10:00:00+00', 0.50, 0.1, true)) AS t(moment, amount, ratio, flag)`)
	s.writeParquet("days.parquet", "SELECT DATE '2026-01-02' AS day")
	s.mustRunCommand("join", "events.parquet", "days.parquet", "--on", "to_date(moment)=day", "--left-source-time-zone", "Europe/Oslo",
		"--left-filter", "amount > 1 AND flag AND ratio = 0.1F", "--out", "out.parquet")
	if actual := s.querySQL("SELECT amount::VARCHAR FROM '$/out.parquet'"); actual != "1.50" {
		t.Errorf("the amounts are %s", actual)
	}
}

func TestAdviceCodeHasFilterAndColumns(t *testing.T) {
	s := newSalesSession(t)
	s.mustRunCommand("profile", "sales.csv", "--key", "lower(email)", "--filter", "status = 'paid'")
	advice := new(pb.Advice)
	s.mustRunJSONCommand(advice, "advise", "sales", "contacts.csv", "--on", "lower(email)=lower(address)", "--left-filter", "id > 1", "--left-columns", "id")
	if advice.Inputs[0].Rows != 3 || !strings.Contains(advice.SparkSql, "(SELECT `id`, `email` FROM `sales` WHERE `status` = 'paid' AND `id` > 1) AS l") {
		t.Errorf("%d rows, with the code\n%s", advice.Inputs[0].Rows, advice.SparkSql)
	}
}
