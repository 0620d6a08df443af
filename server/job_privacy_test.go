package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/unskew/unskew/internal/testutil"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server"
	"github.com/unskew/unskew/server/auth"
)

// runSelfJoin runs a salted self-join of name, a table name or location, on column k. It
// waits for the job to succeed, and returns the job ID.
func (r *testServer) runSelfJoin(name string) string {
	r.t.Helper()
	request := new(pb.RunJoinRequest)
	testutil.RequireNoError(r.t, protojson.Unmarshal(fmt.Appendf(nil, `{"join": {"left": {"table": %[1]q}, "right": {"table": %[1]q},
		"on": ["k"], "strategy": "salt"}, "out": "out.csv", "overwrite": true}`, name), request))
	job := testutil.Must(r.RunJoin(r.t.Context(), request))
	testutil.RequireNoError(r.t, r.Wait(r.t.Context(), job, nil, nil))
	return job.Id
}

func TestTablePrefixDoesNotMatchPath(t *testing.T) {
	s := startServer(t, server.Config{Tokens: []auth.Token{{Name: "admin", Secret: "s3cret-admin"}, {Name: "sales", Secret: "s3cret-sales", Prefix: "sales"}}})
	s.writeDataFile("sales_private/a.csv", buildCSV("CEO", 5))
	stored := newSourceRequest(s.writeDataFile("shared.csv", buildCSV("a", 5)))
	stored.Table = "sales_orders"
	testutil.Must(s.Profile(t.Context(), stored))
	hidden, visible := s.runSelfJoin("sales_private/a.csv"), s.runSelfJoin("sales_orders")

	sales := s.dialWithToken("s3cret-sales")
	assertError(t, dropValue(sales.GetJob(t.Context(), &pb.GetJobRequest{Id: hidden})), "NOT_FOUND", "")
	listing := protojson.Format(testutil.Must(sales.ListJobs(t.Context(), new(pb.ListJobsRequest))))
	if strings.Contains(listing, hidden) || !strings.Contains(listing, visible) {
		t.Errorf("expected job %s and not %s in %s", visible, hidden, listing)
	}
}

func TestDeleteErasesJobsThatReadTableSource(t *testing.T) {
	s := startServer(t, server.Config{})
	testutil.Must(s.Profile(t.Context(), newSourceRequest(s.writeDataFile("payroll.csv", buildCSV("CEO", 5)))))
	s.writeDataFile("other.csv", buildCSV("a", 5))
	byPath, byGlob, unrelated := s.runSelfJoin("payroll.csv"), s.runSelfJoin("pay*.csv"), s.runSelfJoin("other.csv")
	s.assertHTTP(http.StatusOK, "CEO", "GET", "/v1/jobs/"+byPath, "")

	s.assertHTTP(http.StatusOK, "CompactStore", "DELETE", "/v1/tables/payroll", "")
	for id, status := range map[string]int{byPath: http.StatusNotFound, byGlob: http.StatusNotFound, unrelated: http.StatusOK} {
		s.assertHTTP(status, "", "GET", "/v1/jobs/"+id, "")
	}
	testutil.Must(s.CompactStore(t.Context(), new(pb.CompactStoreRequest)))
	if strings.Contains(payrollFixture{testServer: s}.readRegistryFile(), "CEO") {
		t.Error("the registry still contains the deleted table's key")
	}
}
