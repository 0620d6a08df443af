package registry

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/stats"
)

// Part is a named subset of a table's rows, which a later write can replace.
type Part struct {
	// Name identifies the part within its key, and is empty for the default part.
	Name    string       `json:"name"`
	Rows    int64        `json:"rows"`
	Created time.Time    `json:"created"`
	Origin  stats.Origin `json:"origin"`
	// ReadOptions contains the serialized options with which the part's source was read. The
	// registry does not parse it.
	ReadOptions string `json:"recipe,omitempty"`
	// PartBy, if not empty, names a partition column. The part then contains the rows of one
	// value of that column.
	PartBy string `json:"partBy,omitempty"`
	// Files is the concatenation of the fixed-size IDs of the source files that the part was
	// computed from. The registry does not parse it.
	Files []byte `json:"files,omitempty"`
	// CompactedCount, if not 0, is the number of parts that were compacted into this part. Name
	// is then the name of the last compacted part, and Origin.Fingerprint is the result of
	// CombineFingerprints on the compacted parts.
	CompactedCount int `json:"folded,omitzero"`
	// Sketch is the ID of the part's encoded stats.Profile in sketchesBucket.
	Sketch uint64 `json:"sketch"`
}

// PendingPart is a Part and its profile, before Publish adds them to a revision.
type PendingPart struct {
	Part
	profile *stats.Profile // profile is nil after StageParts has stored it
	encoded []byte
}

// NewPendingPart returns an unpublished part called name, with the profile p.
func NewPendingPart(name string, p *stats.Profile) *PendingPart {
	return &PendingPart{Part: Part{Name: name, Rows: p.Summary.RowCount(), Created: time.Now().UTC(), Origin: p.Origin}, profile: p}
}

func encodeProfiles(parts []*PendingPart) (err error) {
	for _, part := range parts {
		if part.profile != nil && err == nil {
			part.encoded, err = part.profile.MarshalBinary()
		}
	}
	return err
}

// nullPartition is the directory name that Spark and Hive use for a NULL partition value.
const nullPartition = "__HIVE_DEFAULT_PARTITION__"

// CompareNames compares the part names a and b in natural order, and returns -1, 0 or +1.
// Digit sequences compare numerically, so "9" precedes "10". nullPartition precedes every
// other partition value, so that it is never selected as the newest part.
func CompareNames(a, b string) int {
	const digits = "0123456789"
	a, b = strings.Replace(a, nullPartition, "\x00", 1), strings.Replace(b, nullPartition, "\x00", 1)
	for x, y := a, b; x != "" && y != ""; {
		restX, restY := strings.TrimLeft(x, digits), strings.TrimLeft(y, digits)
		order := cmp.Compare(x[0], y[0])
		if len(restX) < len(x) && len(restY) < len(y) {
			numberX, numberY := strings.TrimLeft(x[:len(x)-len(restX)], "0"), strings.TrimLeft(y[:len(y)-len(restY)], "0")
			order = cmp.Or(cmp.Compare(len(numberX), len(numberY)), cmp.Compare(numberX, numberY))
			x, y = restX, restY
		} else {
			x, y = x[1:], y[1:]
		}
		if order != 0 {
			return order
		}
		if (x == "") != (y == "") {
			return cmp.Compare(len(x), len(y))
		}
	}
	return cmp.Compare(a, b)
}

// CombineFingerprints returns the fingerprint of the part that compacting parts would
// produce. It is an XOR of hashes, so it is independent of their order and grouping.
func CombineFingerprints(parts []Part) string {
	sum := make([]byte, sha256.Size)
	for _, part := range parts {
		partHash := sha256.Sum256([]byte(part.Name + "\x00" + part.Origin.Fingerprint))
		if part.CompactedCount > 0 {
			compacted, _ := hex.DecodeString(part.Origin.Fingerprint)
			copy(partHash[:], compacted)
		}
		subtle.XORBytes(sum, sum, partHash[:])
	}
	return hex.EncodeToString(sum)
}

// manifest lists the parts and sketch IDs of one revision. Consecutive revisions reference
// the same sketch ID for an unchanged part.
type manifest struct {
	// Total is the ID of the merged sketch of all parts. If there is one part, it equals
	// Parts[0].Sketch.
	Total uint64 `json:"total"`
	Parts []Part `json:"parts"` // Parts is sorted by CompareNames
}

func (m *manifest) listSketchIDs() []uint64 { return append(listPartSketchIDs(m.Parts), m.Total) }

func listPartSketchIDs(parts []Part) []uint64 {
	ids := make([]uint64, len(parts))
	for i, part := range parts {
		ids[i] = part.Sketch
	}
	return ids
}

// subtractIDs returns the elements of ids that are not in kept.
func subtractIDs(ids, kept []uint64) []uint64 {
	kept = slices.Sorted(slices.Values(kept))
	return slices.DeleteFunc(slices.Clone(ids), func(id uint64) bool {
		_, found := slices.BinarySearch(kept, id)
		return found
	})
}

// insertPart inserts part into the sorted slice parts, or replaces the element with the same
// name. It returns errcode.Refused if part.Name is in the range of a compacted part.
func insertPart(parts []Part, part Part) ([]Part, error) {
	if len(parts) > 0 && parts[0].CompactedCount > 0 && CompareNames(part.Name, parts[0].Name) <= 0 {
		return nil, errcode.Refused.Errorf("part %q cannot be written, because the parts up to %q have been compacted into one "+
			"and its rows might count twice; drop part %[2]q first", part.Name, parts[0].Name)
	}
	i, found := slices.BinarySearchFunc(parts, part.Name, func(p Part, name string) int { return CompareNames(p.Name, name) })
	if found {
		parts[i] = part
		return parts, nil
	}
	return slices.Insert(parts, i, part), nil
}

// compactParts merges the leading elements of parts into one part, so that at most limit parts
// remain.
func (t tx) compactParts(parts []Part, limit int) ([]Part, error) {
	if len(parts) <= limit {
		return parts, nil
	}
	old := parts[:len(parts)-limit+1]
	merged, err := t.mergeSketches(listPartSketchIDs(old))
	if err != nil {
		return nil, err
	}
	compacted := old[len(old)-1]
	compacted.Rows = merged.Summary.RowCount()
	compacted.Files = nil
	compacted.CompactedCount = len(old) - 1 + max(old[0].CompactedCount, 1)
	compacted.Origin.Fingerprint = CombineFingerprints(old)
	if !hasSingleSource(old) {
		compacted.Origin.Source = ""
		compacted.ReadOptions = ""
		compacted.PartBy = ""
	}
	compacted.Sketch, err = t.putProfile(merged)
	return append([]Part{compacted}, parts[len(old):]...), err
}

// hasSingleSource reports whether parts is one part, or partitions of one source with the
// same read options.
func hasSingleSource(parts []Part) bool {
	return len(parts) == 1 || !slices.ContainsFunc(parts, func(p Part) bool {
		return p.PartBy == "" || p.Origin.Source != parts[0].Origin.Source || p.ReadOptions != parts[0].ReadOptions
	})
}
