package server_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	unskew "github.com/unskew/unskew/clients/go"
	"github.com/unskew/unskew/internal/testutil"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server"
)

// encodeArrow returns an Arrow IPC stream of one record batch, with keys in the string
// column k.
func encodeArrow(keys ...string) []byte {
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	builder.AppendValues(keys, nil)
	schema := arrow.NewSchema([]arrow.Field{{Name: "k", Type: arrow.BinaryTypes.String}}, nil)
	var stream bytes.Buffer
	w := ipc.NewWriter(&stream, ipc.WithSchema(schema))
	testutil.Must(0, errors.Join(w.Write(array.NewRecordBatch(schema, []arrow.Array{builder.NewArray()}, int64(len(keys)))), w.Close()))
	return stream.Bytes()
}

func encodeParquet(keys ...string) []byte {
	type row struct {
		K string `parquet:"k"`
	}
	rows := make([]row, len(keys))
	for i, key := range keys {
		rows[i].K = key
	}
	var file bytes.Buffer
	testutil.Must(0, parquet.Write(&file, rows))
	return file.Bytes()
}

// sendJSONMessages parses each of messages as a JSON StreamRowsRequest, sends them through client on
// one stream, and returns the reply.
func sendJSONMessages(ctx context.Context, client *unskew.Client, messages ...string) (*pb.ProfileResponse, error) {
	stream := testutil.Must(client.StreamRows(ctx))
	for _, text := range messages {
		message := new(pb.StreamRowsRequest)
		testutil.Must(0, protojson.Unmarshal([]byte(text), message))
		_ = stream.Send(message)
	}
	return stream.CloseAndRecv()
}

func TestEveryUploadFormatStoresSameKeys(t *testing.T) {
	random := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.5, 1, 1000)
	keys, exactCounts := make([]string, 5000), map[string]int64{}
	csv, jsonl := "k,n\n", ""
	for i := range keys {
		keys[i] = fmt.Sprint("c", random.Uint64())
		exactCounts[keys[i]]++
		csv, jsonl = csv+keys[i]+",1\n", jsonl+`{"k":"`+keys[i]+"\"}\n"
	}
	s := startServer(t, server.Config{})
	plain := &pb.StreamHeader{Table: "rows", Keys: keyK, Columns: []*pb.Column{{Name: "k"}}}
	testutil.Must(s.Rows(t.Context(), plain, func(yield func(*pb.Row, error) bool) {
		for key, rows := range exactCounts {
			yield(&pb.Row{Values: []*structpb.Value{structpb.NewStringValue(key)}, Weight: &rows}, nil)
		}
	}))
	inArrow := &pb.StreamHeader{Table: "grpc-arrow", Keys: keyK, Options: &pb.ReadOptions{Format: "arrow"}}
	testutil.Must(s.Upload(t.Context(), inArrow, iotest.HalfReader(bytes.NewReader(encodeArrow(keys...)))))
	tables := []string{"rows", "grpc-arrow"}
	for contentType, body := range map[string]string{
		"text/csv; charset=utf-8": csv, "application/x-ndjson": jsonl,
		"application/vnd.apache.arrow.stream": string(encodeArrow(keys...)), "application/vnd.apache.parquet": string(encodeParquet(keys...)),
	} {
		tables = append(tables, fmt.Sprint("rest", len(tables)))
		s.assertHTTP(200, `"5000"`, "POST", "/v1/tables/"+tables[len(tables)-1]+":upload?key=k", body, "Content-Type", contentType)
	}

	s = s.restartServer()
	hot := 0
	for _, rows := range exactCounts {
		if rows >= 25 {
			hot++
		}
	}
	for _, table := range tables {
		p := new(pb.Profile)
		s.getJSON("/v1/tables/"+table+"/hot-keys?key=k", p)
		if p.Rows != 5000 || p.DistinctKeys != int64(len(exactCounts)) || len(p.HotKeys) != hot || p.Revision != 1 {
			t.Errorf("%s: got %v", table, p)
		}
		for _, key := range p.HotKeys {
			if key.Rows != exactCounts[key.Key[0]] {
				t.Errorf("%s: %v, expected %d rows", table, key, exactCounts[key.Key[0]])
			}
		}
	}
}

func TestStreamRowsParsesAndValidatesValues(t *testing.T) {
	s := startServer(t, server.Config{})
	header := func(columnType string) string {
		return `{"header": {"table": "t", "keys": [{"columns": ["k"]}], "columns": [{"name": "k", "type": "` + columnType + `"}]}}`
	}
	for _, c := range []struct{ columnType, rows, expected string }{
		{"bigint", `{"values": [7]}, {"values": ["7"], "weight": 5000000000}, {"values": [null]}, {"values": [8], "weight": 0}`, "7:5000000001"},
		{"bigint", `{"values": ["9007199254740993"], "weight": 3}, {"values": ["9007199254740992"]}`, "9007199254740993:3"},
		{"decimal(5,2)", `{"values": ["12.5"]}, {"values": [12.5]}`, "12.50:2"},
		{"binary", `{"values": ["/wA="], "weight": 2}`, "\\xff\x00:2"},
		{"boolean", `{"values": [true]}, {"values": ["true"]}`, "true:2"},
	} {
		reply, err := sendJSONMessages(t.Context(), s.Client, header(c.columnType), `{"rows": [`+c.rows+`]}`)
		testutil.RequireNoError(t, err)
		assertHotKeys(t, reply.Profiles[0], c.expected)
	}
	testutil.Must(s.DeleteTable(t.Context(), &pb.DeleteTableRequest{Table: "t"}))

	for expected, messages := range map[string][]string{
		"must have a header":          {},
		"first message of a row str":  {`{"rows": [{"values": [1]}]}`},
		"only the first":              {header("int"), header("int")},
		"unknown type":                {header("varchar")},
		"row 2 has 2 values":          {header("int"), `{"rows": [{"values": [1]}]}`, `{"rows": [{"values": [1, 2]}]}`},
		"is not a valid int":          {header("int"), `{"rows": [{"values": [1.5]}]}`},
		"send it as a string":         {header("bigint"), `{"rows": [{"values": [9007199254740993]}]}`},
		"negative weight":             {header("int"), `{"rows": [{"values": [1], "weight": -1}]}`},
		"must contain rows, not data": {header("int"), `{"data": "AAAA"}`},
		"must name their columns":     {`{"header": {"table": "t"}, "rows": [{"values": [1]}]}`},
		"table name is missing":       {`{"header": {}}`},
		"minShare":                    {`{"header": {"table": "t", "minShare": 0.00001}}`},
	} {
		assertError(t, dropValue(sendJSONMessages(t.Context(), s.Client, messages...)), "INVALID", expected)
	}
	s.assertRegistryEmpty()
}

func TestInvalidInputStoresNothing(t *testing.T) {
	s := startServer(t, server.Config{})
	content, inArrow := string(encodeParquet("a", "a", "b")), string(encodeArrow("a", "a"))
	for _, c := range []struct{ name, content, expected string }{
		{"missing.csv", "a,b\n1,2\n", `no column "k"`},
		{"empty.csv", "", "empty"},
		{"ragged.csv", "k,n\n1,2\n1,2,3\n4,5\n", "line 3"},
		{"empty.parquet", "", ""},
		{"truncated.parquet", content[:len(content)/2], ""},
		{"corrupt.parquet", content[:8] + strings.Repeat("\xff", 24) + content[32:], ""},
		{"truncated.arrow", inArrow[:len(inArrow)-8], ""},
	} {
		assertError(t, dropValue(s.Profile(t.Context(), newSourceRequest(s.writeDataFile(c.name, c.content)))), "INVALID", c.expected)
		header := &pb.StreamHeader{Table: "t", Keys: keyK, Options: &pb.ReadOptions{Format: filepath.Ext(c.name)[1:]}}
		assertError(t, dropValue(s.Upload(t.Context(), header, strings.NewReader(c.content))), "INVALID", c.expected)
	}
	assertError(t, dropValue(s.Profile(t.Context(), newSourceRequest("nowhere.csv"))), "NOT_FOUND", "nowhere.csv")
	s.assertHTTP(400, "Content-Type", "POST", "/v1/tables/t:upload?key=k", buildCSV("a", 2), "Content-Type", "application/x-www-form-urlencoded")
	s.assertHTTP(400, "no column", "POST", "/v1/tables/t:upload?key=x", buildCSV("a", 2_000_000), "Content-Type", "text/csv")
	s.assertRegistryEmpty()
	assertHotKeys(t, s.uploadCSV("t", buildCSV("a", 2)), "a:2")
}

func TestTruncatedStreamStoresNothing(t *testing.T) {
	s := startServer(t, server.Config{})
	broken := errors.New("the producer failed")
	for format, content := range map[string]string{"csv": buildCSV("a", 1000), "arrow": string(encodeArrow("a", "a"))} {
		header := &pb.StreamHeader{Table: "t", Keys: keyK, Options: &pb.ReadOptions{Format: format}}
		if _, err := s.Upload(t.Context(), header, io.MultiReader(strings.NewReader(content), iotest.ErrReader(broken))); !errors.Is(err, broken) {
			t.Errorf("unexpected result: %v", err)
		}
	}
	for path, body := range map[string]string{
		"/v1/tables/t:upload?key=k":           buildCSV("a", 1000),
		"/v1/tables/t:upload?key=k&keep=true": buildCSV("a", 1000),
		"/v1/rows:stream":                     `{"header": {"table": "t", "columns": [{"name": "k"}]}, "rows": [{"values": ["a"]}]}`,
	} {
		conn := testutil.Must(net.Dial("tcp", s.addresses.HTTP)).(*net.TCPConn)
		fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/csv\r\nContent-Length: %d\r\n\r\n%s", path, 2*len(body), body)
		testutil.RequireNoError(t, conn.CloseWrite())
		if reply := testutil.Must(io.ReadAll(conn)); bytes.Contains(reply, []byte("200 OK")) {
			t.Errorf("%s: %s", path, reply)
		}
		conn.Close()
	}
	s = s.restartServer() // restartServer waits for in-flight RPCs to finish
	s.assertRegistryEmpty()
	if left := testutil.Must(filepath.Glob(filepath.Join(s.config.DataRoots[0], "*", "*", "*"))); len(left) > 0 {
		t.Errorf("files remain after the failed uploads: %q", left)
	}
}

func TestRESTPreservesNonUTF8KeysAndEscapedNames(t *testing.T) {
	s, long := startServer(t, server.Config{}), strings.Repeat("x", 40000)
	const path = "/v1/tables/a%2Fb%20%3Cc%3E:d%25"
	s.assertHTTP(200, "", "POST", path+":upload?key=k", buildCSV("caf\xe9", 3, long, 2), "Content-Type", "text/csv")
	p := new(pb.Profile)
	s.getJSON(path+"/hot-keys", p)
	assertHotKeys(t, p, `caf\xe9:3 `+long+":2")
	if p.Table != "a/b <c>:d%" || string(p.HotKeys[0].RawKey[0]) != "caf\xe9" || p.HotKeys[1].RawKey != nil || p.KeyTypes[0] != "string" {
		t.Errorf("unexpected result: %.300v", p)
	}
}

func TestKeptUploadIsReplacedAndDeletedWithTable(t *testing.T) {
	s := startServer(t, server.Config{})
	var paths []string
	for _, key := range []string{"a", "b"} {
		s.assertHTTP(200, "", "POST", "/v1/tables/t:upload?keep=true", buildCSV(key, 2), "Content-Type", "text/csv")
		paths = append(paths, testutil.Must(s.GetHotKeys(t.Context(), &pb.GetHotKeysRequest{Table: "t", Key: []string{"k"}})).Source)
	}
	s.assertHTTP(400, "no column", "POST", "/v1/tables/t:upload?keep=true&key=x", buildCSV("c", 2), "Content-Type", "text/csv")
	if files := testutil.Must(os.ReadDir(filepath.Dir(paths[0]))); len(files) != 1 || string(testutil.Must(os.ReadFile(paths[1]))) != buildCSV("b", 2) {
		t.Errorf("the directory contains %v", files)
	}
	s.assertHTTP(200, "", "DELETE", "/v1/tables/t", "")
	if _, err := os.Stat(paths[1]); err == nil {
		t.Error("the upload outlived its table")
	}
	startServer(t, server.Config{DataRoots: []string{}}).
		assertHTTP(http.StatusForbidden, "--data-root", "POST", "/v1/tables/t:upload?keep=true", buildCSV("a", 2), "Content-Type", "text/csv")
}

func TestLimitErrorsNameTheLimit(t *testing.T) {
	s := startServer(t, server.Config{Limits: server.Limits{Streams: 1}})
	uploadCSV := func(header *pb.StreamHeader, csv string) error {
		return dropValue(s.Upload(t.Context(), header, strings.NewReader(csv)))
	}
	assertError(t, uploadCSV(&pb.StreamHeader{Table: "t", Keys: make([]*pb.Key, 129)}, ""), "LIMIT", "128 keys per scan")
	assertError(t, uploadCSV(&pb.StreamHeader{Table: "t", Keys: []*pb.Key{{Columns: make([]string, 33)}}}, ""), "LIMIT", "32 columns per key")
	assertError(t, uploadCSV(newStreamHeader(strings.Repeat("t", 256)), ""), "LIMIT", "255 bytes")
	assertError(t, uploadCSV(newStreamHeader("t"), buildCSV(strings.Repeat("x", 70000), 1)), "LIMIT", "key length limit")
	assertError(t, dropValue(s.GetHotKeys(t.Context(), &pb.GetHotKeysRequest{Table: strings.Repeat("t", 17<<20)})), "LIMIT", "larger than max")

	// Once the first stream has sent 4 MiB, more than its 2 MiB flow-control window, its handler
	// has acquired streamSemaphore.
	first := testutil.Must(s.StreamRows(t.Context()))
	testutil.RequireNoError(t, first.Send(&pb.StreamRowsRequest{Header: newStreamHeader("t"), Data: []byte("k,n\n")}))
	for range 4 {
		testutil.RequireNoError(t, first.Send(&pb.StreamRowsRequest{Data: bytes.Repeat([]byte(strings.Repeat("a", 1021)+",1\n"), 1024)}))
	}
	assertError(t, uploadCSV(newStreamHeader("u"), buildCSV("a", 2)), "LIMIT", "1 open row streams")
	testutil.Must(first.CloseAndRecv())
}

// FuzzRowStream asserts that StreamRows either succeeds or returns an INVALID, LIMIT or
// DENIED error, and that a failed call stores nothing.
func FuzzRowStream(f *testing.F) {
	for _, text := range []string{
		`{"header": {"table": "t", "keys": [{"columns": ["k", "d"]}], "columns": [{"name": "k", "type": "bigint"}, {"name": "d", "type": "decimal(9,2)"}]},
		  "rows": [{"values": [1, "2.5"], "weight": 3}, {"values": [null, 1]}]}`,
		`{"header": {"table": "t", "columns": [{"name": "a", "type": "timestamp"}, {"name": "b", "type": "binary"}, {"name": "c", "type": "double"},
		  {"name": "d", "type": "date"}, {"name": "e", "type": "other"}]}, "rows": [{"values": ["2026-01-01T10:00:00Z", "AA==", "NaN", "2026-02-28", [1]]}]}`,
		`{"header": {"table": "t", "keyType": "KEY_TYPE_INT", "keys": [{"columns": ["k"]}], "columns": [{"name": "k"}]}, "rows": [{"values": ["007"]}]}`,
	} {
		message := new(pb.StreamRowsRequest)
		testutil.RequireNoError(f, protojson.Unmarshal([]byte(text), message))
		f.Add(testutil.Must(proto.Marshal(message)), []byte{})
	}
	for format, data := range map[string][]byte{
		"arrow": encodeArrow("a", "a", "b"), "parquet": encodeParquet("a", "a", "b"), "jsonl": []byte(`{"k": 1}` + "\n" + `{"k": null}`), "csv": []byte(buildCSV("a", 2)),
	} {
		header := &pb.StreamHeader{Table: "t", Keys: keyK, Options: &pb.ReadOptions{Format: format}}
		if format == "csv" {
			header.Options.Delimiter = ","
		}
		f.Add(testutil.Must(proto.Marshal(&pb.StreamRowsRequest{Header: header})), data)
	}
	s := testutil.Must(server.Open(addTempPaths(f, server.Config{DataRoots: []string{}})))
	defer s.Close()
	client := unskew.New(s.Conn())

	f.Fuzz(func(t *testing.T, first, data []byte) {
		message := new(pb.StreamRowsRequest)
		if proto.Unmarshal(first, message) != nil {
			return
		}
		if message.Header != nil {
			message.Header.DryRun = len(data)%16 != 0 // about 15 of 16 inputs are dry runs, because registry writes are slow
		}
		stream := testutil.Must(client.StreamRows(t.Context()))
		for _, message := range []*pb.StreamRowsRequest{message, {Data: data[:len(data)/2]}, {Data: data[len(data)/2:]}} {
			_ = stream.Send(message)
		}
		reply, err := stream.CloseAndRecv()
		switch unskew.Reason(err).String() {
		case "ERROR_REASON_INVALID", "ERROR_REASON_LIMIT", "ERROR_REASON_DENIED":
		default:
			testutil.RequireNoError(t, err)
		}
		for _, p := range reply.GetProfiles() {
			counted := p.NullRows
			for _, key := range p.HotKeys {
				counted += key.MinRows
			}
			if counted > p.Rows || p.Rows < 0 {
				t.Fatalf("unexpected result: %v", p)
			}
		}
		for _, p := range testutil.Must(client.ListProfiles(t.Context(), new(pb.ListProfilesRequest))).Profiles {
			if err != nil || message.Header.DryRun {
				t.Fatalf("%v was stored, after %v", p, err)
			}
			_, _ = client.DeleteTable(t.Context(), &pb.DeleteTableRequest{Table: p.Table})
		}
	})
}
