package registry

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"go.etcd.io/bbolt"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/internal/scratch"
)

// compactTxBytes is the number of bytes that Compact copies in one transaction.
const compactTxBytes = 32 << 20

// Backup writes a consistent copy of the store to w. It first copies the store to a
// temporary file, so that a slow w does not keep a transaction open.
func (r *Registry) Backup(w io.Writer) error {
	if isMissingOrEmpty(r.path) {
		return errcode.NotFound.Errorf("there is no store at %s", r.path)
	}
	snapshot, err := r.newReplacement() // snapshot is only a temporary file, and never replaces the store
	if err != nil {
		return err
	}
	defer discardReplacement(snapshot)
	err = r.runReadTransaction(func(t tx) error {
		_, err := t.bolt.WriteTo(snapshot)
		return err
	})
	if err != nil {
		return err
	}
	if _, err := snapshot.Seek(0, io.SeekStart); err != nil {
		return err
	}
	// The anonymous struct hides File.WriteTo, with which io.CopyBuffer would ignore the 1 MiB
	// buffer.
	_, err = io.CopyBuffer(w, struct{ io.Reader }{snapshot}, make([]byte, 1<<20))
	return err
}

// Compact rewrites the store's file without its free pages, and returns the file size in bytes
// before and after. It blocks writes but not reads.
func (r *Registry) Compact() (before, after int64, err error) {
	err = r.runWithWriteLock(func(db *bbolt.DB) error {
		if err := runTransaction(db.View, r.path, func(tx) error { return nil }); err != nil {
			return err
		}
		replacement, err := r.newReplacement()
		if err != nil {
			return err
		}
		defer discardReplacement(replacement)
		before = getFileSize(r.path)
		return r.replaceStore(replacement, func(next *bbolt.DB) error {
			defer func(size int) { next.AllocSize = size }(next.AllocSize)
			next.AllocSize = 0 // disable preallocation, which would enlarge a small store
			return recoverCorruption(func() error { return bbolt.Compact(next, db, compactTxBytes) })
		})
	})
	return before, getFileSize(r.path), err
}

// Restore replaces the store with backup, which must pass Check. Unless replace is set, it
// returns errcode.Exists if the store contains profiles or schedules. If the old store is
// readable, its revision counters are preserved, so no revision number is reused.
func (r *Registry) Restore(backup io.Reader, replace bool) (*Report, error) {
	replacement, err := r.newReplacement()
	if err != nil {
		return nil, err
	}
	defer discardReplacement(replacement)
	if _, err := io.Copy(replacement.File, backup); err != nil {
		return nil, err
	}
	report, err := checkBackup(replacement.Name())
	if err != nil {
		return nil, errcode.Invalid.Errorf("the backup cannot be used, so nothing was changed: %s",
			strings.ReplaceAll(err.Error(), " "+replacement.Name(), ""))
	}
	installBackup := func(counters map[string]uint64) error {
		return r.replaceStore(replacement, func(next *bbolt.DB) error {
			return runTransaction(next.Update, replacement.Name(), func(t tx) error { return t.prepareRestoredFile(counters) })
		})
	}
	defer r.notifier.notifyAllTables()
	opened := false
	err = r.runWithWriteLock(func(db *bbolt.DB) error {
		opened = true
		counters := make(map[string]uint64)
		err := runTransaction(db.View, r.path, func(t tx) error {
			if !replace && len(t.listKeys(headsBucket, nil))+len(t.listKeys(bucket(Schedules), nil)) > 0 {
				return errcode.Exists.Errorf("store %s contains profiles or schedules; pass %s to discard them", r.path, option.Replace)
			}
			t.readCounters(counters)
			return nil
		})
		if err != nil && (!replace || !errors.Is(err, ErrCorrupt)) {
			return err
		}
		return installBackup(counters)
	})
	if !opened && replace && errors.Is(err, ErrCorrupt) {
		err = installBackup(nil)
	}
	return report, err
}

func checkBackup(path string) (*Report, error) {
	if isMissingOrEmpty(path) {
		return nil, errors.New("it is empty")
	}
	report, err := (&Registry{path: path, opts: Options{Shared: true}}).Check()
	switch {
	case errors.Is(err, ErrCorrupt):
		return nil, errors.New("it is truncated, corrupt or not a store")
	case err == nil && len(report.Problems) > 0:
		return nil, errors.New(report.Problems[0])
	}
	return report, err
}

// readCounters sets each entry of counters to the maximum of its current value and the stored
// revision counter. It skips corrupt records.
func (t tx) readCounters(counters map[string]uint64) {
	for key, record := range t.scanRecords(countersBucket, nil) {
		var n uint64
		if decodeRecord(countersBucket, key, record, &n) == nil {
			counters[string(key)] = max(counters[string(key)], n)
		}
	}
}

// prepareRestoredFile updates a backup, in the transaction t, so that it can replace the
// store. It sets each revision counter to the maximum of its stored value and its entry in
// counters, and deletes the Scratch records, Uploads records and staged sketches.
func (t tx) prepareRestoredFile(counters map[string]uint64) error {
	if counters != nil {
		t.readCounters(counters)
	}
	err := errors.Join(t.writeFormatVersion(), t.deleteRecords(bucket(Scratch), t.listKeys(bucket(Scratch), nil)...),
		t.deleteRecords(bucket(Uploads), t.listKeys(bucket(Uploads), nil)...))
	for key, n := range counters {
		err = errors.Join(err, t.putRecord(countersBucket, []byte(key), n))
	}
	stagedSketches, readErr := decodeRecords[stagedSketch](t, stagedBucket, nil)
	for _, s := range stagedSketches {
		err = errors.Join(err, t.deleteStagedSketches(s.ID))
	}
	return errors.Join(err, readErr)
}

// replaceStore opens replacement as a database, calls prepare on it, and commits it as the
// store. The new file is locked before the rename, so no other process can open it first.
func (r *Registry) replaceStore(replacement *scratch.Replacement, prepare func(*bbolt.DB) error) error {
	next, err := openFile(replacement.Name(), false)
	if err != nil {
		return err
	}
	err = prepare(next)
	if err == nil {
		err = replacement.Commit()
	}
	if err != nil {
		return errors.Join(err, next.Close())
	}
	if !r.opts.Shared {
		r.fileMu.Lock()
		r.db, next = next, r.db
		r.fileMu.Unlock()
	}
	return errors.Join(syncParentDirectory(r.resolvePath()), next.Close())
}

// resolvePath returns r.path with symbolic links resolved, or r.path unchanged if
// filepath.EvalSymlinks fails.
func (r *Registry) resolvePath() string {
	if path, err := filepath.EvalSymlinks(r.path); err == nil {
		return path
	}
	return r.path
}

// newReplacement creates an empty temporary file that can replace the store's file.
func (r *Registry) newReplacement() (*scratch.Replacement, error) {
	path := r.resolvePath()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, wrapStoreError(r.path, err)
	}
	replacement, err := scratch.NewReplacement(path)
	if err != nil {
		return nil, wrapStoreError(r.path, err)
	}
	return replacement, nil
}

// discardReplacement deletes the temporary file of replacement. It ignores errors, because the
// next Open removes any remaining temporary file.
func discardReplacement(replacement *scratch.Replacement) { _ = replacement.Discard() }

// removeAbandonedFiles removes the orphaned temporary files of crashed processes from the
// store's directory. Their names start with scratch.Prefix, or with the store's file name
// followed by ".spare-".
func (r *Registry) removeAbandonedFiles() {
	directory := filepath.Dir(r.resolvePath())
	scratch.SweepDirectory(directory, scratch.Prefix)
	scratch.SweepDirectory(directory, filepath.Base(r.resolvePath())+".spare-")
}

// Size returns the size of the store's file in bytes.
func (r *Registry) Size() int64 { return getFileSize(r.path) }

func getFileSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
