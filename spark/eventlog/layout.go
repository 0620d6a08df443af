package eventlog

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// File is one file that may be part of an event log.
type File struct {
	// Path is the file's location, with forward slashes. Its last element determines the layout.
	Path string
	Size int64
	Open func() (io.ReadCloser, error)
}

// Log is the sequence of files that one attempt of an application wrote.
type Log struct {
	// Path is the location of the only file, or of the directory of a rolling or Databricks log.
	Path  string
	Files []File
}

var (
	rollingName    = regexp.MustCompile(`^events_(\d{1,9})_`)
	databricksName = regexp.MustCompile(`^eventlog(-\d{4}-\d\d-\d\d--[\d-]+)?(\.gz)?$`)
)

// FindLogs groups files by the layouts of their names, and returns the logs sorted by Path. It
// omits hidden and empty files. Any other file is one log, whatever its content.
func FindLogs(files []File) []Log {
	groups := map[string][]File{}
	for _, file := range files {
		switch name := path.Base(file.Path); {
		case file.Size == 0 || strings.HasPrefix(name, ".") || strings.HasPrefix(name, "appstatus_"):
		case rollingName.MatchString(name) || databricksName.MatchString(name):
			directory := strings.TrimSuffix(strings.TrimSuffix(file.Path, name), "/")
			groups[directory] = append(groups[directory], file)
		default:
			groups[file.Path] = append(groups[file.Path], file)
		}
	}
	var logs []Log
	for _, location := range slices.Sorted(maps.Keys(groups)) {
		group := groups[location]
		slices.SortFunc(group, compareFiles)
		// A compacted file replaces the earlier files, and the uncompacted file with its number.
		for i, file := range slices.Backward(group) {
			if strings.HasSuffix(file.Path, ".compact") {
				group = group[i:]
				break
			}
		}
		logs = append(logs, Log{Path: location, Files: group})
	}
	return logs
}

// compareFiles orders the files of one log. A rolling log is ordered by number. Databricks' rolled
// files sort by their dates, and precede the current file, which has none.
func compareFiles(a, b File) int {
	getSortName := func(file File) string {
		name := path.Base(file.Path)
		if match := databricksName.FindStringSubmatch(name); match != nil && match[1] == "" {
			return "eventlog~"
		}
		return name
	}
	return cmp.Or(cmp.Compare(parseFileNumber(a), parseFileNumber(b)), strings.Compare(getSortName(a), getSortName(b)))
}

// parseFileNumber returns the number of a rolling log's file, or -1 for any other file.
func parseFileNumber(file File) int {
	match := rollingName.FindStringSubmatch(path.Base(file.Path))
	if match == nil {
		return -1
	}
	number, _ := strconv.Atoi(match[1]) // the pattern admits only valid numbers
	return number
}

// listMissingFiles returns a note for each gap in the numbers of l.Files.
func (l Log) listMissingFiles() (notes []string) {
	for i := 1; i < len(l.Files); i++ {
		if previous := parseFileNumber(l.Files[i-1]); previous >= 0 && parseFileNumber(l.Files[i]) > previous+1 {
			notes = append(notes, fmt.Sprintf("File %d of the rolling log is missing.", previous+1))
		}
	}
	return notes
}

// SumFileSizes returns the total size of l.Files in bytes.
func (l Log) SumFileSizes() (total int64) {
	for _, file := range l.Files {
		total += file.Size
	}
	return total
}

// HasApplicationID reports whether the name of the first file of l contains id, followed by nothing, an
// attempt's suffix or an extension.
func (l Log) HasApplicationID(id string) bool {
	_, rest, found := strings.Cut(path.Base(l.Files[0].Path), id)
	return found && (rest == "" || rest[0] == '_' || rest[0] == '.')
}
