package join

import (
	"errors"

	"github.com/unskew/unskew/internal/scratch"
)

// ReserveScratch reserves a path in the directory parent. If record is not nil, it is
// called with that path and with the path of its lock file.
func ReserveScratch(parent string, record func(path string) error) (*scratch.Reservation, error) {
	reserved, err := scratch.ReservePath(parent)
	if err != nil || record == nil {
		return reserved, err
	}
	if err := errors.Join(record(reserved.Path), record(reserved.LockPath())); err != nil {
		return nil, errors.Join(err, reserved.Remove())
	}
	return reserved, nil
}
