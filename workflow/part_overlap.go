package workflow

import (
	"slices"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/source"
)

// addOverlapCheck sets change.Validate to reject the change if a part in change.Put shares
// rows with a stored part that is neither replaced nor dropped, and returns change.
func addOverlapCheck(change registry.Change) registry.Change {
	change.Validate = func(stored []registry.Part) error {
		written := map[string]bool{}
		for _, part := range change.Put {
			written[part.Name] = true
		}
		var kept []registry.Part
		replacesPartition := false
		for _, part := range stored {
			if written[part.Name] {
				replacesPartition = replacesPartition || part.PartBy != ""
			} else if change.Drop == nil || !change.Drop(part) {
				kept = append(kept, part)
			}
		}
		for _, added := range change.Put {
			if err := checkPartOverlap(added.Part, kept, replacesPartition); err != nil {
				return err
			}
		}
		return nil
	}
	return change
}

// checkPartOverlap returns a Refused error if added shares a file with a part in kept, or if
// their source locations overlap and coversSource is true for either part. If
// replacesPartition is set, added may be located inside the source of a retained part.
func checkPartOverlap(added registry.Part, kept []registry.Part, replacesPartition bool) error {
	if added.Origin.Source == "" {
		return nil // a stream has no location to compare
	}
	addedFiles := parseFileIDs(added.Files)
	for _, other := range kept {
		if other.Origin.Source == "" || added.PartBy != "" && other.PartBy != "" {
			continue
		}
		overlaps := added.Origin.Fingerprint != "" && added.Origin.Fingerprint == other.Origin.Fingerprint
		for id := range slices.Chunk(other.Files, fileIDBytes) {
			overlaps = overlaps || addedFiles[string(id)]
		}
		if !overlaps && (coversSource(added) || coversSource(other) && !replacesPartition) {
			overlaps = source.LocationsOverlap(added.Origin.Source, other.Origin.Source)
		}
		if overlaps {
			return errcode.Refused.Errorf("the rows of %s would count twice, because part %q was profiled from %s; "+
				"choose another name with %s, or first remove that part with %s or %s",
				added.Origin.Source, other.Name, other.Origin.Source, option.Table, option.DropPart, option.DeleteTable)
		}
	}
	return nil
}

// coversSource reports whether part, alone or with the other partitions' parts, represents
// all current and future files of its source. This is false for a named part with no PartBy,
// and for a part that was read with a partition filter or a row filter.
func coversSource(part registry.Part) bool {
	if part.Name != "" && part.PartBy == "" {
		return false
	}
	options, _ := parseStoredOptions(part.ReadOptions) // unparsable ReadOptions are treated as having no filter
	return len(options.Where) == 0 && options.Filter == ""
}
