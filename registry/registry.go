// Package registry stores numbered revisions of each key's profile in one bbolt file,
// together with the server's jobs and schedules. docs/store-format.md describes the file.
//
//	store, err := registry.Open(path, registry.Options{})
//	...
//	defer store.Close()
//	_, err = store.Publish(registry.Write{Table: "orders", Changes: []registry.Change{{
//		Key: []string{"customer_id"},
//		Put: []*registry.PendingPart{registry.NewPendingPart("2026-01-01", profile)},
//	}}})
//	...
//	revision, err := store.GetRevision(registry.Query{Table: "orders"})
//
// A key's head is its newest revision. A Registry is safe for concurrent use. Each method
// that writes is atomic, and returns after its change is durable.
package registry

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
)

// These constants are the defaults of Options.Revisions, Options.Sketches and Options.Parts,
// the retention limits for each key.
const (
	DefaultRevisions = 1000
	DefaultSketches  = 10
	DefaultParts     = 1000
)

// lockTimeout is the timeout for acquiring the file lock. The value is empirical: it exceeds
// the duration of another process's write, but fails quickly if a running server has locked
// the store.
const lockTimeout = 1500 * time.Millisecond

// Options sets a store's locking mode and retention limits.
type Options struct {
	// Shared locks the file only during each call, so that several processes can use one store.
	// If Shared is set, a missing file is created by the first write instead of by Open.
	Shared bool
	// Revisions is the maximum number of revisions retained for each key.
	Revisions int
	// Sketches is the number of newest revisions of each key whose sketches are retained.
	Sketches int
	// Parts is the maximum number of parts of a key. If a write exceeds it, the first parts in
	// CompareNames order are compacted into one part.
	Parts int
}

// Registry is an open bbolt store of profiles, jobs and schedules. It is safe for concurrent
// use.
type Registry struct {
	path string
	opts Options

	writerMu sync.Mutex   // writerMu is held while the file is modified or replaced
	fileMu   sync.RWMutex // fileMu is held exclusively to replace db, or to lock a shared file
	db       *bbolt.DB    // db is nil if opts.Shared is set

	notifier notifier
}

// Open opens the store at path with the locking mode and retention limits in opts. A zero
// limit selects its default. Unless opts.Shared is set, Open creates a missing file and locks
// it until Close.
func Open(path string, opts Options) (*Registry, error) {
	opts.Revisions = cmp.Or(opts.Revisions, DefaultRevisions)
	opts.Sketches = min(cmp.Or(opts.Sketches, DefaultSketches), opts.Revisions)
	opts.Parts = cmp.Or(opts.Parts, DefaultParts)
	if opts.Sketches < 1 || opts.Parts < 2 {
		return nil, errcode.Invalid.Errorf("a store must keep at least 1 revision, 1 sketch and 2 parts of each key")
	}
	r := &Registry{path: path, opts: opts}
	r.removeAbandonedFiles()
	if opts.Shared {
		return r, nil
	}
	var err error
	r.db, err = openFile(path, false)
	if err != nil {
		return nil, err
	}
	if err := r.runReadTransaction(func(tx) error { return nil }); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Close waits for in-flight transactions to finish, and releases the file and its lock.
func (r *Registry) Close() error {
	r.fileMu.Lock()
	defer r.fileMu.Unlock()
	if r.db == nil {
		return nil
	}
	return r.db.Close()
}

// runReadTransaction calls read in a read-only transaction. A missing shared store reads as empty.
func (r *Registry) runReadTransaction(read func(tx) error) error {
	r.fileMu.RLock()
	defer r.fileMu.RUnlock()
	db := r.db
	if db == nil {
		if isMissingOrEmpty(r.path) {
			return read(tx{})
		}
		var err error
		db, err = openFile(r.path, true)
		if err != nil {
			return err
		}
		defer db.Close()
	}
	return runTransaction(db.View, r.path, read)
}

// runWriteTransaction calls write in a read-write bbolt transaction, and commits it with the
// format version if write returns nil.
func (r *Registry) runWriteTransaction(write func(tx) error) error {
	return r.runWithWriteLock(func(db *bbolt.DB) error {
		return runTransaction(db.Update, r.path, func(t tx) error {
			if err := write(t); err != nil {
				return err
			}
			return t.writeFormatVersion()
		})
	})
}

// runWithWriteLock calls use with the open database, while holding writerMu and the exclusive
// file lock.
func (r *Registry) runWithWriteLock(use func(*bbolt.DB) error) error {
	r.writerMu.Lock()
	defer r.writerMu.Unlock()
	if !r.opts.Shared {
		return use(r.db)
	}
	r.fileMu.Lock()
	defer r.fileMu.Unlock()
	db, err := openFile(r.path, false)
	if err != nil {
		return err
	}
	defer db.Close()
	return use(db)
}

// runTransaction checks the store's format and runs body, in the transaction that begin
// starts. Errors from bbolt and corruption errors are wrapped with path.
func runTransaction(begin func(func(*bbolt.Tx) error) error, path string, body func(tx) error) error {
	var bodyErr error
	err := recoverCorruption(func() error {
		return begin(func(bolt *bbolt.Tx) error {
			t := tx{bolt: bolt}
			bodyErr = t.checkFormat(path)
			if bodyErr == nil {
				bodyErr = body(t)
			}
			return bodyErr
		})
	})
	if err != nil && (bodyErr == nil || errors.Is(err, ErrCorrupt)) {
		return wrapStoreError(path, err)
	}
	return err
}

// recoverCorruption calls use. It converts a memory fault or a panic inside bbolt, which
// is how bbolt reports a corrupt page, to ErrCorrupt. Any other panic is a bug, and is
// returned as an *errcode.PanicError.
func recoverCorruption(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		value := recover()
		if value == nil {
			return
		}
		panicked := errcode.NewPanicError(value)
		_, isMemoryFault := value.(interface{ Addr() uintptr })
		if isMemoryFault || strings.HasPrefix(panicked.Function, "go.etcd.io/bbolt") {
			err = fmt.Errorf("%w (%v)", ErrCorrupt, value)
		} else {
			err = panicked
		}
	}()
	return use()
}

// wrapStoreError wraps err with the store's path. If err is ErrCorrupt, the message also
// refers to option.CheckStore and option.RestoreStore.
func wrapStoreError(path string, err error) error {
	if errors.Is(err, ErrCorrupt) {
		return fmt.Errorf("store %s: %w; see %s and %s", path, err, option.CheckStore, option.RestoreStore)
	}
	return fmt.Errorf("store %s: %w", path, err)
}

func isMissingOrEmpty(path string) bool {
	info, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0
}

// openFile opens and locks the bbolt file at path. Unless readOnly is set, it creates a
// missing file and its directory.
func openFile(path string, readOnly bool) (*bbolt.DB, error) {
	isNew := !readOnly && isMissingOrEmpty(path)
	if isNew {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, wrapStoreError(path, err)
		}
	}
	var db *bbolt.DB
	var file *os.File
	err := recoverCorruption(func() (err error) {
		db, err = bbolt.Open(path, 0o600, &bbolt.Options{
			Timeout: lockTimeout, ReadOnly: readOnly, PreLoadFreelist: true, FreelistType: bbolt.FreelistMapType, NoStatistics: true,
			OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
				file, err = os.OpenFile(name, flag, mode)
				return file, err
			},
		})
		return err
	})
	if err == nil && isTruncated(db, file) {
		db.Close()
		return nil, wrapStoreError(path, fmt.Errorf("%w (it is truncated)", ErrCorrupt))
	}
	_, isPanic := errors.AsType[*errcode.PanicError](err)
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, errcode.Unavailable.Errorf("store %s is in use by another process; "+
			"if that is an unskew server, connect to it with %s", path, option.Server)
	case errors.Is(err, ErrCorrupt) || isPanic:
		unlockAndCloseFile(file)
		return nil, wrapStoreError(path, err)
	case err != nil:
		if !errcode.IsClassified(err) {
			err = fmt.Errorf("%w (%w)", ErrCorrupt, err)
		} else if isNew && file != nil {
			os.Remove(path) // a partially written header would be reported as corruption on reopening
		}
		return nil, wrapStoreError(path, err)
	case wasReplaced(file, path): // Compact or Restore replaced the file during the lock wait
		db.Close()
		return openFile(path, readOnly)
	case isNew:
		if err := syncParentDirectory(path); err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	return db, nil
}

// isTruncated reports whether file is smaller than the database size that db records.
func isTruncated(db *bbolt.DB, file *os.File) (truncated bool) {
	_ = db.View(func(t *bbolt.Tx) error { // View fails only if db is closed
		info, err := file.Stat()
		truncated = err == nil && info.Size() < t.Size()
		return nil
	})
	return truncated
}

func wasReplaced(file *os.File, path string) bool {
	opened, _ := file.Stat()
	current, err := os.Stat(path)
	return err == nil && !os.SameFile(opened, current)
}
