package registry

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/unskew/unskew/internal/errcode"
)

// formatVersion is the version of the store format that this package writes. checkFormat
// rejects a store with a higher version.
const formatVersion = 1

// ErrCorrupt is wrapped by the error for a corrupt page or record.
var ErrCorrupt = errors.New("the file is corrupt or is not a store")

// bucket is the name of a top-level bbolt bucket.
type bucket string

const (
	metaBucket      bucket = "meta"
	headsBucket     bucket = "heads"     // maps keyPrefix to the newest Revision, without HotKeys or Findings
	revisionsBucket bucket = "revisions" // maps keyPrefix and revision number to a Revision
	manifestsBucket bucket = "manifests" // maps keyPrefix and revision number to a manifest
	requestsBucket  bucket = "requests"  // maps keyPrefix and request ID to a revision number
	countersBucket  bucket = "counters"  // maps the hash of keyPrefix to the last assigned revision number
	sketchesBucket  bucket = "sketches"  // maps a sketch ID to a nested bucket with one encoded profile
	stagedBucket    bucket = "staged"    // maps a sketch ID to a stagedSketch, until a manifest references the sketch
)

// keyPrefix is the bbolt key prefix of all records of one profiled key: the table name, a NUL
// byte and a 16-byte hash of the column names.
type keyPrefix []byte

func makeTablePrefix(table string) []byte { return append([]byte(table), 0) }

func makeKeyPrefix(table string, columns []string) keyPrefix {
	names := sha256.New()
	for _, name := range columns {
		names.Write(append(encodeUint64(uint64(len(name))), name...))
	}
	return append(makeTablePrefix(table), names.Sum(nil)[:16]...)
}

func (p keyPrefix) makeRevisionKey(n uint64) []byte { return slices.Concat(p, encodeUint64(n)) }

func (p keyPrefix) makeRequestKey(id string) []byte { return slices.Concat(p, []byte(id)) }

// makeCounterKey returns the bbolt key of the revision counter for p. It is a hash of p, so
// that the counter, which DeleteTable retains, does not disclose the table name.
func (p keyPrefix) makeCounterKey() []byte {
	sum := sha256.Sum256(p)
	return sum[:16]
}

func encodeUint64(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

// tx wraps a bbolt transaction, and adds and verifies record checksums. The zero value behaves
// as a read-only empty store.
type tx struct{ bolt *bbolt.Tx }

func (t tx) getBucket(name bucket) *bbolt.Bucket {
	if t.bolt == nil {
		return nil
	}
	return t.bolt.Bucket([]byte(name))
}

func computeChecksum(key, value []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, value)
}

// addChecksum returns the record to store for value: the 4-byte big-endian CRC-32 of key and
// value, followed by value.
func addChecksum(key, value []byte) []byte {
	return slices.Concat(binary.BigEndian.AppendUint32(nil, computeChecksum(key, value)), value)
}

// verifyChecksum returns the value in record, or ErrCorrupt if its CRC-32 does not match key
// and that value. name is the bucket name for the error message. The result is valid until the
// transaction ends.
func verifyChecksum(name bucket, key, record []byte) ([]byte, error) {
	if len(record) < crc32.Size || binary.BigEndian.Uint32(record) != computeChecksum(key, record[crc32.Size:]) {
		return nil, fmt.Errorf("a record in %q has a checksum mismatch: %w", name, ErrCorrupt)
	}
	return record[crc32.Size:], nil
}

func decodeRecord(name bucket, key, record []byte, target any) error {
	value, err := verifyChecksum(name, key, record)
	if err != nil {
		return err
	}
	return json.Unmarshal(value, target)
}

// getRecord decodes the record at key in the bucket name into target. If the record does not
// exist, found is false and target is unchanged.
func (t tx) getRecord(name bucket, key []byte, target any) (found bool, err error) {
	record := t.getRawRecord(name, key)
	if record == nil {
		return false, nil
	}
	return true, decodeRecord(name, key, record, target)
}

// getRawRecord returns the record at key in the bucket name, including its checksum, or nil if
// it does not exist.
func (t tx) getRawRecord(name bucket, key []byte) []byte {
	if b := t.getBucket(name); b != nil {
		return b.Get(key)
	}
	return nil
}

func (t tx) putRecord(name bucket, key []byte, value any) error {
	encoded, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true)) // value may contain a file path that is not valid UTF-8
	if err != nil {
		return err
	}
	return t.putBytes(name, key, encoded)
}

func (t tx) putBytes(name bucket, key, value []byte) error {
	b, err := t.bolt.CreateBucketIfNotExists([]byte(name))
	if err != nil {
		return err
	}
	return b.Put(key, addChecksum(key, value))
}

func (t tx) deleteRecords(name bucket, keys ...[]byte) (err error) {
	if b := t.getBucket(name); b != nil {
		for _, key := range keys {
			err = errors.Join(err, b.Delete(key))
		}
	}
	return err
}

// scanRecords yields the raw records in the bucket name whose keys start with prefix, in key
// order. The bucket must not be modified during the iteration.
func (t tx) scanRecords(name bucket, prefix []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, record []byte) bool) {
		b := t.getBucket(name)
		if b == nil {
			return
		}
		cursor := b.Cursor()
		key, record := cursor.Seek(prefix)
		for key != nil && bytes.HasPrefix(key, prefix) && yield(key, record) {
			key, record = cursor.Next()
		}
	}
}

// listKeys returns the keys in the bucket name that start with prefix. The caller may delete
// records while iterating over the result, which scanRecords does not allow.
func (t tx) listKeys(name bucket, prefix []byte) (keys [][]byte) {
	for key := range t.scanRecords(name, prefix) {
		keys = append(keys, key)
	}
	return keys
}

// decodeRecords decodes, as a T, every record in the bucket name whose key starts with prefix.
func decodeRecords[T any](t tx, name bucket, prefix []byte) (values []*T, err error) {
	for key, record := range t.scanRecords(name, prefix) {
		value := new(T)
		if err := decodeRecord(name, key, record, value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

const formatKey = "format"

func (t tx) checkFormat(path string) error {
	var version int
	found, err := t.getRecord(metaBucket, []byte(formatKey), &version)
	if err != nil {
		return err
	}
	if !found {
		if name, _ := t.bolt.Cursor().First(); name != nil {
			return errcode.Invalid.Errorf("%s is a bbolt file with no format record, not an unskew store", path)
		}
	}
	if version > formatVersion {
		return errcode.Invalid.Errorf("store %s has format %d, and this version of unskew reads only up to %d; upgrade unskew",
			path, version, formatVersion)
	}
	return nil
}

func (t tx) writeFormatVersion() error {
	if t.getBucket(metaBucket) != nil {
		return nil
	}
	return t.putRecord(metaBucket, []byte(formatKey), formatVersion)
}
