package registry

import (
	"slices"
	"time"

	"github.com/unskew/unskew/advisor/wording"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/stats"
)

// Revision contains the row counts, distinct count and hot keys of one version of a key's
// profile. It is retained after its sketches are deleted.
type Revision struct {
	Table string          `json:"table"`
	Key   []schema.Column `json:"key"`
	// Number is a per-key sequence number that starts at 1. It is never reused, even after
	// DeleteTable or Restore.
	Number  uint64    `json:"number"`
	Created time.Time `json:"created"`
	// Checked is the last time at which the revision was verified to match its source.
	Checked   time.Time `json:"checked"`
	RequestID string    `json:"requestId,omitempty"`

	Rows     int64   `json:"rows"`
	NullRows int64   `json:"nullRows"`
	Distinct int64   `json:"distinct"`
	Exact    bool    `json:"exact"`
	TopShare float64 `json:"topShare"`
	Parts    int     `json:"parts"`

	// Origin.Source is set only if all parts have the same source. ReadOptions is then the
	// common Part.ReadOptions, and is otherwise empty.
	Origin      stats.Origin `json:"origin"`
	ReadOptions string       `json:"recipe,omitempty"`
	// Obsolete is true if Origin.Source differs from the table's current source (see
	// FindLatestRevision). It is computed on each read, and is not stored.
	Obsolete bool `json:"-"`

	MinShare float64 `json:"minShare"`
	// HotKeys lists the keys whose row count upper bound is at least MinShare * Rows, by
	// descending row count.
	HotKeys  []HotKey        `json:"hot,omitempty"`
	Findings []stats.Finding `json:"findings,omitempty"`
}

// HotKey contains the column values and hash of a non-NULL key, and the bounds Min and Max on
// its row count.
type HotKey struct {
	Values [][]byte `json:"values"`
	Hash   uint64   `json:"hash,string"`
	Min    int64    `json:"min"`
	Max    int64    `json:"max"`
}

// EstimateRows returns a point estimate of the key's row count, between k.Min and k.Max.
func (k HotKey) EstimateRows() int64 { return sketch.Count{Min: k.Min, Max: k.Max}.Estimate() }

// NewRevision returns a revision of table with the statistics of p, and with minShare as the
// hot key threshold. The revision is not stored, so its Number is 0.
func NewRevision(table string, p *stats.Profile, minShare float64) *Revision {
	now := time.Now().UTC()
	rev := &Revision{Table: table, Created: now, Checked: now, Parts: 1, Origin: p.Origin}
	rev.setStatistics(p, minShare)
	return rev
}

// setStatistics sets the counts, hot keys and findings of rev from p, with minShare as the hot
// key threshold.
func (rev *Revision) setStatistics(p *stats.Profile, minShare float64) {
	keys := p.Summary.NonNullKeys()
	rev.Key = p.Key
	rev.Findings = wording.ListFindings(p)
	rev.MinShare = minShare
	rev.Rows = p.Summary.RowCount()
	rev.NullRows = p.Summary.NullKeys().RowCount()
	rev.Distinct = keys.EstimateDistinctCount()
	rev.Exact = keys.IsExact()

	hot := p.Summary.ListHotKeys(minShare)
	rev.HotKeys = make([]HotKey, len(hot))
	for i, entry := range hot {
		rev.HotKeys[i] = HotKey{Hash: entry.Hash, Min: entry.Min, Max: entry.Max}
		for _, value := range entry.Key {
			rev.HotKeys[i].Values = append(rev.HotKeys[i].Values, []byte(value.Text))
		}
	}
	// If no key is hot, lower the threshold in steps to find the most frequent key for TopShare.
	// Listing every tracked key would dominate the run time of this function.
	for share := minShare; len(hot) == 0 && share > sketch.MinShare; {
		share = max(share/4, sketch.MinShare)
		hot = p.Summary.ListHotKeys(share)
	}
	rev.TopShare = 0
	if len(hot) > 0 {
		rev.TopShare = rev.ComputeShare(hot[0].Estimate())
	}
}

// ListKeyColumns returns the name of each column in rev.Key.
func (rev *Revision) ListKeyColumns() []string { return schema.ListColumnNames(rev.Key) }

// ComputeShare returns rowCount as a fraction of rev.Rows.
func (rev *Revision) ComputeShare(rowCount int64) float64 {
	return float64(rowCount) / float64(max(rev.Rows, 1))
}

// filterHotKeys returns the elements of rev.HotKeys whose Max reaches the fraction share of
// rev.Rows. share must be at least rev.MinShare.
func (rev *Revision) filterHotKeys(share float64) []HotKey {
	threshold := sketch.ComputeHotThreshold(share, rev.Rows)
	return slices.DeleteFunc(slices.Clone(rev.HotKeys), func(k HotKey) bool { return k.Max < threshold })
}

func (rev *Revision) getKeyPrefix() keyPrefix { return makeKeyPrefix(rev.Table, rev.ListKeyColumns()) }

// stripHotKeysAndFindings returns a copy of rev without HotKeys and Findings, to store as the head.
func (rev *Revision) stripHotKeysAndFindings() *Revision {
	head := *rev
	head.HotKeys = nil
	head.Findings = nil
	return &head
}
