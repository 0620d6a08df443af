package resolve_test

import (
	"encoding/ascii85"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/go-cmp/cmp"

	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/source"
)

const deltaHeader = `{"protocol":{"minReaderVersion":3,"readerFeatures":["deletionVectors"]}}
{"metaData":{"schemaString":"{\"type\":\"struct\",\"fields\":[{\"name\":\"k\",\"type\":\"long\"}]}"}}
`

func encodeInlineVector(t testing.TB, rows ...uint64) string {
	const alphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	bitmap, err := roaring64.BitmapOf(rows...).ToBytes()
	testutil.RequireNoError(t, err)
	data := append(binary.LittleEndian.AppendUint32(nil, 1681511377), bitmap...)
	size := len(data)
	data = append(data, make([]byte, -size&3)...)
	var text []byte
	for ; len(data) > 0; data = data[4:] {
		group := []byte("!!!!!")
		if binary.BigEndian.Uint32(data) != 0 { // Ascii85 would abbreviate a zero group as z
			ascii85.Encode(group, data[:4])
		}
		for _, c := range group {
			text = append(text, alphabet[c-'!'])
		}
	}
	return fmt.Sprintf(`{"storageType":"i","pathOrInlineDv":%q,"sizeInBytes":%d,"cardinality":%d}`, text, size, len(rows))
}

func TestDeltaLogReplay(t *testing.T) {
	directory := runSQL(t, `COPY (SELECT i // 3000 AS k FROM range(6000) t(i)) TO '$/a b.parquet' (ROW_GROUP_SIZE 2048);
		COPY (SELECT 5::INT AS k) TO '$/gone.parquet'`)
	formatAction := func(action, name, escaped, vector string) string {
		info, err := os.Stat(filepath.Join(directory, name))
		testutil.RequireNoError(t, err)
		return fmt.Sprintf(`{%q:{"path":%q,"size":%d,"deletionVector":%s}}`+"\n", action, escaped, info.Size(), vector)
	}
	writeCommit := func(version int, actions string) {
		testutil.RequireNoError(t, os.MkdirAll(filepath.Join(directory, "_delta_log"), 0o700))
		testutil.RequireNoError(t, os.WriteFile(filepath.Join(directory, fmt.Sprintf("_delta_log/%020d.json", version)), []byte(actions), 0o600))
	}
	assertSnapshot := func(version int64, expected keyCounts) {
		p, _, err := profileLocation(t, directory, "k", source.Options{})
		testutil.RequireNoError(t, err)
		if diff := cmp.Diff(expected, countKeys(p)); diff != "" || *p.Origin.Version != version {
			t.Errorf("version %d: %s", *p.Origin.Version, diff)
		}
	}
	writeCommit(0, deltaHeader+formatAction("add", "a b.parquet", "a%20b.parquet", "null")+formatAction("add", "gone.parquet", "gone.parquet", "null"))
	assertSnapshot(0, keyCounts{"0": 3000, "1": 3000, "5": 1})
	writeCommit(1, formatAction("add", "a b.parquet", "a%20b.parquet", encodeInlineVector(t, 0, 3000, 5999))+
		formatAction("remove", "a b.parquet", "a%20b.parquet", "null")+formatAction("remove", "gone.parquet", "gone.parquet", "null"))
	assertSnapshot(1, keyCounts{"0": 2999, "1": 2998})

	// This file is part 1 of a 2-part checkpoint. Part 2 is missing, so the reader must ignore
	// the checkpoint.
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(directory, "_delta_log/00000000000000000001.checkpoint.0000000001.0000000002.parquet"), []byte("x"), 0o600))
	assertSnapshot(1, keyCounts{"0": 2999, "1": 2998})

	writeCommit(3, "{}")
	_, _, err := profileLocation(t, directory, "k", source.Options{})
	assertErrorContains(t, err, "is missing version 2")
	writeCommit(2, `{"add":{"path":"x`)
	_, _, err = profileLocation(t, directory, "k", source.Options{})
	assertErrorContains(t, err, "truncated")
}
