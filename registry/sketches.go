package registry

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/unskew/unskew/stats"
)

// profileKey is the bbolt key of the encoded profile in a sketch's bucket. Each sketch has a
// separate bucket, because it can occupy a megabyte and bbolt rewrites an entire leaf page
// to change any value in that page.
const profileKey = "profile"

func (t tx) putSketch(encoded []byte) (id uint64, err error) {
	parent, err := t.bolt.CreateBucketIfNotExists([]byte(sketchesBucket))
	if err != nil {
		return 0, err
	}
	id, err = parent.NextSequence()
	if err != nil {
		return 0, err
	}
	b, err := parent.CreateBucket(encodeUint64(id))
	if err != nil {
		return 0, err
	}
	return id, b.Put([]byte(profileKey), addChecksum(encodeUint64(id), encoded))
}

func (t tx) putProfile(p *stats.Profile) (id uint64, err error) {
	encoded, err := p.MarshalBinary()
	if err != nil {
		return 0, err
	}
	return t.putSketch(encoded)
}

func (t tx) loadProfile(id uint64) (*stats.Profile, error) {
	parent := t.getBucket(sketchesBucket)
	if parent == nil || parent.Bucket(encodeUint64(id)) == nil {
		return nil, fmt.Errorf("sketch %d is missing: %w", id, ErrCorrupt)
	}
	encoded, err := verifyChecksum(sketchesBucket, encodeUint64(id), parent.Bucket(encodeUint64(id)).Get([]byte(profileKey)))
	if err != nil {
		return nil, err
	}
	p := new(stats.Profile)
	return p, p.UnmarshalBinary(encoded)
}

func (t tx) deleteSketches(ids []uint64) (err error) {
	for _, id := range ids {
		if parent := t.getBucket(sketchesBucket); parent != nil && parent.Bucket(encodeUint64(id)) != nil {
			err = errors.Join(err, parent.DeleteBucket(encodeUint64(id)))
		}
	}
	return err
}

// mergeBatchSize is the number of sketches that mergeSketches decodes per merge, which bounds
// its memory use.
const mergeBatchSize = 16

// mergeSketches loads the profiles with the sketch IDs in ids, and returns their merged
// profile. ids must not be empty.
func (t tx) mergeSketches(ids []uint64) (*stats.Profile, error) {
	var group []*stats.Profile
	for chunk := range slices.Chunk(ids, mergeBatchSize) {
		for _, id := range chunk {
			p, err := t.loadProfile(id)
			if err != nil {
				return nil, err
			}
			group = append(group, p)
		}
		if len(group) > 1 {
			merged, err := stats.MergeProfiles(group...)
			if err != nil {
				return nil, err
			}
			group = []*stats.Profile{merged}
		}
	}
	return group[0], nil
}

// stagedTTL is the age after which sweepStagedSketches deletes a staged sketch, on the
// assumption that the process that staged it has exited.
const stagedTTL = 7 * 24 * time.Hour

// StageParts moves the profiles of parts from memory into the store, where they are
// invisible until they are published. One Write can then have more parts than fit in
// memory. Call DiscardParts for parts that will not be published.
func (r *Registry) StageParts(parts []*PendingPart) error {
	if err := encodeProfiles(parts); err != nil {
		return err
	}
	ids := make([]uint64, len(parts))
	err := r.runWriteTransaction(func(t tx) error {
		if err := t.sweepStagedSketches(); err != nil {
			return err
		}
		for i, part := range parts {
			id, err := t.putSketch(part.encoded)
			if err != nil {
				return err
			}
			if err := t.putRecord(stagedBucket, encodeUint64(id), stagedSketch{ID: id, Time: time.Now().UTC()}); err != nil {
				return err
			}
			ids[i] = id
		}
		return nil
	})
	if err != nil {
		return err
	}
	for i, part := range parts {
		part.Sketch = ids[i]
		part.profile = nil
		part.encoded = nil
	}
	return nil
}

type stagedSketch struct {
	ID   uint64    `json:"id"`
	Time time.Time `json:"time"`
}

// DiscardParts deletes the sketch of each element of parts that StageParts has stored and
// Publish has not published.
func (r *Registry) DiscardParts(parts []*PendingPart) error {
	var ids []uint64
	for _, part := range parts {
		if part.profile == nil {
			ids = append(ids, part.Sketch)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	return r.runWriteTransaction(func(t tx) error { return t.deleteStagedSketches(ids...) })
}

func (t tx) deleteStagedSketches(ids ...uint64) (err error) {
	for _, id := range ids {
		if t.getRawRecord(stagedBucket, encodeUint64(id)) != nil {
			err = errors.Join(err, t.deleteRecords(stagedBucket, encodeUint64(id)), t.deleteSketches([]uint64{id}))
		}
	}
	return err
}

// sweepStagedSketches deletes the staged sketches that are older than stagedTTL.
func (t tx) sweepStagedSketches() error {
	stagedSketches, err := decodeRecords[stagedSketch](t, stagedBucket, nil)
	for _, s := range stagedSketches {
		if time.Since(s.Time) > stagedTTL {
			err = errors.Join(err, t.deleteStagedSketches(s.ID))
		}
	}
	return err
}
