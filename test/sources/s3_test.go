//go:build integration

package sources_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/parquet-go/parquet-go"

	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/test/command"
)

func allocatePorts(t *testing.T, flags ...string) (args []string, lastAddress string) {
	for _, flag := range flags {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		testutil.RequireNoError(t, err)
		defer listener.Close()
		lastAddress = listener.Addr().String()
		args = append(args, fmt.Sprintf("-%s=%d", flag, listener.Addr().(*net.TCPAddr).Port))
	}
	return args, lastAddress
}

// proxyMonitor counts the response bytes of object reads through the proxy between unskew and
// the object store. It can also truncate responses, to simulate dropped connections.
type proxyMonitor struct {
	bytes          atomic.Int64
	remainingDrops atomic.Int64 // the number of responses over 5,000 bytes that observeResponse has yet to truncate
}

func (m *proxyMonitor) observeResponse(response *http.Response) error {
	if response.Request.Method != http.MethodGet || response.Request.URL.Query().Has("list-type") {
		return nil
	}
	m.bytes.Add(response.ContentLength)
	if response.ContentLength > 5000 && m.remainingDrops.Add(-1) >= 0 {
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.LimitReader(response.Body, response.ContentLength/2), response.Body}
	}
	return nil
}

// startObjectStore starts SeaweedFS on loopback, uploads the files in directory to the
// bucket "lake", and points the AWS_* environment variables at a proxy for it. It returns
// the proxy's monitor.
func startObjectStore(t *testing.T, directory string) *proxyMonitor {
	dataDirectory := t.TempDir()
	identities := `{"identities": [{"name": "test", "credentials": [{"accessKey": "test", "secretKey": "secret"}], "actions": ["Admin"]}]}`
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(dataDirectory, "s3.json"), []byte(identities), 0o600))
	ports, address := allocatePorts(t, "master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc", "s3.port")
	weed := exec.CommandContext(t.Context(), "weed", append([]string{
		"server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-dir=" + dataDirectory, "-master.volumeSizeLimitMB=256",
		"-s3", "-s3.config=s3.json", "-s3.port.iceberg=0",
	}, ports...)...)
	weed.Dir = dataDirectory
	testutil.RequireNoError(t, weed.Start())
	t.Cleanup(func() { _ = weed.Wait() })

	monitor := new(proxyMonitor)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.ModifyResponse = monitor.observeResponse
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxyServer := httptest.NewServer(proxy)
	t.Cleanup(proxyServer.Close)
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": proxyServer.URL, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_REGION": "us-east-1",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}

	settings, err := config.LoadDefaultConfig(t.Context(), config.WithRetryMaxAttempts(1))
	testutil.RequireNoError(t, err)
	client := s3.NewFromConfig(settings, func(o *s3.Options) { o.UsePathStyle = true })
	err = errors.New("not started")
	for deadline := time.Now().Add(time.Minute); err != nil && time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		_, err = client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: aws.String("lake")})
	}
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, fs.WalkDir(os.DirFS(directory), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(filepath.Join(directory, name))
		if err == nil {
			defer file.Close()
			_, err = client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: aws.String("lake"), Key: &name, Body: file})
		}
		return err
	}))
	return monitor
}

// measureParquetBytes returns two sizes, in bytes, of the Parquet files that match pattern.
// requiredBytes is the size of the chunks of column plus the file metadata, and totalBytes
// is the sum of the file sizes.
func measureParquetBytes(t *testing.T, pattern, column string) (requiredBytes, totalBytes int64) {
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		testutil.RequireNoError(t, err)
		file, err := parquet.OpenFile(strings.NewReader(string(data)), int64(len(data)))
		testutil.RequireNoError(t, err)
		requiredBytes += int64(len(data))
		totalBytes += int64(len(data))
		for _, group := range file.Metadata().RowGroups {
			for _, chunk := range group.Columns {
				if chunk.MetaData.PathInSchema[0] != column {
					requiredBytes -= chunk.MetaData.TotalCompressedSize
				}
			}
		}
	}
	return requiredBytes, totalBytes
}

// encodeOrders returns a Parquet file whose customer_id is C1 in every row.
func encodeOrders(t *testing.T) []byte {
	type order struct {
		CustomerID string `parquet:"customer_id"`
	}
	var file bytes.Buffer
	testutil.RequireNoError(t, parquet.Write(&file, slices.Repeat([]order{{CustomerID: "C1"}}, 100)))
	return file.Bytes()
}

func TestProfileAndJoinReadS3(t *testing.T) {
	directory, expected := writeTables(t)
	testutil.RequireNoError(t, os.Mkdir(filepath.Join(directory, "eventlog_v2_app"), 0o700))
	eventLog := testutil.Must(os.ReadFile("../../cmd/unskew/demo_log.zstd"))
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(directory, "eventlog_v2_app", "events_1_app.zstd"), eventLog, 0o600))
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(directory, "orders.parquet"), encodeOrders(t), 0o600))
	monitor := startObjectStore(t, directory)

	t.Run("diagnose", func(t *testing.T) {
		var reply struct {
			Complete bool
			Findings []struct{ HotKeys []struct{ Key []string } }
		}
		command.RunCommand(t, &reply, "diagnose", "s3a://lake/eventlog_v2_app", "--map-path", "/data/warehouse/orders=s3://lake/orders.parquet")
		if actual := fmt.Sprint(reply); actual != "{true [{[{[C1]}]}]}" {
			t.Errorf("the diagnosis is %s", actual)
		}
	})

	t.Run("profile and join", func(t *testing.T) {
		for _, name := range []string{"partitioned", "partitioned/part=*/*.parquet", "delta", "t.csv", "t.arrow"} {
			assertProfile(t, "s3://lake/"+name, "text", expected["text"])
			if rows := countJoinRows(t, "s3://lake/"+name, "s3a://lake/t.parquet", "integer", "semi"); rows != sumCounts(expected["integer"]) {
				t.Errorf("%s joins %d rows, expected %d", name, rows, sumCounts(expected["integer"]))
			}
		}
	})

	t.Run("only the key is fetched", func(t *testing.T) {
		const sampleBudget = 4 << 20
		for name, files := range map[string]string{"partitioned": "partitioned/*/*", "delta": "delta/part=[012]/*", "t.parquet": "t.parquet"} {
			monitor.bytes.Store(0)
			assertProfile(t, "s3://lake/"+name, "text", expected["text"])
			requiredBytes, totalBytes := measureParquetBytes(t, filepath.Join(directory, files), "text")
			t.Logf("%s: fetched %d of %d bytes; the key and footers are %d", name, monitor.bytes.Load(), totalBytes, requiredBytes)
			if limit := requiredBytes*12/10 + sampleBudget; monitor.bytes.Load() > limit || limit > totalBytes/2 {
				t.Errorf("%s: fetched %d bytes, over %d", name, monitor.bytes.Load(), limit)
			}
		}
	})

	t.Run("dropped connections", func(t *testing.T) {
		for _, name := range []string{"partitioned", "t.csv"} {
			monitor.remainingDrops.Store(3)
			assertProfile(t, "s3://lake/"+name, "text", expected["text"])
			if monitor.remainingDrops.Load() > 0 {
				t.Errorf("%s: no connection was dropped", name)
			}
		}
		monitor.remainingDrops.Store(1000)
		err := command.TryCommand(t, new(any), "profile", "s3://lake/t.csv", "--key", "text")
		monitor.remainingDrops.Store(0)
		if err == nil || !strings.Contains(err.Error(), "was interrupted") {
			t.Errorf("with every connection dropped, the error is %v", err)
		}
	})

	t.Run("rejected locations", func(t *testing.T) {
		server := command.StartServer(t, "serve", "--data-root", "s3://lake/delta")
		command.RunCommand(t, new(any), "profile", "s3://lake/delta", "--key", "text", "--server", server.GRPC)
		assertRejected := func(expected string, args ...string) {
			if err := command.TryCommand(t, new(any), append(args, "--key", "text")...); err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("%q returned %v, expected %q", args, err, expected)
			}
		}
		assertRejected("outside the server's --data-root", "profile", "s3://lake/t.csv", "--server", server.GRPC)
		assertRejected("no such object", "profile", "s3://lake/missing")
		assertRejected("is a Delta table", "profile", "s3://lake/delta/part=1")
		t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
		assertRejected("check the AWS credentials", "profile", "s3://lake/t.csv")
	})
}
