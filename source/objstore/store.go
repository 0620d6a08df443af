// Package objstore lists and reads files on the local file system and in S3. It confines
// access to a source.Roots, and detects files that change while they are read.
//
//	store := &objstore.Store{Roots: roots}
//	file, isDirectory, err := store.Stat(ctx, "s3://lake/orders.parquet")
//	object, err := store.Open(ctx, file)
//	defer object.Close()
//	err = objstore.ReadFull(object, buffer, offset)
//
// A Store and its Objects are safe for concurrent use.
package objstore

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/source"
)

// Store lists and reads local files and S3 objects, and rejects each path outside Roots. It
// is safe for concurrent use.
type Store struct {
	Roots *source.Roots

	firstSeen sync.Map // firstSeen is shared with each diskBackend as diskBackend.firstSeen

	connectOnce sync.Once
	s3          *s3Backend
	s3Err       error
}

// Object is an open file that supports random access. ReadAt returns an error whenever it
// reads fewer than len(p) bytes.
type Object interface {
	io.ReaderAt
	io.Closer
}

type backend interface {
	statPath(ctx context.Context, path string) (file source.File, directory bool, err error)
	listFiles(ctx context.Context, directory string, shouldDescend func(relative string) bool) ([]source.File, error)
	hasDirectory(ctx context.Context, path string) (bool, error)
	openFile(ctx context.Context, file source.File) (Object, error)
}

// IsRemote reports whether path is an object store URL. Requests to an object store have
// high latency, so callers should read RemoteReadBytes at a time.
func IsRemote(path string) bool {
	_, remote := source.ParseObjectURL(path)
	return remote
}

// ChooseReaderCount returns the number of goroutines for reading files. The result is
// GOMAXPROCS, raised to minRemoteReaders for remote files, whose reads are latency-bound.
func ChooseReaderCount(files []source.File) int {
	if len(files) > 0 && IsRemote(files[0].Path) {
		return max(minRemoteReaders, runtime.GOMAXPROCS(0))
	}
	return runtime.GOMAXPROCS(0)
}

func (s *Store) selectBackend(ctx context.Context, path string) (backend, error) {
	if _, err := s.Roots.Resolve(path); err != nil {
		return nil, err
	}
	return s.selectUnconfinedBackend(ctx, path)
}

func (s *Store) newDiskBackend() diskBackend {
	return diskBackend{roots: s.Roots, firstSeen: &s.firstSeen}
}

func (s *Store) selectUnconfinedBackend(ctx context.Context, path string) (backend, error) {
	if !IsRemote(path) {
		return s.newDiskBackend(), nil
	}
	s.connectOnce.Do(func() { s.s3, s.s3Err = newS3Backend(ctx) })
	return s.s3, s.s3Err
}

// Stat returns the metadata of the file at path, or reports that path is a directory. If
// path does not exist, it returns errcode.NotFound.
func (s *Store) Stat(ctx context.Context, path string) (file source.File, isDirectory bool, err error) {
	b, err := s.selectBackend(ctx, path)
	if err != nil {
		return source.File{}, false, err
	}
	return b.statPath(ctx, path)
}

// HasDirectory reports whether path is a local directory or a non-empty S3 prefix. It does
// not restrict path to s.Roots, because a root can be a subdirectory of a table whose log
// directory must be detected.
func (s *Store) HasDirectory(ctx context.Context, path string) (bool, error) {
	b, err := s.selectUnconfinedBackend(ctx, path)
	if err != nil {
		return false, err
	}
	return b.hasDirectory(ctx, path)
}

// CheckFilesUnchanged returns an error if a local file in files has changed since s first listed
// or opened it. It skips S3 objects, whose reads use an If-Match precondition.
func (s *Store) CheckFilesUnchanged(files []source.File) error {
	for _, file := range files {
		if err := s.newDiskBackend().checkFilesUnchanged(file.Path); err != nil {
			return err
		}
	}
	return nil
}

// List returns the files below directory, sorted by path. It enters a subdirectory only
// if shouldDescend returns true for its path relative to directory.
func (s *Store) List(ctx context.Context, directory string, shouldDescend func(relative string) bool) ([]source.File, error) {
	b, err := s.selectBackend(ctx, directory)
	if err != nil {
		return nil, err
	}
	files, err := b.listFiles(ctx, strings.TrimSuffix(directory, "/")+"/", shouldDescend)
	slices.SortFunc(files, func(a, b source.File) int { return strings.Compare(a.Path, b.Path) })
	return files, err
}

// Open returns an Object that reads file.Path. file.Size must be set. ctx also applies to
// each ReadAt call on the Object.
func (s *Store) Open(ctx context.Context, file source.File) (Object, error) {
	b, err := s.selectBackend(ctx, file.Path)
	if err != nil {
		return nil, err
	}
	return b.openFile(ctx, file)
}

// maxReadAllBytes is the maximum file size in bytes that ReadAll accepts. 4 GiB is much
// larger than the expected size of a table's log file.
const maxReadAllBytes = 4 << 30

// ReadAll returns the entire content of file. file.Size must come from List or Stat, and
// must not exceed maxReadAllBytes.
func (s *Store) ReadAll(ctx context.Context, file source.File) ([]byte, error) {
	if file.Size < 0 || file.Size > maxReadAllBytes {
		return nil, errcode.Limit.Errorf("%s: its size of %d bytes exceeds the limit of %d", file.Path, file.Size, int64(maxReadAllBytes))
	}
	object, err := s.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	data := make([]byte, file.Size)
	return data, ReadFull(object, data, 0)
}

// ReadFull reads len(p) bytes at offset. The range must be within the file's known size,
// so an early io.EOF is reported as truncation.
func ReadFull(r io.ReaderAt, p []byte, offset int64) error {
	n, err := r.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case err == io.EOF:
		return fmt.Errorf("the file ends at byte %d, expected at least %d: it is truncated, or it changed while being read",
			offset+int64(n), offset+int64(len(p)))
	}
	return err
}

// FetchFile returns a local path with the content of file. It downloads a remote file into
// scratchDirectory, and returns the resolved path of a local file.
func (s *Store) FetchFile(ctx context.Context, file source.File, scratchDirectory string) (string, error) {
	if !IsRemote(file.Path) {
		return s.Roots.Resolve(file.Path)
	}
	object, err := s.Open(ctx, file)
	if err != nil {
		return "", err
	}
	defer object.Close()
	return WriteTempFile(scratchDirectory, func(w io.Writer) error {
		// The wrapper hides w's ReadFrom method, so that the copy uses buffer and each read is
		// one full-size request.
		buffer := make([]byte, min(max(file.Size, 1), RemoteReadBytes))
		_, err := io.CopyBuffer(struct{ io.Writer }{w}, io.NewSectionReader(object, 0, file.Size), buffer)
		return err
	})
}

// WriteTempFile creates a file in directory, which must be a reserved scratch directory,
// fills it by calling write, and returns its path. On an error it removes the file.
func WriteTempFile(directory string, write func(io.Writer) error) (string, error) {
	file, err := os.CreateTemp(directory, "unskew-spool-")
	if err != nil {
		return "", source.WrapScratchError(err)
	}
	err = write(struct{ io.Writer }{file}) // the wrapper hides file.Close, which some encoders would call
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		os.Remove(file.Name())
		return "", err
	}
	return file.Name(), nil
}
