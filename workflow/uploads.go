package workflow

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/source/resolve"
	"github.com/unskew/unskew/workflow/access"
)

// getUploadDirectory returns the directory of table's retained uploads, relative to a data
// root. Its name starts with an underscore, so that a scan of the root skips it.
func getUploadDirectory(table string) string {
	sum := sha256.Sum256([]byte(table))
	return filepath.Join("_uploads", hex.EncodeToString(sum[:8]))
}

// saveAndProfileUpload saves the stream as a new file under caller.LocalRoot, and profiles that
// file. An upload is retained only while a profile references it.
func (t *streamTask) saveAndProfileUpload(ctx context.Context, caller *access.Caller) (*ProfileResult, error) {
	request := t.request
	if len(request.Columns) > 0 || request.Destination.Part != "" || request.Destination.DryRun {
		return nil, errcode.Invalid.Errorf("only a whole table's data can be kept: not plain rows, a part or a dry run")
	}
	path, pending, err := t.reserveUpload(caller, request.Destination.Table)
	if err != nil {
		return nil, err
	}
	defer func() { _ = t.removeUnreferencedUploads(pending) }() // RemoveAbandonedUploads retries after a failure

	if err := t.saveStream(path); err != nil {
		return nil, err
	}
	table, err := resolve.Open(ctx, path, request.Options)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	scanned, err := t.scanTable(ctx, table)
	if err != nil {
		return nil, err
	}
	readOptions := storedOptions{Options: request.Options, KeyType: request.Keys.ReadAs}.encodeJSON()
	return t.publishProfiles(ctx, publication{Destination: request.Destination, readOptions: readOptions}, scanned)
}

func (t *streamTask) saveStream(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	t.stream.isSpooled = true
	_, err = io.Copy(file, t.stream)
	return t.stream.selectError(errors.Join(err, file.Sync(), file.Close()))
}

// reserveUpload creates table's upload directory under caller.LocalRoot, and returns an
// unused path in it. It stores pending records for path and for the table's earlier uploads,
// so that unreferenced files are removed even after a crash.
func (w *Workflow) reserveUpload(caller *access.Caller, table string) (path string, pending []registry.Record, err error) {
	earlier, err := w.listUploads(table)
	if err != nil {
		return "", nil, err
	}
	if caller.LocalRoot == "" {
		return "", nil, errcode.Denied.Errorf("an upload can be kept only by a server with a %s directory that the caller may use", option.DataRoot)
	}
	directory, err := caller.Roots.Resolve(filepath.Join(caller.LocalRoot, getUploadDirectory(table)))
	if err != nil {
		return "", nil, err
	}
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return "", nil, err
	}
	path = filepath.Join(directory, strings.ToLower(rand.Text()[:12])+".dat")
	for _, candidate := range append(earlier, path) {
		if _, err := caller.Roots.Resolve(candidate); err == nil {
			pending = append(pending, registry.Record{Collection: registry.Uploads, ID: candidate, Value: []byte(table)})
		}
	}
	return path, pending, w.registry.SaveRecords(pending...)
}

// RemoveAbandonedUploads removes the unreferenced upload files that remain after a crash.
// Call it before any other method.
func (w *Workflow) RemoveAbandonedUploads() error {
	pending, err := w.registry.ListRecords(registry.Uploads)
	if err != nil || len(pending) == 0 {
		return err
	}
	return w.removeUnreferencedUploads(pending)
}

// removeUnreferencedUploads removes each file in pending that no profile of its table
// references. If the lookup or removal fails, the file's record is retained for a retry.
func (w *Workflow) removeUnreferencedUploads(pending []registry.Record) error {
	var deletions []registry.Record
	for _, record := range pending {
		referenced, err := w.listUploads(string(record.Value))
		if err == nil && !slices.Contains(referenced, record.ID) {
			err = os.Remove(record.ID)
		}
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			deletions = append(deletions, registry.Record{Collection: registry.Uploads, ID: record.ID})
		}
	}
	return w.registry.SaveRecords(deletions...)
}

// listUploads returns the paths of the uploads that table's profiles refer to.
func (w *Workflow) listUploads(table string) (paths []string, err error) {
	revisions, err := w.registry.ListLatestRevisions(table)
	for _, revision := range revisions {
		if strings.HasSuffix(filepath.Dir(revision.Origin.Source), string(filepath.Separator)+getUploadDirectory(table)) {
			paths = append(paths, revision.Origin.Source)
		}
	}
	return paths, err
}

// removeUploadDirectories removes the parent directories of paths, which are table's
// uploads, and table's upload directory under caller.LocalRoot. It skips directories outside
// caller.Roots.
func removeUploadDirectories(caller *access.Caller, table string, paths []string) error {
	var directories []string
	for _, path := range paths {
		directories = append(directories, filepath.Dir(path))
	}
	if caller.LocalRoot != "" {
		directories = append(directories, filepath.Join(caller.LocalRoot, getUploadDirectory(table)))
	}
	var errs []error
	for _, directory := range directories {
		if resolved, err := caller.Roots.Resolve(directory); err == nil {
			errs = append(errs, os.RemoveAll(resolved))
		}
	}
	return errors.Join(errs...)
}
