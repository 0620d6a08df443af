package workflow

import (
	"archive/zip"
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/scratch"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/objstore"
	"github.com/unskew/unskew/spark/eventlog"
)

const (
	zipMagic = "PK\x03\x04"
	// maxLogDepth is the number of directory levels that are searched for logs. Databricks delivers
	// them to CLUSTER/eventlog/DRIVER/CONTEXT.
	maxLogDepth = 4
)

// logSet contains the event logs at one location or in one upload.
type logSet struct {
	logs []eventlog.Log
	// cleanups release the files that logs read.
	cleanups []func() error
}

func (s *logSet) Close() {
	for _, cleanup := range s.cleanups {
		_ = cleanup() // the files were only read, and an abandoned temporary file is swept later
	}
}

// openLocation sets s.logs to the logs at location: a file, a zip archive or a directory, which must
// be inside roots.
func (s *logSet) openLocation(ctx context.Context, roots *source.Roots, location string) error {
	location, err := roots.Resolve(strings.TrimPrefix(strings.TrimPrefix(location, "file://"), "file:"))
	if err != nil {
		return err
	}
	store := &objstore.Store{Roots: roots}
	openFile := func(file source.File) (objstore.Object, error) {
		if objstore.IsRemote(file.Path) {
			return store.Open(ctx, file)
		}
		// A new Store has not listed file, so it accepts a log that has grown since the listing.
		return (&objstore.Store{Roots: roots}).Open(ctx, file)
	}
	file, isDirectory, err := store.Stat(ctx, location)
	files := []source.File{file}
	if err == nil && isDirectory {
		files, err = store.List(ctx, location, func(relative string) bool { return strings.Count(relative, "/") < maxLogDepth })
	}
	if err != nil {
		return err
	}
	if !isDirectory {
		object, err := openFile(file)
		if err != nil {
			return err
		}
		s.cleanups = append(s.cleanups, object.Close)
		if magic := make([]byte, len(zipMagic)); objstore.ReadFull(object, magic, 0) == nil && string(magic) == zipMagic {
			return s.openRemoteOrLocalZip(object, file)
		}
	}
	var logFiles []eventlog.File
	for _, file := range files {
		logFiles = append(logFiles, eventlog.File{Path: file.Path, Size: file.Size, Open: func() (io.ReadCloser, error) {
			object, err := openFile(file)
			return readCloser{Reader: newSequentialReader(object, file), Closer: object}, err
		}})
	}
	s.logs = eventlog.FindLogs(logFiles)
	if !isDirectory { // a file that is named explicitly is read even if it is hidden or empty
		s.logs = []eventlog.Log{{Path: file.Path, Files: logFiles}}
	}
	return nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

// newSequentialReader returns a reader of object, the content of file, that makes large requests to an
// object store.
func newSequentialReader(object objstore.Object, file source.File) io.Reader {
	reader := io.NewSectionReader(object, 0, file.Size)
	if objstore.IsRemote(file.Path) {
		return bufio.NewReaderSize(reader, objstore.RemoteReadBytes)
	}
	return reader
}

// openRemoteOrLocalZip opens object, the zip archive file. It downloads a remote archive first,
// because package zip reads in small pieces.
func (s *logSet) openRemoteOrLocalZip(object objstore.Object, file source.File) error {
	if objstore.IsRemote(file.Path) {
		return s.openStream(newSequentialReader(object, file))
	}
	return s.openZip(object, file.Size)
}

// openStream sets s.logs to the log that stream contains, or to the logs in it if it is a zip archive.
func (s *logSet) openStream(stream io.Reader) error {
	buffered := bufio.NewReader(stream)
	if magic, err := buffered.Peek(len(zipMagic)); err != nil && err != io.EOF {
		return err
	} else if string(magic) != zipMagic {
		s.logs = []eventlog.Log{{Files: []eventlog.File{{Path: "the input", Open: func() (io.ReadCloser, error) { return io.NopCloser(buffered), nil }}}}}
		return nil
	}
	file, reserved, err := scratch.CreateFile(os.TempDir())
	if err != nil {
		return source.WrapScratchError(err)
	}
	s.cleanups = append(s.cleanups, file.Close, reserved.Remove)
	size, err := io.Copy(file, io.LimitReader(buffered, maxSpooledBytes))
	if err == nil && size == maxSpooledBytes {
		err = errcode.Limit.Errorf("the zip archive exceeds the limit of %d GiB", maxSpooledBytes>>30)
	}
	if err != nil {
		return err
	}
	return s.openZip(file, size)
}

func (s *logSet) openZip(archive io.ReaderAt, size int64) error {
	reader, err := zip.NewReader(archive, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // no entry is extracted, so its path is harmless
		return errcode.Invalid.Errorf("the zip archive is truncated or corrupt: %w", err)
	}
	var files []eventlog.File
	for _, entry := range reader.File {
		files = append(files, eventlog.File{Path: entry.Name, Size: int64(entry.UncompressedSize64), Open: func() (io.ReadCloser, error) {
			content, err := entry.Open()
			return zipEntryReader{content}, wrapZipError(err)
		}})
	}
	s.logs = eventlog.FindLogs(files)
	return nil
}

// zipEntryReader reports the errors of a zip entry as invalid input.
type zipEntryReader struct{ io.ReadCloser }

func (r zipEntryReader) Read(buffer []byte) (int, error) {
	n, err := r.ReadCloser.Read(buffer)
	return n, wrapZipError(err)
}

func wrapZipError(err error) error {
	if err == nil || err == io.EOF || errcode.IsClassified(err) {
		return err
	}
	return errcode.Invalid.Errorf("the zip archive is corrupt: %w", err)
}

// MaxListedApplications is the maximum number of logs whose header listApplications reads.
const MaxListedApplications = 200

// LoggedApplication is one element of a directory of event logs.
type LoggedApplication struct {
	// Only the header fields of Application are set. See eventlog.Log.ReadHeader.
	*eventlog.Application
	Log eventlog.Log
}

// listApplications returns the applications of the last MaxListedApplications of s.logs, newest first.
// An application's ID contains its start time, so those are the latest. It omits any other file.
func (s *logSet) listApplications(ctx context.Context) (applications []LoggedApplication, err error) {
	for _, log := range s.logs[max(len(s.logs)-MaxListedApplications, 0):] {
		switch header, err := log.ReadHeader(ctx); {
		case err == nil:
			applications = append(applications, LoggedApplication{Application: header, Log: log})
		case !errors.Is(err, eventlog.ErrNotEventLog):
			return nil, err
		}
	}
	slices.SortStableFunc(applications, func(a, b LoggedApplication) int { return cmp.Compare(b.Start.UnixMilli(), a.Start.UnixMilli()) })
	return applications, nil
}
