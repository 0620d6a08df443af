package server_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc/metadata"

	"github.com/unskew/unskew/internal/testutil"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server"
	"github.com/unskew/unskew/server/api"
)

func TestErrorsSpellOptionsForEachInterface(t *testing.T) {
	s := startServer(t, server.Config{})
	request := newSourceRequest(s.writeDataFile("orders.csv", buildCSV("--key-type", 2)))
	request.KeyType = pb.KeyType_KEY_TYPE_INT
	job := testutil.Must(s.ProfileSource(t.Context(), request))
	assertError(t, s.Wait(t.Context(), job, nil, nil), "INVALID", "is not an integer")

	for callerInterface, spellings := range map[api.Interface]struct{ keyType, minShare string }{
		api.CommandLine: {"--key-type string", "--min-share"},
		api.Python:      {`key_type="string"`, "min_share"},
		api.API:         {`keyType="KEY_TYPE_STRING"`, "minShare"},
	} {
		ctx := metadata.AppendToOutgoingContext(t.Context(), api.InterfaceHeader, string(callerInterface))
		// Option names in a stored error are formatted for the requesting Interface. The quoted key
		// value is user data, and must be unchanged.
		stored := testutil.Must(s.GetJob(ctx, &pb.GetJobRequest{Id: job.Id})).Error
		if !strings.Contains(stored.Message, `"--key-type"`) || !strings.Contains(stored.Message, " "+spellings.keyType) || strings.Join(stored.Options, ",") != "key_type" {
			t.Errorf("%q: the job's error is %v", callerInterface, stored)
		}
		assertError(t, dropValue(s.GetHotKeys(ctx, &pb.GetHotKeysRequest{Table: "t", MinShare: 2})), "INVALID", "= "+spellings.minShare+" is")
	}
	s.assertHTTP(400, `"options":"min_share"`, "GET", "/v1/tables/t/hot-keys?minShare=2", "")
}

// Each reply in this test contains a note or a finding with an option reference, which must
// be expanded in the api.CommandLine syntax.
func TestRepliesSpellOptionsInNotesAndFindings(t *testing.T) {
	s := startServer(t, server.Config{})
	s.writeDataFile("orders/0.csv", buildCSV(`""`, 2))
	s.writeDataFile("orders/archive/0.csv", buildCSV("a", 2))
	ctx := metadata.AppendToOutgoingContext(t.Context(), api.InterfaceHeader, string(api.CommandLine))
	profiled := testutil.Must(s.Profile(ctx, newSourceRequest("orders")))
	watch := testutil.Must(s.WatchHotKeys(ctx, &pb.WatchHotKeysRequest{Table: "orders"}))
	input := &pb.Input{Table: "orders"}
	for name, test := range map[string]struct {
		reply    any
		expected string
	}{
		"job result's note":    {profiled.Notes, "--recursive"},
		"job result's finding": {profiled.Profiles[0].Findings, "--null"},
		"GetHotKeys":           {testutil.Must(s.GetHotKeys(ctx, &pb.GetHotKeysRequest{Table: "orders"})), "--null"},
		"WatchHotKeys":         {testutil.Must(watch.Recv()), "--null"},
		"GetProfile":           {testutil.Must(s.GetProfile(ctx, &pb.GetProfileRequest{Table: "orders"})), "--null"},
		"DiffRevisions":        {testutil.Must(s.DiffRevisions(ctx, &pb.DiffRevisionsRequest{Table: "orders", From: 1})), "--null"},
		"AdviseJoin":           {testutil.Must(s.AdviseJoin(ctx, &pb.AdviseJoinRequest{Left: input, Right: input, On: []string{"k"}})), "--recursive"},
	} {
		if text := fmt.Sprint(test.reply); !strings.Contains(text, test.expected) {
			t.Errorf("%s: expected %s in %s", name, test.expected, text)
		}
	}
}

// Error messages include a path unquoted, so a path can contain U+FDD0 and U+FDD1, the
// delimiters of an option reference.
func TestPathThatImitatesReferenceIsDeniedWithoutPanic(t *testing.T) {
	s := startServer(t, server.Config{})
	for _, name := range []string{"a_", "_", "a__b", "unknown_name", "stable=", "key_type=\x00"} {
		input := &pb.Input{Table: "/outside/\uFDD0" + name + "\uFDD1"}
		assertError(t, dropValue(s.AdviseJoin(t.Context(), &pb.AdviseJoinRequest{Left: input, Right: input, On: []string{"k"}})), "DENIED", "/outside/")
	}
}
