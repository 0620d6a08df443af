package server_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	unskew "github.com/unskew/unskew/clients/go"
	"github.com/unskew/unskew/internal/testutil"
	spec "github.com/unskew/unskew/proto"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server"
	"github.com/unskew/unskew/server/auth"
)

// payrollFixture is a server with a table, a schedule and a file named "payroll", whose hot
// key is "CEO". The token "team" is not authorized to access these resources.
type payrollFixture struct {
	*testServer
	job string
}

func startPayrollFixture(t *testing.T) payrollFixture {
	root := t.TempDir()
	writeFile(t, root, "team/orders.csv", buildCSV("a", 2))
	s := startServer(t, server.Config{DataRoots: []string{root}, Tokens: []auth.Token{
		{Name: "admin", Secret: "s3cret-admin"},
		{Name: "reader", Secret: "s3cret-reader", ReadOnly: true},
		{Name: "team", Secret: "s3cret-team", Prefix: "team.", DataRoots: []string{filepath.Join(root, "team")}},
		{Name: "fileless", Secret: "s3cret-fileless", Prefix: "team."},
	}})
	req := newSourceRequest(s.writeDataFile("payroll.csv", buildCSV("CEO", 5)))
	testutil.Must(s.PutSchedule(t.Context(), &pb.PutScheduleRequest{Schedule: &pb.Schedule{Name: "payroll", Cron: "@yearly", Paused: true, Profile: req}}))
	testutil.Must(s.Profile(t.Context(), req))
	job := testutil.Must(s.ProfileSource(t.Context(), req))
	testutil.RequireNoError(t, s.Wait(t.Context(), job, nil, nil))
	return payrollFixture{s, job.Id}
}

// listMethods returns every RPC that the server's reflection service lists, except health
// checks.
func (s payrollFixture) listMethods() (methods []protoreflect.MethodDescriptor) {
	stream := testutil.Must(grpc_reflection_v1.NewServerReflectionClient(s.Conn()).ServerReflectionInfo(s.t.Context()))
	testutil.RequireNoError(s.t, stream.Send(&grpc_reflection_v1.ServerReflectionRequest{MessageRequest: &grpc_reflection_v1.ServerReflectionRequest_ListServices{}}))
	for _, service := range testutil.Must(stream.Recv()).GetListServicesResponse().Service {
		all := testutil.Must(protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(service.Name))).(protoreflect.ServiceDescriptor).Methods()
		for i := range all.Len() {
			if service.Name != "grpc.health.v1.Health" {
				methods = append(methods, all.Get(i))
			}
		}
	}
	testutil.RequireNoError(s.t, stream.CloseSend())
	if len(methods) < 20 {
		s.t.Fatalf("reflection lists only %d methods", len(methods))
	}
	return methods
}

// buildRequest returns a request of type desc whose table and name fields are table, and
// whose location and job ID fields refer to the fixture's payroll file and job.
func (s payrollFixture) buildRequest(desc protoreflect.MessageDescriptor, table string) protoreflect.Message {
	message := dynamicpb.NewMessage(desc)
	file := filepath.Join(s.config.DataRoots[0], "payroll.csv")
	values := map[protoreflect.Name]string{
		"table": table, "name": table, "id": s.job, "location": file, "cron": "@yearly",
		"columns": "k", "key": "k", "left": "k", "right": "k",
	}
	for i := range desc.Fields().Len() {
		field := desc.Fields().Get(i)
		value, known := values[field.Name()]
		switch nested := field.Message(); {
		case field.IsMap():
		case known && field.Kind() == protoreflect.StringKind && field.IsList():
			message.Mutable(field).List().Append(protoreflect.ValueOfString(value))
		case known && field.Kind() == protoreflect.StringKind:
			message.Set(field, protoreflect.ValueOfString(value))
		case nested == nil || nested == desc || nested.ParentFile().Package() != "unskew.v1" || field.Name() == "plan":
		case field.IsList():
			message.Mutable(field).List().Append(protoreflect.ValueOfMessage(s.buildRequest(nested, table)))
		default:
			message.Set(field, protoreflect.ValueOfMessage(s.buildRequest(nested, table)))
		}
	}
	return message
}

// invokeMethod calls the RPC method with req through client, and returns the first reply as
// JSON.
func (s payrollFixture) invokeMethod(client *unskew.Client, method protoreflect.MethodDescriptor, req proto.Message) (string, error) {
	ctx, cancel := context.WithCancel(s.t.Context())
	defer cancel()
	desc := &grpc.StreamDesc{ClientStreams: method.IsStreamingClient(), ServerStreams: method.IsStreamingServer()}
	stream := testutil.Must(client.Conn().NewStream(ctx, desc, "/"+string(method.Parent().FullName())+"/"+string(method.Name())))
	_, _ = stream.SendMsg(req), stream.CloseSend()
	reply := dynamicpb.NewMessage(method.Output())
	err := stream.RecvMsg(reply)
	return protojson.Format(reply), err
}

func isReadOnlyMethod(method protoreflect.MethodDescriptor) bool {
	options, _ := method.Options().(*descriptorpb.MethodOptions)
	return options.GetIdempotencyLevel() == descriptorpb.MethodOptions_NO_SIDE_EFFECTS || method.ParentFile().Package() != "unskew.v1"
}

// readRegistryFile returns the contents of the registry file, which change with every write.
func (s payrollFixture) readRegistryFile() string {
	return string(testutil.Must(os.ReadFile(s.config.DB)))
}

func TestEveryRPCRequiresToken(t *testing.T) {
	s := startPayrollFixture(t)
	before := s.readRegistryFile()
	unauthenticatedClients, reader := []*unskew.Client{s.dialWithToken(""), s.dialWithToken("wrong"), s.dialWithToken("admin")}, s.dialWithToken("s3cret-reader")
	for _, method := range s.listMethods() {
		req := s.buildRequest(method.Input(), "payroll").Interface()
		for _, client := range unauthenticatedClients {
			if _, err := s.invokeMethod(client, method, req); status.Code(err) != codes.Unauthenticated {
				t.Errorf("%s with no valid token: %v", method.FullName(), err)
			}
		}
		if _, err := s.invokeMethod(reader, method, req); (status.Code(err) == codes.PermissionDenied) == isReadOnlyMethod(method) {
			t.Errorf("%s with a read-only token: %v", method.FullName(), err)
		}
	}
	if s.readRegistryFile() != before {
		t.Error("the registry was written")
	}
	testutil.Must(grpc_health_v1.NewHealthClient(unauthenticatedClients[0].Conn()).Check(t.Context(), new(grpc_health_v1.HealthCheckRequest)))

	if log := s.log.String(); !strings.Contains(log, `"token":"reader"`) || strings.Contains(log, "s3cret") || strings.Contains(log, "CEO") {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestEveryRouteRequiresToken(t *testing.T) {
	s := startPayrollFixture(t)
	var openAPI struct {
		Paths map[string]map[string]struct{ OperationID string }
	}
	testutil.RequireNoError(t, json.Unmarshal([]byte(spec.OpenAPI), &openAPI))
	reads := map[string]bool{}
	for _, method := range s.listMethods() {
		reads[string(method.Parent().Name()+"_"+method.Name())] = isReadOnlyMethod(method)
	}
	before, routes := s.readRegistryFile(), 0
	for template, operations := range openAPI.Paths {
		path := regexp.MustCompile(`\{.*?\}`).ReplaceAllString(strings.ReplaceAll(template, "{id}", s.job), "payroll")
		for verb, operation := range operations {
			routes++
			verb, body := strings.ToUpper(verb), ""
			s.assertHTTP(401, "token", verb, path, body)
			s.assertHTTP(401, "token", verb, path, body, "Authorization", "Bearer wrong")
			if read, served := reads[operation.OperationID]; !read && (served || operation.OperationID == "ProfileService_Upload") {
				s.assertHTTP(403, "read-only", verb, path, body, "Authorization", "Bearer s3cret-reader", "Content-Type", "text/csv")
			}
			_, reply := s.sendHTTP(verb, path, body, "Authorization", "Bearer s3cret-team", "Content-Type", "text/csv")
			if strings.Contains(reply, "CEO") || strings.Contains(reply, "payroll") && !strings.Contains(reply, "no schedule") {
				t.Errorf("%s %s showed the team %s", verb, path, reply)
			}
		}
	}
	if routes < 20 || s.readRegistryFile() != before {
		t.Errorf("%d routes were tried, or the registry was written", routes)
	}
	for _, path := range []string{"/metrics", "/openapi.json", "/v1/unknown"} {
		s.assertHTTP(401, "token", "GET", path, "")
	}
	s.assertHTTP(200, "SERVING", "GET", "/healthz", "")
	s.assertHTTP(200, `unskew_profile_top_share{key="k",table="payroll"} 1`, "GET", "/metrics", "", "Authorization", "Bearer s3cret-reader")
	if metrics := s.assertHTTP(200, "unskew_rpcs_total", "GET", "/metrics", "", "Authorization", "Bearer s3cret-team"); strings.Contains(metrics, "payroll") {
		t.Errorf("the team's metrics are:\n%s", metrics)
	}
}

func TestRPCsHideTablesOutsideTokenPrefix(t *testing.T) {
	s := startPayrollFixture(t)
	shown, before := 0, s.readRegistryFile()
	for _, method := range s.listMethods() {
		empty, direct := dynamicpb.NewMessage(method.Input()), s.buildRequest(method.Input(), "payroll").Interface()
		requests := []proto.Message{empty, direct}
		if !method.IsStreamingServer() { // WatchHotKeys would block until the table team.copy exists
			requests = append(requests, s.buildRequest(method.Input(), "team.copy").Interface())
		}
		for _, token := range []string{"s3cret-team", "s3cret-fileless"} {
			for _, req := range requests {
				reply, err := s.invokeMethod(s.dialWithToken(token), method, req)
				if req == empty && err != nil {
					reply += err.Error()
				}
				if strings.Contains(reply, "CEO") || strings.Contains(reply, "payroll") && method.ParentFile().Package() == "unskew.v1" {
					t.Errorf("%s showed %s", method.FullName(), reply)
				}
			}
		}
		// As a control, send the same request with the token "reader", which may access payroll.
		if isReadOnlyMethod(method) {
			if reply, _ := s.invokeMethod(s.dialWithToken("s3cret-reader"), method, direct); strings.Contains(reply, "payroll") {
				shown++
			}
		}
	}
	if shown < 9 || s.readRegistryFile() != before {
		t.Errorf("%d reads found the table, or the registry was written", shown)
	}

	request := newSourceRequest("orders.csv")
	request.Table = "team.orders"
	assertHotKeys(t, testutil.Must(s.dialWithToken("s3cret-team").Profile(t.Context(), request)).Profiles[0], "a:2")
	assertError(t, dropValue(s.dialWithToken("s3cret-fileless").Profile(t.Context(), request)), "DENIED", "")
	assertError(t, s.dialWithToken("s3cret-team").Backup(t.Context(), io.Discard), "DENIED", "no table prefix")
}

func TestPathsOutsideDataRootAreDenied(t *testing.T) {
	s := startServer(t, server.Config{})
	root, outside := s.config.DataRoots[0], writeFile(t, t.TempDir(), "outside.csv", buildCSV("CEO", 5))
	s.writeDataFile("directory/inside.csv", buildCSV("a", 2))
	testutil.RequireNoError(t, errors.Join(
		os.Symlink(outside, filepath.Join(root, "link.csv")),
		os.Symlink(outside, filepath.Join(root, "directory", "link.csv")),
		os.Symlink(filepath.Dir(outside), filepath.Join(root, "linked"))))
	for _, location := range []string{
		outside, testutil.Must(filepath.Rel(root, outside)), "link.csv", "linked", "linked/outside.csv",
		"directory", "directory/*.csv", "l*/*.csv", "../*/outside.csv", "*/../../*/outside.csv",
	} {
		req := newSourceRequest(location)
		req.Table = "t"
		assertError(t, dropValue(s.Profile(t.Context(), req)), "DENIED", "--data-root")
	}
	s.assertRegistryEmpty()
	closed := startServer(t, server.Config{DataRoots: []string{}})
	assertError(t, dropValue(closed.Profile(t.Context(), newSourceRequest(outside))), "DENIED", "without --data-root")
}

func TestTokenlessServerRejectsCrossOriginRequests(t *testing.T) {
	s := startServer(t, server.Config{})
	for _, header := range [][]string{
		{"Origin", "https://elsewhere.example"}, {"Origin", "http://127.0.0.1:1"}, {"Origin", "null"},
		{"Host", "rebound.example"}, {"Sec-Fetch-Site", "cross-site"},
	} {
		s.assertHTTP(403, "no tokens", "GET", "/v1/profiles", "", header...)
		s.assertHTTP(403, "no tokens", "GET", "/metrics", "", header...)
		s.assertHTTP(403, "no tokens", "POST", "/v1/tables/t:upload", buildCSV("a", 2), append(header, "Content-Type", "text/plain")...)
	}
	s.assertRegistryEmpty()
	s.assertHTTP(200, "", "GET", "/v1/profiles", "", "Origin", s.addresses.URL, "Sec-Fetch-Site", "same-origin")
}

func TestServerServesTLS(t *testing.T) {
	// Reuse the TLS certificate of httptest, which is valid for 127.0.0.1.
	certificateSource := httptest.NewTLSServer(nil)
	certificateSource.Close()
	directory, pair := t.TempDir(), certificateSource.TLS.Certificates[0]
	network := loopback
	network.CertFile = writeFile(t, directory, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})))
	network.KeyFile = writeFile(t, directory, "key.pem",
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: testutil.Must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))})))
	s := startServerOnNetwork(t, server.Config{}, network)

	listProfiles := func(options unskew.Options) error {
		client := testutil.Must(unskew.Dial(s.addresses.GRPC, options))
		defer client.Close()
		return dropValue(client.ListProfiles(t.Context(), new(pb.ListProfilesRequest)))
	}
	testutil.RequireNoError(t, listProfiles(unskew.Options{CAFile: network.CertFile}))
	assertError(t, listProfiles(unskew.Options{TLS: true}), "UNAVAILABLE", "certificate")
	assertError(t, listProfiles(unskew.Options{}), "UNAVAILABLE", "")

	defer certificateSource.Client().CloseIdleConnections()
	reply := testutil.Must(certificateSource.Client().Get(s.addresses.URL + "/v1/profiles"))
	reply.Body.Close()
	if reply.StatusCode != http.StatusOK || reply.TLS.Version < tls.VersionTLS12 {
		t.Errorf("unexpected result: %+v", reply)
	}
}
