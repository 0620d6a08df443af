package source

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const globCharacters = "*?[{"

// IsGlob reports whether location contains one of the glob metacharacters *, ?, [ or {.
func IsGlob(location string) bool { return strings.ContainsAny(location, globCharacters) }

// SplitGlob splits glob, which must satisfy IsGlob, after the last slash that precedes
// its first wildcard.
func SplitGlob(glob string) (base, pattern string) {
	baseLength := strings.LastIndexByte(glob[:strings.IndexAny(glob, globCharacters)], '/') + 1
	return glob[:baseLength], glob[baseLength:]
}

// matchesGlob reports whether file, or one of its ancestor directories, matches glob.
func matchesGlob(glob, file string) bool {
	return doublestar.MatchUnvalidated(glob, file) || doublestar.MatchUnvalidated(glob+"/**", file)
}

// ContainsLocation reports whether inner equals outer, is a descendant of outer, or matches
// outer as a glob. Both arguments are absolute paths or URLs. Paths are compared both
// literally and with their symbolic links resolved.
func ContainsLocation(outer, inner string) bool {
	if outer == "" || inner == "" {
		return false
	}
	innerAliases := listAliases(inner)
	return slices.ContainsFunc(listAliases(outer), func(outer string) bool {
		return slices.ContainsFunc(innerAliases, func(inner string) bool {
			return strings.HasPrefix(inner+"/", strings.TrimSuffix(outer, "/")+"/") || IsGlob(outer) && matchesGlob(outer, inner)
		})
	})
}

// LocationsOverlap reports whether a contains b or b contains a, by ContainsLocation.
func LocationsOverlap(a, b string) bool { return ContainsLocation(a, b) || ContainsLocation(b, a) }

// listAliases returns the normalized form of location. If location contains symbolic links,
// the resolved path is a second element.
func listAliases(location string) []string {
	if url, ok := ParseObjectURL(location); ok {
		return []string{url}
	}
	location = strings.TrimPrefix(location, "file:")
	if !path.IsAbs(location) {
		return []string{location}
	}
	location = path.Clean(location)
	if resolved, err := resolveSymlinks(location); err == nil && resolved != location {
		return []string{location, resolved}
	}
	return []string{location}
}
