package server_test

import (
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/testutil"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server"
)

const countColumns = "hot_rows,hot_min_rows,hot_max_rows,hot_share,hot_revision\n"

// assertExport asserts that the export of table "t" with the URL parameters in query equals
// expected. For format=json, it removes all whitespace before comparing.
func (r *testServer) assertExport(query, expected string) {
	r.t.Helper()
	actual := r.assertHTTP(200, "", "GET", "/v1/tables/t/hot-keys:export?"+query, "")
	if strings.Contains(query, "format=json") {
		actual = strings.Join(strings.Fields(actual), "")
	}
	if actual != expected {
		r.t.Errorf("the export with %q is %q, expected %q", query, actual, expected)
	}
}

func TestExportIncludesNullKey(t *testing.T) {
	s := startServer(t, server.Config{Retention: server.Retention{Sketches: 1}})
	s.uploadCSV("t", buildCSV("a", 5, "", 3, `""`, 2))
	withoutNull := `"k",` + countColumns + "\"a\",5,5,5,0.5,1\n"
	withNull := withoutNull + ",3,3,3,0.3,1\n"
	const emptyString = "\"\",2,2,2,0.2,1\n"
	s.assertExport("", withoutNull+emptyString)
	s.assertExport("includeNulls=true", withNull+emptyString)
	s.assertExport("includeNulls=true&minShare=0.3&format=raw-csv", withNull)
	s.assertExport("includeNulls=true&minShare=0.31", withoutNull)

	s.uploadCSV("t", buildCSV("a", 1, "", 3))
	s.assertExport("includeNulls=true&format=json", `[{"table":"t","key":{"k":null},"rows":3,"minRows":3,"maxRows":3,"share":0.75,"revision":2}]`)
	s.assertExport("includeNulls=true&revision=1", withNull+emptyString) // Retention.Sketches is 1, so revision 1 no longer has sketches
}

func TestExportIncludesCompositeNullKeys(t *testing.T) {
	s := startServer(t, server.Config{Retention: server.Retention{Sketches: 1}})
	uploadPart := func(part, rows string) {
		header := &pb.StreamHeader{Table: "t", Part: part, Keys: []*pb.Key{{Columns: []string{"k", "j"}}}}
		testutil.Must(s.Upload(t.Context(), header, strings.NewReader("k,j\n"+rows)))
	}
	uploadPart("1", strings.Repeat("=a,\n", 8)+strings.Repeat("a,b\n", 6)+strings.Repeat(",\n", 3)+strings.Repeat(",b\n", 2)+"c,\n")
	const header = `"k","j",` + countColumns
	s.assertExport("", header+"\"a\",\"b\",6,6,6,0.3,1\n")
	s.assertExport("includeNulls=true", header+`"'=a",,8,8,8,0.4,1
"a","b",6,6,6,0.3,1
,,3,3,3,0.15,1
,"b",2,2,2,0.1,1
`)
	s.assertExport("includeNulls=true&minShare=0.4&format=raw-csv", header+"\"=a\",,8,8,8,0.4,1\n")

	uploadPart("2", "\xff,\n\xff,\nx,y\nx,z\n")
	s.assertExport("includeNulls=true&last=1&format=raw-csv", header+"\"\xff\",,2,2,2,0.5,2\n")
	s.assertExport("includeNulls=true&last=1&format=json",
		`[{"table":"t","key":{"j":null,"k":"\\xff"},"rawKey":["/w==",null],"rows":2,"minRows":2,"maxRows":2,"share":0.5,"revision":2}]`)
	s.assertHTTP(404, "sketches", "GET", "/v1/tables/t/hot-keys:export?includeNulls=true&revision=1", "")
}
