package registry

import (
	"bytes"
	"errors"
)

// Collection is the name of a bbolt bucket of key-value records that the server stores. The
// registry does not parse the values.
type Collection string

// These constants are the values of Collection. Each collection is stored in a bbolt bucket
// of the same name.
const (
	Jobs      Collection = "jobs"
	Results   Collection = "results"
	Schedules Collection = "schedules"
	// Scratch contains the paths of the temporary files of running jobs. The paths are
	// machine-specific, so Restore deletes these records.
	Scratch Collection = "scratch"
	// Uploads maps the path of each stored upload that is being written or replaced to its table
	// name. The paths are machine-specific, so Restore deletes these records.
	Uploads Collection = "uploads"
)

// Record is a key-value pair in a Collection. The length of ID must be 1 to 32,768 bytes.
type Record struct {
	Collection Collection
	ID         string
	Value      []byte
}

// SaveRecords writes records in one transaction. A record whose Value is nil is deleted.
func (r *Registry) SaveRecords(records ...Record) error {
	return r.runWriteTransaction(func(t tx) (err error) {
		for _, record := range records {
			if record.Value == nil {
				err = errors.Join(err, t.deleteRecords(bucket(record.Collection), []byte(record.ID)))
			} else {
				err = errors.Join(err, t.putBytes(bucket(record.Collection), []byte(record.ID), record.Value))
			}
		}
		return err
	})
}

// LoadRecord returns the value of the record id in collection, or nil if it does not exist.
func (r *Registry) LoadRecord(collection Collection, id string) (value []byte, err error) {
	err = r.runReadTransaction(func(t tx) error {
		if record := t.getRawRecord(bucket(collection), []byte(id)); record != nil {
			value, err = verifyChecksum(bucket(collection), []byte(id), record)
			value = bytes.Clone(value)
		}
		return err
	})
	return value, err
}

// ListRecords returns the records of collection, sorted by ID.
func (r *Registry) ListRecords(collection Collection) (records []Record, err error) {
	err = r.runReadTransaction(func(t tx) error {
		for id, record := range t.scanRecords(bucket(collection), nil) {
			value, err := verifyChecksum(bucket(collection), id, record)
			if err != nil {
				return err
			}
			records = append(records, Record{Collection: collection, ID: string(id), Value: bytes.Clone(value)})
		}
		return nil
	})
	return records, err
}
