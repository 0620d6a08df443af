package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/unskew/unskew/internal/duckdb"
	"github.com/unskew/unskew/internal/testutil"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// session runs unskew commands in the test process. directory is a temporary directory that
// is both the working directory and HOME.
type session struct {
	t         *testing.T
	directory string
	env       map[string]string
	stdin     string
}

func newSession(t *testing.T) *session {
	directory := t.TempDir()
	t.Chdir(directory)
	return &session{t: t, directory: directory, env: map[string]string{"HOME": directory}}
}

func (s *session) runCommand(args ...string) (stdout, stderr string, code int) {
	var output, errorOutput strings.Builder
	code = runCommandLine(s.t.Context(), args, &app{
		stdin: strings.NewReader(s.stdin), stdout: &output, stderr: &errorOutput, getenv: func(name string) string { return s.env[name] },
	})
	return output.String(), errorOutput.String(), code
}

// mustRunCommand runs the command line args, and returns its standard output. It fails the test on a
// non-zero exit code.
func (s *session) mustRunCommand(args ...string) string {
	s.t.Helper()
	stdout, stderr, code := s.runCommand(args...)
	if code != 0 {
		s.t.Fatalf("%q exited with %d: %s", args, code, stderr)
	}
	return stdout
}

// mustRunJSONCommand runs the command line args with --json, and unmarshals the output into reply.
func (s *session) mustRunJSONCommand(reply proto.Message, args ...string) {
	s.t.Helper()
	if err := protojson.Unmarshal([]byte(s.mustRunCommand(append(args, "--json")...)), reply); err != nil {
		s.t.Fatal(err)
	}
}

// assertCommandFails checks that the command line args exits with expectedCode, writes nothing to
// standard output, and prints exactly one error, which contains expected.
func (s *session) assertCommandFails(expectedCode int, expected string, args ...string) {
	s.t.Helper()
	stdout, stderr, code := s.runCommand(args...)
	if code != expectedCode || stdout != "" || !strings.Contains(stderr, expected) || strings.Count(stderr, "unskew: ") != 1 || strings.Contains(stderr, "rpc error") {
		s.t.Errorf("%q exited with %d and printed %q, %q; expected %d and %q", args, code, stdout, stderr, expectedCode, expected)
	}
}

func (s *session) writeFile(name, content string) {
	testutil.Must(0, os.MkdirAll(filepath.Dir(name), 0o700))
	testutil.Must(0, os.WriteFile(name, []byte(content), 0o600))
}

var update = flag.Bool("update", false, "rewrite the golden files")

// testdata is the absolute path of the testdata directory. It is resolved at initialization,
// because tests change the working directory.
var testdata = testutil.Must(filepath.Abs("testdata"))

func assertMatchesGoldenFile(t *testing.T, name, actual string) {
	t.Helper()
	path := filepath.Join(testdata, name)
	if *update {
		testutil.Must(0, os.WriteFile(path, []byte(actual), 0o644))
	}
	if expected := string(testutil.Must(os.ReadFile(path))); actual != expected {
		t.Errorf("the output differs from testdata/%s; if it is right, run with -update:\n%s", name, actual)
	}
}

// getPublicDataPath returns the path of name under the directory $UNSKEW_TESTDATA. It skips
// the test if that environment variable is unset.
func getPublicDataPath(t *testing.T, name string) string {
	directory := os.Getenv("UNSKEW_TESTDATA")
	if directory == "" {
		t.Skip("UNSKEW_TESTDATA is not set")
	}
	return filepath.Join(directory, name)
}

func splitArgs(line string) []string { return strings.Fields(line) }

// newOrdersSession returns a session with customers.csv and orders.csv. Of the 1,000 orders,
// 600 belong to customer C1 and 100 have a NULL customer.
func newOrdersSession(t *testing.T) *session {
	s := newSession(t)
	orders, customers := "id,customer\n", "customer,name\n"
	for i := range 1000 {
		switch {
		case i < 600:
			orders += fmt.Sprintf("%d,C1\n", i)
		case i < 700:
			orders += fmt.Sprintf("%d,\n", i)
		default:
			orders += fmt.Sprintf("%d,C%d\n", i, 2+i%100)
		}
	}
	for i := range 100 {
		customers += fmt.Sprintf("C%d,name %d\n", i, i)
	}
	s.writeFile("orders.csv", orders)
	s.writeFile("customers.csv", customers)
	return s
}

// buildOrdersCSV returns a CSV table of 1,000 rows, in 700 of which the customer column equals
// hot. The other values include wide characters, an escape sequence and an empty string.
func buildOrdersCSV(hot string) string {
	return "customer,country\n" + strings.Repeat(hot+",US\n", 700) + strings.Repeat("東京,JP\n", 150) + strings.Repeat("\"\",US\n", 60) +
		strings.Repeat("\x1b[2Jx,NO\n", 40) + strings.Repeat("NULL,NO\n", 30) + strings.Repeat(",SE\n", 20)
}

// newCaseSession returns a session whose working directory is a copy of testdata/cases/name.
func newCaseSession(t *testing.T, name string) *session {
	s := newSession(t)
	testutil.Must(0, os.CopyFS(s.directory, os.DirFS(filepath.Join(testdata, "cases", name))))
	return s
}

// querySQL runs statements on DuckDB, replacing $ with the working directory. It returns the
// rows of the last statement, separated by "; ", with "|" between the values.
func (s *session) querySQL(statements string) string {
	s.t.Helper()
	db := testutil.Must(duckdb.Open(s.t.Context(), duckdb.Config{AllowedDirectories: []string{s.directory}}))
	defer db.Close()
	rows, err := db.Query(strings.ReplaceAll(statements, "$", s.directory))
	if err != nil {
		s.t.Fatal(err)
	}
	var lines []string
	for rows.Next() {
		values := make([]any, len(testutil.Must(rows.Columns())))
		for i := range values {
			values[i] = &values[i]
		}
		testutil.Must(0, rows.Scan(values...))
		texts := make([]string, len(values))
		for i, value := range values {
			texts[i] = fmt.Sprint(value)
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	testutil.Must(0, rows.Err())
	return strings.Join(lines, "; ")
}

// writeParquet runs query on DuckDB, and writes the result to a Parquet file at path.
func (s *session) writeParquet(path, query string) {
	s.t.Helper()
	testutil.Must(0, os.MkdirAll(filepath.Dir(path), 0o700))
	s.querySQL(fmt.Sprintf("COPY (%s) TO '$/%s' (FORMAT parquet)", query, path))
}

// assertProfile runs `profile arguments`, and compares the row count and the hot keys
// with expected, which has the form "5 rows: a=3 b=2".
func (s *session) assertProfile(arguments, expected string) *pb.ProfileResponse {
	s.t.Helper()
	reply := new(pb.ProfileResponse)
	s.mustRunJSONCommand(reply, splitArgs("profile "+arguments)...)
	actual := fmt.Sprintf("%d rows:", reply.Profiles[0].Rows)
	for _, hot := range reply.Profiles[0].HotKeys {
		actual += fmt.Sprintf(" %s=%d", strings.Join(hot.Key, "|"), hot.Rows)
	}
	if actual != expected {
		s.t.Errorf("profile %s: actual %q, expected %q", arguments, actual, expected)
	}
	return reply
}

// assertJoin runs `join arguments`, and compares the sorted output rows with expected. Rows
// are separated by "; " and values by "|", with each value cast to text.
func (s *session) assertJoin(arguments, expected string) {
	s.t.Helper()
	s.mustRunCommand(splitArgs("join --out out.parquet --overwrite " + arguments)...)
	if actual := s.querySQL("SELECT coalesce(COLUMNS(*)::VARCHAR, 'NULL') FROM '$/out.parquet' ORDER BY ALL"); actual != expected {
		s.t.Errorf("join %s:\n  actual %s\nexpected %s", arguments, actual, expected)
	}
}

// assertOutputSchema compares the column names and types of out.parquet, the output of
// assertJoin, with expected.
func (s *session) assertOutputSchema(expected string) {
	s.t.Helper()
	if actual := s.querySQL("SELECT column_name || ' ' || column_type FROM (DESCRIBE FROM '$/out.parquet')"); actual != expected {
		s.t.Errorf("the output's schema:\n  actual %s\nexpected %s", actual, expected)
	}
}

func assertContainsText(t *testing.T, text any, expected string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(text), expected) {
		t.Errorf("%q is not in %v", expected, text)
	}
}
