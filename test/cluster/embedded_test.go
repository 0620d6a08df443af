//go:build integration

package cluster_test

import (
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/unskew/unskew/test/command"
)

// The session time zone is America/New_York, so an incorrect conversion between TIMESTAMP and
// TIMESTAMP_NTZ changes the formatted output.
func TestDuckDBOutputPreservesSparkTypes(t *testing.T) {
	s := newSession(t)
	in := t.TempDir()
	out := filepath.Join(t.TempDir(), "out.parquet")
	table := s.writeParquet(in, `SELECT at, local, array(at, NULL) AS list,
			IF(at IS NULL, NULL, named_struct('local', local, 'deep', array(map(at, local)))) AS mixed,
			1Y AS tiny, 1.5F AS single, 1.50BD AS price, DATE'2024-02-29' AS day, X'00FF' AS bytes, parse_json('{"a":1}') AS loose
		FROM VALUES (TIMESTAMP'9999-12-30 12:00:00.000001', TIMESTAMP_NTZ'2024-01-01 12:00:00'), (NULL, NULL) AS t(at, local)`)
	command.RunCommand(t, new(any), "join", in, in, "--on", "day", "--type", "semi", "--out", out)
	for _, query := range []string{"DESCRIBE SELECT * FROM %s", "SELECT to_json(struct(*)) FROM %s ORDER BY 1"} {
		if diff := cmp.Diff(s.runSQL(query, table), s.runSQL(query, "parquet.`"+out+"`")); diff != "" {
			t.Error(diff)
		}
	}
}
