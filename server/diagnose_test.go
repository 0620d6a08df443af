package server_test

import (
	"bytes"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/testutil"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server"
	"github.com/unskew/unskew/server/auth"
	"github.com/unskew/unskew/spark/eventlog/logtest"
)

// buildSkewedLog writes the tables of logtest.JoinPlan to directory, and returns the log of their join.
func buildSkewedLog(t *testing.T, directory string) string {
	writeFile(t, directory, "orders.csv", buildCSV("private-key", 9000, "b", 10))
	writeFile(t, directory, "customers.csv", buildCSV("private-key", 1, "b", 1))
	return logtest.New().StartQuery(logtest.JoinPlan("file:"+directory)).RunStage(1, logtest.NewSkewedTasks(8)...).End().String()
}

func TestDiagnoseOverREST(t *testing.T) {
	r := startServer(t, server.Config{})
	log := buildSkewedLog(t, r.config.DataRoots[0])
	r.writeDataFile("logs/app-1", log)
	r.writeDataFile("logs/app-12", logtest.New().String())
	r.assertHTTP(http.StatusOK, "private-key", "POST", "/v1/applications:diagnose", `{"log": "logs", "applicationId": "app-1"}`)
	r.assertHTTP(http.StatusOK, "private-key", "POST", "/v1/applications:upload", log)
	r.assertHTTP(http.StatusOK, "nothing to fix", "POST", "/v1/applications:upload?minDuration=100s", log)
	r.assertHTTP(http.StatusOK, "noProfile forbids", "POST", "/v1/applications:upload?noProfile=true", log)
	r.assertHTTP(http.StatusBadRequest, "not a Spark event log", "POST", "/v1/applications:upload", "k\n1\n")

	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	middle := strings.Index(log, `{"Event":"SparkListenerTaskEnd"`)
	testutil.Must(io.WriteString(testutil.Must(form.CreateFormFile("log", "events_2_app-1")), log[middle:]))
	testutil.Must(io.WriteString(testutil.Must(form.CreateFormFile("log", "events_1_app-1")), log[:middle]))
	testutil.RequireNoError(t, form.Close())
	r.assertHTTP(http.StatusOK, "private-key", "POST", "/v1/applications:upload", body.String(), "Content-Type", form.FormDataContentType())

	r.assertRegistryEmpty()
	if strings.Contains(r.log.String(), "private-key") {
		t.Errorf("the server's log has a key: %s", r.log)
	}
}

func TestDiagnoseConfinesPathsInLog(t *testing.T) {
	outside, root := t.TempDir(), t.TempDir()
	log := buildSkewedLog(t, outside)
	r := startServer(t, server.Config{DataRoots: []string{root}, Tokens: []auth.Token{
		{Name: "admin", Secret: "admin-secret-0123456789"}, {Name: "team", Secret: "team-secret-0123456789", Prefix: "team_", ReadOnly: true},
	}})
	assertError(t, dropValue(r.DiagnoseApplication(t.Context(), &pb.DiagnoseApplicationRequest{Log: writeFile(t, outside, "app-1", log)})), "DENIED", "outside")

	isKeyReturned := func(secret string, options *pb.DiagnoseApplicationRequest) bool {
		diagnosis, err := r.dialWithToken(secret).DiagnoseStream(t.Context(), options, func(w io.Writer) error { return dropValue(io.WriteString(w, log)) })
		testutil.RequireNoError(t, err)
		return strings.Contains(diagnosis.Findings[0].String(), "private-key")
	}
	admin, team := r.config.Tokens[0].Secret, r.config.Tokens[1].Secret
	if isKeyReturned(admin, nil) || isKeyReturned(admin, &pb.DiagnoseApplicationRequest{MapPath: []string{outside + "=" + root + "/../001"}}) {
		t.Error("a table outside the data root was read")
	}
	buildSkewedLog(t, root)
	mapped := &pb.DiagnoseApplicationRequest{MapPath: []string{outside + "=" + root}}
	if !isKeyReturned(admin, mapped) || isKeyReturned(team, mapped) {
		t.Error("the data root was not read for exactly the token that has it")
	}
	r.uploadCSV("orders", buildCSV("private-key", 9000))
	if !isKeyReturned(admin, nil) || isKeyReturned(team, nil) {
		t.Error("the stored profile was not used for exactly the token that can access its table")
	}
}
