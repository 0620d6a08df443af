package delta

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strconv"
	"strings"

	parquetgo "github.com/parquet-go/parquet-go"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/objstore"
	"github.com/unskew/unskew/source/parquet"
)

// action is one Delta log action: a line of a JSON commit file, or a row of a checkpoint.
type action struct {
	Add      *fileAction `json:"add" parquet:"add,optional"`
	Remove   *fileAction `json:"remove" parquet:"-"` // a checkpoint's remove actions are tombstones, so they are not decoded
	Metadata *metadata   `json:"metaData" parquet:"metaData,optional"`
	Protocol *protocol   `json:"protocol" parquet:"protocol,optional"`
	Sidecar  *sidecar    `json:"sidecar" parquet:"sidecar,optional"`
}

type fileAction struct {
	Path             string            `json:"path" parquet:"path,optional"`
	PartitionValues  map[string]string `json:"partitionValues" parquet:"partitionValues,optional"`
	Size             int64             `json:"size" parquet:"size,optional"`
	ModificationTime int64             `json:"modificationTime" parquet:"modificationTime,optional"`
	DeletionVector   *deletionVector   `json:"deletionVector" parquet:"deletionVector,optional"`
}

type metadata struct {
	SchemaString     string            `json:"schemaString" parquet:"schemaString,optional"`
	PartitionColumns []string          `json:"partitionColumns" parquet:"partitionColumns,optional,list"`
	Configuration    map[string]string `json:"configuration" parquet:"configuration,optional"`
}

type protocol struct {
	MinReaderVersion int32    `json:"minReaderVersion" parquet:"minReaderVersion,optional"`
	ReaderFeatures   []string `json:"readerFeatures" parquet:"readerFeatures,optional,list"`
}

type sidecar struct {
	Path string `json:"path" parquet:"path,optional"`
}

// logState contains the protocol, metadata and active data files that result from replaying
// the Delta log up to version.
type logState struct {
	version  int64
	protocol *protocol
	metadata *metadata
	files    map[fileID]*fileAction
}

// fileID identifies a logical file of a Delta table by its path and its deletion vector ID.
// The same path with a different deletion vector is a different logical file.
type fileID struct{ path, vector string }

// computeID returns the fileID of a, with a.Path resolved against the table directory root,
// so that a relative and an absolute path to one file have equal IDs.
func (a *fileAction) computeID(root string) fileID {
	location, err := resolvePath(root, a.Path)
	if err != nil {
		location = a.Path // addFiles reports the error if the file is in the latest version
	}
	return fileID{path: location, vector: a.DeletionVector.formatID()}
}

var logNamePattern = regexp.MustCompile(`^(\d{20})\.(?:json|(checkpoint)(?:\.\d{10}\.(\d{10})|\.[0-9a-fA-F-]{36})?\.(?:parquet|json))$`)

// readLog returns the state of the Delta table at root, by replaying the latest complete
// checkpoint and all later commits from store.
func readLog(ctx context.Context, store *objstore.Store, root string) (*logState, error) {
	directory := root + "/" + LogDirectory
	listed, err := store.List(ctx, directory, func(string) bool { return false })
	if err != nil {
		return nil, err
	}
	files, version, err := selectLogFiles(listed)
	if err != nil {
		return nil, err
	}
	actions := make([][]action, len(files))
	err = source.RunTasksInParallel(ctx, objstore.ChooseReaderCount(files), len(files), func(ctx context.Context, _, i int) (err error) {
		actions[i], err = readActionsWithSidecars(ctx, store, directory, files[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	result := &logState{version: version, files: map[fileID]*fileAction{}}
	for _, fileActions := range actions {
		result.applyActions(root, fileActions)
	}
	if result.protocol == nil || result.metadata == nil {
		return nil, errors.New("the Delta log has no protocol or no metadata")
	}
	return result, nil
}

// selectLogFiles returns the checkpoint and commit files to replay, in order, and the latest
// version. listed must contain the log directory's files, sorted by name.
func selectLogFiles(listed []source.File) (files []source.File, latest int64, err error) {
	type checkpointID struct {
		version int64
		parts   int
	}
	commits := map[int64]source.File{}
	parts := map[checkpointID][]source.File{}
	checkpoint, latest := int64(-1), int64(-1)
	for _, file := range listed {
		name := logNamePattern.FindStringSubmatch(path.Base(file.Path))
		if name == nil {
			continue
		}
		version, _ := strconv.ParseInt(name[1], 10, 64)
		count, _ := strconv.Atoi(name[3])
		switch key := (checkpointID{version: version, parts: count}); {
		case name[2] == "":
			commits[version] = file
			latest = version
		case file.Size == 0: // ignore a checkpoint that is still being written
		case count == 0:
			files = []source.File{file}
			checkpoint = version
		default:
			parts[key] = append(parts[key], file)
			if len(parts[key]) == count {
				files = parts[key]
				checkpoint = version
			}
		}
	}
	latest = max(latest, checkpoint)
	if latest < 0 {
		return nil, 0, errors.New("the Delta log has no commits")
	}
	for version := checkpoint + 1; version <= latest; version++ {
		commit, ok := commits[version]
		if !ok {
			return nil, 0, fmt.Errorf("the Delta log is missing version %d, so its rows cannot be known", version)
		}
		files = append(files, commit)
	}
	return files, latest, nil
}

// applyActions applies actions, the content of one commit or checkpoint of the table at
// root, to s. The actions are unordered, so removes are applied before adds: a file that is
// both removed and added remains in the table.
func (s *logState) applyActions(root string, actions []action) {
	for _, a := range actions {
		if a.Remove != nil {
			delete(s.files, a.Remove.computeID(root))
		}
	}
	for _, a := range actions {
		switch {
		case a.Add != nil && a.Add.Path != "":
			s.files[a.Add.computeID(root)] = a.Add
		case a.Metadata != nil && a.Metadata.SchemaString != "":
			s.metadata = a.Metadata
		case a.Protocol != nil && a.Protocol.MinReaderVersion > 0:
			s.protocol = a.Protocol
		}
	}
}

func readActionsWithSidecars(ctx context.Context, store *objstore.Store, directory string, file source.File) ([]action, error) {
	actions, err := readActions(ctx, store, file)
	if err != nil {
		return nil, err
	}
	for _, a := range actions {
		if a.Sidecar == nil || a.Sidecar.Path == "" {
			continue
		}
		sidecarActions, err := readSidecar(ctx, store, directory, a.Sidecar)
		if err != nil {
			return nil, err
		}
		actions = append(actions, sidecarActions...)
	}
	return actions, nil
}

func readSidecar(ctx context.Context, store *objstore.Store, directory string, reference *sidecar) ([]action, error) {
	location, err := resolvePath(directory+"/_sidecars", path.Base(reference.Path))
	if err != nil {
		return nil, err
	}
	file, isDirectory, err := store.Stat(ctx, location)
	if err != nil {
		return nil, err
	}
	if isDirectory {
		return nil, fmt.Errorf("the Delta log names the directory %s as a sidecar file", location)
	}
	return readActions(ctx, store, file)
}

func readActions(ctx context.Context, store *objstore.Store, file source.File) ([]action, error) {
	data, err := store.ReadAll(ctx, file)
	if err != nil {
		return nil, err
	}
	decode := decodeCommit
	if strings.HasSuffix(file.Path, ".parquet") {
		decode = decodeCheckpoint
	}
	actions, err := decode(data)
	if err != nil && (!errcode.IsClassified(err) || errcode.ClassifyError(err) == errcode.Invalid) {
		return nil, fmt.Errorf("%s in the Delta log is truncated or corrupt: %w", path.Base(file.Path), err)
	}
	return actions, err
}

func decodeCommit(data []byte) ([]action, error) {
	if len(data) == 0 {
		return nil, errors.New("the file is empty")
	}
	// Some writers emit duplicate JSON names in objects that readers ignore, such as commitInfo,
	// so the decoder must allow duplicates.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var actions []action
	for {
		var next action
		err := json.UnmarshalDecode(decoder, &next)
		if err == io.EOF {
			return actions, nil
		}
		if err != nil {
			return nil, err
		}
		actions = append(actions, next)
	}
}

func decodeCheckpoint(data []byte) (actions []action, err error) {
	if err := parquet.CheckStructure(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))); err != nil {
		return nil, err
	}
	defer source.RecoverDecoderPanic(&err)
	// Read in fixed-size batches, because parquetgo.Read allocates memory for the row count in
	// the footer, which may be corrupt.
	reader := parquetgo.NewGenericReader[action](bytes.NewReader(data))
	defer reader.Close()
	for {
		batch := make([]action, 1024)
		count, err := reader.Read(batch)
		actions = append(actions, batch[:count]...)
		if err == io.EOF {
			return actions, nil
		}
		if err != nil {
			return nil, err
		}
	}
}
