// Package scratch reserves paths for temporary files and directories, and removes
// those that a killed process did not remove.
//
// A reservation is a lock file in the same directory as the path, which its process holds until
// Remove. The operating system releases the lock when that process terminates, so any
// other process can detect that the path is abandoned. A reservation
// outside the system's temporary directory also has a symbolic link inside it, so
// SweepDirectory(os.TempDir(), Prefix) finds every reservation of the current user.
//
//	reserved, err := scratch.ReservePath(directory)
//	...
//	defer reserved.Remove()
//	err = os.Mkdir(reserved.Path, 0o700)
package scratch

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Prefix is the file name prefix of every reservation. Spark and unskew both skip files with
// this prefix when they list a table.
const Prefix = ".unskew-tmp-"

const (
	lockSuffix = ".lock"
	linkSuffix = ".link"
)

// Reservation is a temporary path that is locked by this process until Remove is called.
type Reservation struct {
	// Path is the reserved absolute path, at which the caller creates a file or a directory.
	Path string

	lock *os.File
	link string // link is empty if Path is in the system's temporary directory
}

// ReservePath reserves an unused path in directory whose base name starts with Prefix. It
// first removes the abandoned reservations in directory.
func ReservePath(directory string) (*Reservation, error) {
	directory, err := filepath.Abs(directory)
	if err != nil {
		return nil, err
	}
	tempDirectory, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	SweepDirectory(directory, Prefix)
	for {
		id := strings.ToLower(rand.Text()[:16])
		r := &Reservation{Path: filepath.Join(directory, Prefix+id)}
		r.lock, err = openLockFile(r.LockPath())
		if err != nil {
			return nil, err
		}
		// If the file system does not support flock, the reservation is still usable, but
		// SweepDirectory never removes it.
		if errors.Is(acquireLock(r.lock), errLocked) {
			r.lock.Close()
			continue // a concurrent SweepDirectory locked the new file first, and removes it as abandoned
		}
		if directory != tempDirectory {
			r.link = filepath.Join(tempDirectory, Prefix+id+linkSuffix)
			_ = os.Symlink(r.Path, r.link) // if Symlink fails, the next ReservePath call for directory still removes an abandoned r.Path
		}
		return r, nil
	}
}

// CreateFile calls ReservePath and creates a file with owner-only permissions at the
// reserved path. The caller must close the file and remove the reservation.
func CreateFile(directory string) (*os.File, *Reservation, error) {
	reserved, err := ReservePath(directory)
	if err != nil {
		return nil, nil, err
	}
	file, err := os.OpenFile(reserved.Path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, nil, errors.Join(err, reserved.Remove())
	}
	return file, reserved, nil
}

// LockPath returns the path of the reservation's lock file.
func (r *Reservation) LockPath() string { return r.Path + lockSuffix }

// Remove deletes the file or directory at r.Path and releases the reservation. It is a no-op
// if r is nil or has been removed.
func (r *Reservation) Remove() error {
	if r == nil || r.lock == nil {
		return nil
	}
	defer func() {
		r.lock.Close()
		r.lock = nil
	}()
	if err := os.RemoveAll(r.Path); err != nil {
		return err // the lock file and the link are retained, so a later SweepDirectory retries the removal
	}
	if r.link != "" {
		_ = os.Remove(r.link) // if Remove fails, a later SweepDirectory call deletes r.link
	}
	return os.RemoveAll(r.LockPath())
}

// SweepDirectory removes the current user's abandoned reservations in directory whose names start
// with prefix, including the targets of reservation links in directory. It ignores removal
// errors.
func SweepDirectory(directory, prefix string) {
	listing, err := os.Open(directory)
	if err != nil {
		return
	}
	names, _ := listing.Readdirnames(0)
	listing.Close()
	for _, name := range names {
		path := filepath.Join(directory, name)
		if !strings.HasPrefix(name, prefix) || !isOwnedByCurrentUser(path) {
			continue
		}
		if strings.HasSuffix(name, linkSuffix) {
			sweepLink(path)
		} else {
			// The reservation's symbolic link is also removed, because a concurrent sweepLink skips a
			// locked reservation.
			path = strings.TrimSuffix(path, lockSuffix)
			removeReservationIfAbandoned(&Reservation{Path: path, link: filepath.Join(os.TempDir(), filepath.Base(path)+linkSuffix)})
		}
	}
}

func sweepLink(link string) {
	target, err := os.Readlink(link)
	if err != nil {
		return
	}
	reserved := &Reservation{Path: target, link: link}
	if _, err := os.Lstat(reserved.LockPath()); errors.Is(err, fs.ErrNotExist) {
		_ = os.Remove(link)
		return
	}
	removeReservationIfAbandoned(reserved)
}

func removeReservationIfAbandoned(r *Reservation) {
	lock, err := openLockFile(r.LockPath())
	if err != nil {
		return
	}
	if acquireLock(lock) != nil {
		lock.Close()
		return
	}
	r.lock = lock
	_ = r.Remove()
}

var errLocked = errors.New("another process holds the lock")

// acquireLock locks file without blocking. It returns errLocked if file is already locked,
// or if the previous lock owner unlinked file before releasing the lock.
func acquireLock(file *os.File) error {
	if err := tryLock(file); err != nil {
		return err
	}
	opened, _ := file.Stat()
	current, err := os.Lstat(file.Name())
	if err != nil || !os.SameFile(opened, current) {
		return errLocked
	}
	return nil
}
