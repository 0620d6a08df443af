package main

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

func TestCommandsMatchGoldenTranscript(t *testing.T) {
	s := newSession(t)
	s.writeFile("orders.csv", buildOrdersCSV("acme"))
	s.writeFile("next/orders.csv", buildOrdersCSV("globex"))
	var transcript strings.Builder
	for _, line := range []string{
		"tables",
		"profile orders.csv --dry-run",
		"profile orders.csv --key customer --key customer,country --top 3",
		"profile next/orders.csv --key customer",
		"profile next/orders.csv --key customer --name orders --min-share 5%",
		"hot orders",
		"hot orders --key customer --revision 1 --min-share 0.1 --json",
		"tables",
		"history orders --key customer",
		"diff orders --key customer",
		"export orders --key customer,country",
		"profile orders.csv --key country --name daily --part 2026-03-01",
		"profile orders.csv --key country --name daily --part 2026-03-02",
		"profile next/orders.csv --key country --name daily --part 2026-03-02 --null US",
		"parts daily",
		"hot daily --last 1 --top 1",
		"parts daily --drop 2026-03-02",
		"schedule set nightly orders.csv --key country --name daily --every 6h",
		"schedule pause nightly",
		"delete daily",
		"schedule run nightly",
		"schedule delete nightly",
		"jobs",
	} {
		stdout, stderr, code := s.runCommand(strings.Fields(line)...)
		fmt.Fprintf(&transcript, "$ unskew %s\n%s%s", line, stderr, stdout)
		if code != 0 {
			fmt.Fprintf(&transcript, "[exit %d]\n", code)
		}
		transcript.WriteString("\n")
	}
	text := strings.ReplaceAll(transcript.String(), s.directory, "~")
	text = regexp.MustCompile(`\d{4}-\d\d-\d\d[ T]\d\d:\d\d:[\d.]+Z?`).ReplaceAllString(text, "YYYY-MM-DD hh:mm:ss")
	// Remove the findings (the "* " lines and the JSON field "findings") from the transcript,
	// because other tests cover them.
	text = regexp.MustCompile(`\n(\* .*\n(  .*\n)*)+|(?s:,\n  "findings": .*?\])`).ReplaceAllString(text, "")
	assertMatchesGoldenFile(t, "transcript.txt", regexp.MustCompile(`"age": "\d+s"`).ReplaceAllString(text, `"age": "0s"`))
}

func TestProfileMatchesPublicDataCounts(t *testing.T) {
	s := newSession(t)
	for _, c := range []struct {
		file, key             string
		rows, nulls, distinct int64
		largest               string
	}{
		{"nycflights13/flights.parquet", "tailnum", 336776, 2512, 4043, "N725MQ 575"},
		{"nycflights13/flights.parquet", "carrier", 336776, 0, 16, "UA 58665"},
		{"nycflights13/weather.csv", "origin,year,month,day,hour", 26115, 0, 26112, ""},
		{"ourairports/navaids.csv", "iso_country", 11008, 0, 231, "US 2804"},
		{"ourairports/navaids.csv", "associated_airport", 11008, 3634, 4562, "CYYZ 10"},
	} {
		reply := new(pb.ProfileResponse)
		s.mustRunJSONCommand(reply, "profile", getPublicDataPath(t, c.file), "--key", c.key, "--min-share", "0.0001")
		p := reply.Profiles[0]
		var largest string
		if len(p.HotKeys) > 0 {
			largest = fmt.Sprint(p.HotKeys[0].Key[0], " ", p.HotKeys[0].Rows)
		}
		relativeError := math.Abs(float64(p.DistinctKeys-c.distinct)) / float64(c.distinct)
		if p.Rows != c.rows || p.NullRows != c.nulls || largest != c.largest || relativeError > 0.015 || relativeError > 0 && c.largest != "" {
			t.Errorf("%s, %s: actual %.300v", c.file, c.key, p)
		}
	}
}

func TestProfileAppliesReadFlags(t *testing.T) {
	s := newSession(t)
	s.writeFile("t/day=1/a.csv", "k,n\n7,1\n07,1\n")
	s.writeFile("t/day=2/a.csv", "k,n\n8,1\n8,1\n")
	for _, c := range []struct{ stdin, args, expected string }{
		{"k,n\na,1\na,2\n", "- --key k", "a 2"},
		{`{"k": 9007199254740993}` + "\n" + `{"k": 9007199254740993}`, "- --key k --format jsonl", "9007199254740993 2"},
		{"a;1\na;2\n", "- --key c1 --header=false --delimiter ;", "a 2"},
		{"k,n\nNA,1\nNA,1\nNA,1\nb,1\nb,1\n", "- --key k --null NA", "b 2"},
		{"k,n\ncaf\xe9,1\ncaf\xe9,1\n", "- --key k --encoding latin1", "café 2"},
		{"\"a,b\",n\nx,1\nx,1\n", `- --key "a,b"`, "x 2"},
		{"", "t --key k --where day=1 --key-type int", "7 2"},
		{"", "t --key k --part-by day", "8 2"},
	} {
		reply := new(pb.ProfileResponse)
		s.stdin = c.stdin
		s.mustRunJSONCommand(reply, strings.Fields("profile --name t"+fmt.Sprint(len(c.args), " ")+c.args)...)
		if hot := reply.Profiles[0].HotKeys; len(hot) != 1 || fmt.Sprint(hot[0].Key[0], " ", hot[0].Rows) != c.expected {
			t.Errorf("%s: actual %v", c.args, hot)
		}
	}
}

func TestEnvironmentVariablesSetFlags(t *testing.T) {
	s := newSession(t)
	s.writeFile("orders.csv", buildOrdersCSV("acme"))
	s.env = map[string]string{"UNSKEW_DB": "other.db", "UNSKEW_KEY": "country", "UNSKEW_MIN_SHARE": "0.5", "UNSKEW_JSON": "true"}
	if out := s.mustRunCommand("profile", "orders.csv", "--min-share", "0.1"); !strings.Contains(out, `"minShare": 0.1`) || !strings.Contains(out, `"JP"`) {
		t.Errorf("unexpected output: %s", out)
	}
	s.env["UNSKEW_SERVER"] = "not an address"
	s.mustRunCommand("hot", "orders", "--db", "other.db")
	s.assertCommandFails(2, "not an address", "hot", "orders")
	s.env["UNSKEW_LAST"] = "many"
	s.assertCommandFails(2, "UNSKEW_LAST", "hot", "orders")
}

func TestErrorsSetExitCodeAndMessage(t *testing.T) {
	s := newSession(t)
	s.writeFile("orders.csv", buildOrdersCSV("acme"))
	s.writeFile("empty.csv", "")
	s.writeFile("cut.parquet", "PAR1\x15\x00\x15\x10 and no more")
	s.assertCommandFails(2, "the columns are customer, country", "profile", "orders.csv", "--key", "id")
	s.assertCommandFails(2, "empty", "profile", "empty.csv", "--key", "id")
	s.assertCommandFails(2, "cut.parquet", "profile", "cut.parquet", "--key", "id")
	s.assertCommandFails(3, "nowhere.csv", "profile", "nowhere.csv")
	s.assertCommandFails(2, "--min-share", "profile", "orders.csv", "--min-share", "0.00001")
	s.assertCommandFails(2, "--min-share", "profile", "orders.csv", "--min-share", "0")
	s.assertCommandFails(2, "--min-share", "profile", "orders.csv", "--min-share", "NaN")
	s.assertCommandFails(2, "SOURCE is missing", "profile")
	s.assertCommandFails(2, "--name", "profile", "-")
	s.assertCommandFails(2, "unknown flag", "hot", "orders", "--kye")
	s.assertCommandFails(2, "unknown command", "store", "chek")
	s.assertCommandFails(2, "--time-zone", "schedule", "set", "s", "orders.csv", "--key", "country", "--cron", "TZ=UTC")
	s.assertCommandFails(3, `no table "orders"`, "hot", "orders")
	if out := s.mustRunCommand("tables", "--json"); !strings.Contains(out, `"profiles": []`) {
		t.Errorf("stored: %s", out)
	}

	s.mustRunCommand("profile", "orders.csv", "--key", "country")
	s.assertCommandFails(8, "stale", "hot", "orders", "--max-age", "1ns")
	s.assertCommandFails(1, "not a store", "hot", "orders", "--db", "orders.csv")
}

func TestProfilePrintsFindingsAndNotes(t *testing.T) {
	s := newSession(t)
	s.writeFile("t.csv", "Sales by customer\n\nk,n\nacme,1\nacme,1\nACME,1\nACME,1\n")
	stdout, stderr, _ := s.runCommand("profile", "t.csv", "--key", "k")
	if !regexp.MustCompile(`\n\* .*ACME`).MatchString(stdout) || !strings.HasPrefix(stderr, "note: ") {
		t.Errorf("unexpected output: %s%s", stderr, stdout)
	}
}

func TestBackupAndRestore(t *testing.T) {
	s := newSession(t)
	s.writeFile("orders.csv", buildOrdersCSV("acme"))
	s.mustRunCommand("profile", "orders.csv", "--key", "customer")
	s.mustRunCommand("store", "backup", "copy.db")
	s.assertCommandFails(4, "--replace", "store", "backup", "copy.db")
	s.assertCommandFails(4, "--replace", "store", "restore", "copy.db")
	s.assertCommandFails(2, "nothing was changed", "store", "restore", "orders.csv", "--replace")
	s.mustRunCommand("delete", "orders")
	s.mustRunCommand("store", "compact")
	s.mustRunCommand("store", "restore", "copy.db")
	if out := s.mustRunCommand("store", "check") + s.mustRunCommand("hot", "orders"); !strings.Contains(out, "No corruption") || !strings.Contains(out, "acme") {
		t.Errorf("unexpected output: %s", out)
	}
}
