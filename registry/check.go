package registry

import (
	"encoding/binary"
	"fmt"
)

// Report is the result of Check: the numbers of keys, revisions and sketches in the store,
// the database size in bytes, and any corruption.
type Report struct {
	Keys, Revisions, Sketches, Bytes int64
	// Problems describes each corruption that Check found. It is empty if the store is valid.
	Problems []string
}

// maxProblems is the maximum number of elements in Report.Problems.
const maxProblems = 100

func (report *Report) addProblem(location string, err error) {
	if err != nil && len(report.Problems) < maxProblems {
		report.Problems = append(report.Problems, fmt.Sprintf("%s: %v", location, err))
	}
}

// Check verifies every page, record and sketch in the store, and lists any corruption in
// Report.Problems. It blocks writes while it runs.
func (r *Registry) Check() (*Report, error) {
	r.writerMu.Lock() // bbolt's Tx.Check reads the freelist, which a write transaction modifies
	defer r.writerMu.Unlock()
	report := new(Report)
	return report, r.runReadTransaction(func(t tx) error {
		if t.bolt == nil {
			return nil
		}
		report.Bytes = t.bolt.Size()
		// bbolt's Tx.Check runs on a separate goroutine, where a memory fault cannot be recovered.
		// It is therefore called only after checkRecords and checkKeys have read the pages without
		// error.
		report.addProblem("pages", recoverCorruption(func() error {
			t.checkRecords(report)
			t.checkKeys(report)
			return nil
		}))
		if len(report.Problems) == 0 {
			for err := range t.bolt.Check() {
				report.addProblem("pages", err)
			}
		}
		return nil
	})
}

// checkRecords verifies the checksum of every record and decodes every sketch. It adds each
// error to report.
func (t tx) checkRecords(report *Report) {
	cursor := t.bolt.Cursor()
	for name, _ := cursor.First(); name != nil; name, _ = cursor.Next() {
		for key, record := range t.scanRecords(bucket(name), nil) {
			var err error
			if bucket(name) == sketchesBucket {
				report.Sketches++
				_, err = t.loadProfile(binary.BigEndian.Uint64(key))
			} else {
				_, err = verifyChecksum(bucket(name), key, record)
			}
			report.addProblem(fmt.Sprintf("%s %q", name, key), err)
		}
	}
}

// checkKeys verifies that the revision record, manifest and sketches of each head exist, and
// adds the counts and problems to report. It skips corrupt records, which checkRecords
// reports.
func (t tx) checkKeys(report *Report) {
	for key, record := range t.scanRecords(headsBucket, nil) {
		var head Revision
		if decodeRecord(headsBucket, key, record, &head) != nil {
			continue
		}
		prefix := keyPrefix(key)
		location := fmt.Sprintf("table %q, key %q", head.Table, head.ListKeyColumns())
		report.Keys++
		report.Revisions += int64(len(t.listKeys(revisionsBucket, prefix)))
		var lastNumber uint64
		_, _ = t.getRecord(countersBucket, prefix.makeCounterKey(), &lastNumber)
		if t.getRawRecord(revisionsBucket, prefix.makeRevisionKey(head.Number)) == nil || t.getRawRecord(manifestsBucket, prefix.makeRevisionKey(head.Number)) == nil || lastNumber < head.Number {
			report.addProblem(location, fmt.Errorf("revision %d has no revision record or manifest, or exceeds the counter value %d", head.Number, lastNumber))
		}
		manifests, _ := decodeRecords[manifest](t, manifestsBucket, prefix)
		for _, m := range manifests {
			for _, id := range m.listSketchIDs() {
				if t.getBucket(sketchesBucket).Bucket(encodeUint64(id)) == nil {
					report.addProblem(location, fmt.Errorf("sketch %d is missing", id))
				}
			}
		}
	}
}
