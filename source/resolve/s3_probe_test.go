package resolve_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/source"
)

// startMockBucket starts a mock S3 server that serves objects as the bucket "lake", and
// configures the AWS environment variables to use it. Each listing request is first passed
// to intercept, which returns true if it wrote the response.
func startMockBucket(t *testing.T, objects map[string]string, intercept func(http.ResponseWriter, *http.Request) bool) {
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, exists := objects[strings.TrimPrefix(r.URL.Path, "/lake/")]
		switch {
		case exists:
			w.Header().Set("ETag", `"1"`)
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
		case !r.URL.Query().Has("list-type"):
			w.WriteHeader(http.StatusNotFound)
		case !intercept(w, r):
			fmt.Fprint(w, "<ListBucketResult>")
			for key, content := range objects {
				if strings.HasPrefix(key, r.URL.Query().Get("prefix")) {
					fmt.Fprintf(w, `<Contents><Key>%s</Key><Size>%d</Size><ETag>"1"</ETag></Contents>`, key, len(content))
				}
			}
			fmt.Fprint(w, "</ListBucketResult>")
		}
	}))
	t.Cleanup(mock.Close)
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": mock.URL, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_MAX_ATTEMPTS": "1",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
}

func TestFailedProbeNeverReadsDeltaAsPlainParquet(t *testing.T) {
	directory := runSQL(t, `COPY (SELECT 1::BIGINT AS k) TO '$/live.parquet'; COPY (SELECT 2::BIGINT AS k) TO '$/deleted.parquet'`)
	objects := map[string]string{}
	for _, name := range []string{"live.parquet", "deleted.parquet"} {
		content, err := os.ReadFile(filepath.Join(directory, name))
		testutil.RequireNoError(t, err)
		objects["t/"+name] = string(content)
	}
	objects["t/_delta_log/00000000000000000000.json"] = deltaHeader + fmt.Sprintf(`{"add":{"path":"live.parquet","size":%d}}`, len(objects["t/live.parquet"]))
	isProbe := func(r *http.Request) bool { return r.URL.Query().Get("prefix") == "t/_delta_log/" }

	t.Run("an empty truncated page", func(t *testing.T) {
		startMockBucket(t, objects, func(w http.ResponseWriter, r *http.Request) bool {
			if !isProbe(r) || r.URL.Query().Has("continuation-token") {
				return false
			}
			fmt.Fprint(w, "<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>2</NextContinuationToken></ListBucketResult>")
			return true
		})
		p, _, err := profileLocation(t, "s3://lake/t", "k", source.Options{})
		testutil.RequireNoError(t, err)
		assertKeyCounts(t, "k", keyCounts{"1": 1}, p)
		_, _, err = profileLocation(t, "s3://lake/t/deleted.parquet", "k", source.Options{})
		assertErrorContains(t, err, "is a Delta table")
	})
	t.Run("a server error", func(t *testing.T) {
		startMockBucket(t, objects, func(w http.ResponseWriter, r *http.Request) bool {
			if isProbe(r) {
				w.WriteHeader(http.StatusInternalServerError)
			}
			return isProbe(r)
		})
		for _, location := range []string{"s3://lake/t", "s3://lake/t/*.parquet", "s3://lake/t/deleted.parquet"} {
			_, _, err := profileLocation(t, location, "k", source.Options{})
			assertErrorContains(t, err, "_delta_log")
		}
	})
}
