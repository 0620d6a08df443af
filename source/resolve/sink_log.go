package resolve

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/objstore"
)

// sinkLogDirectory is the name of the log directory of a Structured Streaming file sink.
// Each batch has a log file named by the batch number, containing the line "v1" and then one
// JSON object per data file. A log file named NUMBER.compact also lists the data files of
// all earlier batches.
const sinkLogDirectory = "_spark_metadata"

type sinkEntry struct {
	Path   string `json:"path"`
	Action string `json:"action"`
}

// filterCommittedFiles removes from t.files each file in the directory sink that is not in the
// sink's log. Such files are the output of failed or running tasks.
func (t *hiveTable) filterCommittedFiles(ctx context.Context, sink string) error {
	committed, err := readSinkLog(ctx, t.store, sink+sinkLogDirectory)
	if err != nil {
		return err
	}
	// The log contains absolute paths, which are stale if the directory was moved, so files are
	// matched by path suffix.
	byName := map[string][]string{}
	for location := range committed {
		byName[path.Base(location)] = append(byName[path.Base(location)], location)
	}
	listedCount := len(t.files)
	t.files = slices.DeleteFunc(t.files, func(file source.File) bool {
		relative, isInside := strings.CutPrefix(file.Path, sink)
		if !isInside {
			return false
		}
		candidates := byName[path.Base(relative)]
		index := slices.IndexFunc(candidates, func(location string) bool { return strings.HasSuffix(location, "/"+relative) })
		if index >= 0 {
			delete(committed, candidates[index])
		}
		return index < 0
	})
	if sink == t.location+"/" {
		for location := range committed {
			return fmt.Errorf("%s lists %s, which is missing", sinkLogDirectory, location)
		}
	}
	if dropped := listedCount - len(t.files); dropped > 0 {
		t.notes = append(t.notes, fmt.Sprintf("Skipped the files that %s%s does not list as committed: %d.", sink, sinkLogDirectory, dropped))
	}
	return nil
}

// readSinkLog reads the sink log in directory from store, and returns the set of unescaped
// URLs of the committed files.
func readSinkLog(ctx context.Context, store *objstore.Store, directory string) (map[string]bool, error) {
	listed, err := store.List(ctx, directory, func(string) bool { return false })
	if err != nil {
		return nil, err
	}
	batches := map[int64]source.File{}
	first, last := int64(0), int64(-1)
	for _, file := range listed {
		name, isCompact := strings.CutSuffix(path.Base(file.Path), ".compact")
		number, err := strconv.ParseInt(name, 10, 63)
		if err != nil {
			continue
		}
		batches[number] = file
		last = max(last, number)
		if isCompact {
			first = max(first, number)
		}
	}
	committed := map[string]bool{}
	for number := first; number <= last; number++ {
		file, found := batches[number]
		if !found {
			return nil, fmt.Errorf("%s is missing batch %d, so its rows cannot be known", sinkLogDirectory, number)
		}
		data, err := store.ReadAll(ctx, file)
		if err != nil {
			return nil, err
		}
		if err := applySinkBatch(committed, data); err != nil {
			return nil, fmt.Errorf("batch %d in %s is corrupt: %w", number, sinkLogDirectory, err)
		}
	}
	return committed, nil
}

func applySinkBatch(committed map[string]bool, data []byte) error {
	version, entries, _ := bytes.Cut(bytes.TrimSpace(data), []byte("\n"))
	if string(version) != "v1" {
		return fmt.Errorf("its version is %.20q, expected v1", version)
	}
	for line := range bytes.Lines(entries) {
		var entry sinkEntry
		if err := json.Unmarshal(line, &entry); err != nil {
			return err
		}
		location, err := url.PathUnescape(entry.Path)
		if err != nil {
			return err
		}
		if entry.Action == "delete" {
			delete(committed, location)
		} else {
			committed[location] = true
		}
	}
	return nil
}
