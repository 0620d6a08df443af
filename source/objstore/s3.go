package objstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/source"
)

const (
	// RemoteReadBytes is the size in bytes of one read request to an object store. The value is
	// empirical: a larger size amortizes the request latency better, but uses more memory per
	// reader.
	RemoteReadBytes = 4 << 20
	// minRemoteReaders is the minimum number of goroutines that read remote files concurrently.
	// The value is empirical.
	minRemoteReaders = 8

	// maxBodyAttempts limits the requests for one ReadAt call, and readTimeout limits each
	// request's duration. The AWS SDK retries failed requests, but does not retry an interrupted
	// or stalled response body.
	maxBodyAttempts = 4
	readTimeout     = 2 * time.Minute

	// etagPrefix is the prefix of a File.Version that contains an ETag. readRange sends the ETag
	// as an If-Match precondition.
	etagPrefix = "etag:"
)

// s3Backend is the backend for S3. Its credentials, region and endpoint come from the AWS
// SDK's default configuration chain: the AWS_* environment variables, the shared config and
// credentials files, and the instance's IAM role.
type s3Backend struct{ *s3.Client }

func newS3Backend(ctx context.Context) (*s3Backend, error) {
	settings, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion("us-east-1"))
	if err != nil {
		return nil, errcode.Invalid.Errorf("reading the AWS configuration: %w", err)
	}
	return &s3Backend{s3.NewFromConfig(settings, func(o *s3.Options) {
		o.UsePathStyle = o.BaseEndpoint != nil // S3-compatible stores rarely support virtual-hosted bucket names
		o.DisableLogOutputChecksumValidationSkipped = true
	})}, nil
}

func splitURL(url string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(url, "s3://"), "/")
	return bucket, key
}

func (c *s3Backend) statPath(ctx context.Context, url string) (source.File, bool, error) {
	bucket, key := splitURL(strings.TrimSuffix(url, "/"))
	if key != "" {
		// Some S3-compatible stores respond to HEAD on a directory as if it were an empty object, so
		// only a non-empty object is treated as a file.
		head, err := c.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &bucket, Key: &key})
		if err == nil && aws.ToInt64(head.ContentLength) > 0 {
			return source.File{Path: url, Size: *head.ContentLength, Version: etagPrefix + aws.ToString(head.ETag)}, false, nil
		}
		if err != nil && getHTTPStatus(err) != http.StatusNotFound {
			return source.File{}, false, translateError(url, err)
		}
	}
	found, err := c.hasDirectory(ctx, url)
	if err == nil && !found {
		err = errcode.NotFound.Errorf("%s: no such object or prefix, or it is empty", url)
	}
	return source.File{Path: url}, found, err
}

func (c *s3Backend) hasDirectory(ctx context.Context, url string) (bool, error) {
	for _, err := range c.listObjects(ctx, strings.TrimSuffix(url, "/")+"/", 1) {
		return err == nil, err
	}
	return false, nil
}

// maxKeysPerPage is the maximum number of object keys that S3 returns in one ListObjectsV2
// response.
const maxKeysPerPage = 1000

// listObjects yields the objects whose URLs start with prefixURL, requesting pageKeys keys
// per page. It stops after yielding an error. It continues after an empty truncated page,
// which S3 may return before the last page.
func (c *s3Backend) listObjects(ctx context.Context, prefixURL string, pageKeys int32) iter.Seq2[types.Object, error] {
	return func(yield func(types.Object, error) bool) {
		bucket, prefix := splitURL(prefixURL)
		request := &s3.ListObjectsV2Input{Bucket: &bucket, Prefix: &prefix, MaxKeys: &pageKeys}
		for {
			page, err := c.ListObjectsV2(ctx, request)
			if err != nil {
				yield(types.Object{}, translateError(prefixURL, err))
				return
			}
			for _, object := range page.Contents {
				if !yield(object, nil) {
					return
				}
			}
			if !aws.ToBool(page.IsTruncated) {
				return
			}
			if token := aws.ToString(page.NextContinuationToken); token == "" || token == aws.ToString(request.ContinuationToken) {
				yield(types.Object{}, errcode.Unavailable.Errorf("%s: the store truncated a listing, and returned no new continuation token", prefixURL))
				return
			}
			request.ContinuationToken = page.NextContinuationToken
		}
	}
}

func (c *s3Backend) listFiles(ctx context.Context, directory string, shouldDescend func(string) bool) ([]source.File, error) {
	_, prefix := splitURL(directory)
	var files []source.File
	for object, err := range c.listObjects(ctx, directory, maxKeysPerPage) {
		if err != nil {
			return nil, err
		}
		name := strings.TrimPrefix(aws.ToString(object.Key), prefix)
		isIncluded := name != "" && !strings.HasSuffix(name, "/")
		for i := range len(name) {
			isIncluded = isIncluded && (name[i] != '/' || shouldDescend(name[:i]))
		}
		if isIncluded {
			version := etagPrefix + aws.ToString(object.ETag)
			files = append(files, source.File{Path: directory + name, Size: aws.ToInt64(object.Size), Version: version})
		}
	}
	return files, nil
}

func (c *s3Backend) openFile(ctx context.Context, file source.File) (Object, error) {
	return &s3Object{ctx: ctx, client: c, file: file}, nil
}

type s3Object struct {
	ctx    context.Context // ctx is stored because io.ReaderAt has no context parameter
	client *s3Backend
	file   source.File
}

func (o *s3Object) Close() error { return nil }

func (o *s3Object) ReadAt(p []byte, offset int64) (int, error) {
	expectedBytes := int(max(min(int64(len(p)), o.file.Size-offset), 0))
	for readBytes, attempts := 0, 0; readBytes < expectedBytes; {
		n, isRetryable, err := o.readRange(p[readBytes:expectedBytes], offset+int64(readBytes))
		readBytes += n
		attempts++
		if err != nil && (!isRetryable || attempts == maxBodyAttempts || o.ctx.Err() != nil) {
			return readBytes, translateError(o.file.Path, err)
		}
	}
	if expectedBytes < len(p) {
		return expectedBytes, io.EOF
	}
	return expectedBytes, nil
}

// readRange reads len(p) bytes at offset with one ranged GetObject request. isRetryable is
// true if the response body was interrupted after n bytes.
func (o *s3Object) readRange(p []byte, offset int64) (n int, isRetryable bool, err error) {
	ctx, cancel := context.WithTimeout(o.ctx, readTimeout)
	defer cancel()
	bucket, key := splitURL(o.file.Path)
	byteRange := fmt.Sprintf("%d-%d", offset, offset+int64(len(p))-1)
	request := &s3.GetObjectInput{Bucket: &bucket, Key: &key, Range: aws.String("bytes=" + byteRange)}
	if etag, ok := strings.CutPrefix(o.file.Version, etagPrefix); ok {
		request.IfMatch = &etag
	}
	response, err := o.client.GetObject(ctx, request)
	if err != nil {
		return 0, false, err
	}
	defer response.Body.Close()
	if offset > 0 && !strings.HasPrefix(aws.ToString(response.ContentRange), "bytes "+byteRange) {
		return 0, false, fmt.Errorf("the response has Content-Range %q, expected bytes %s", aws.ToString(response.ContentRange), byteRange)
	}
	n, err = io.ReadFull(response.Body, p)
	if err != nil {
		return n, true, fmt.Errorf("the download was interrupted: %s", err.Error()) // err is not wrapped, so that callers do not treat io.EOF as the end of the file
	}
	return n, false, nil
}

func getHTTPStatus(err error) int {
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return response.HTTPStatusCode()
	}
	return 0
}

func translateError(url string, err error) error {
	switch getHTTPStatus(err) {
	case http.StatusNotFound:
		return errcode.NotFound.Errorf("%s: no such bucket or object", url)
	case http.StatusForbidden, http.StatusUnauthorized:
		return errcode.Denied.Errorf("%s: the object store denied access; check the AWS credentials", url)
	case http.StatusMovedPermanently:
		return errcode.Invalid.Errorf("%s: the bucket is in another region; set AWS_REGION", url)
	case http.StatusPreconditionFailed:
		return errcode.Unavailable.Errorf("%s: the object changed while being read", url)
	}
	return errcode.Unavailable.Errorf("%s: %w", url, err)
}
