package sketch

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
)

// encodeTestSummaries returns the encodings of an exact Summary and of an approximate
// Summary.
func encodeTestSummaries(t testing.TB) (exact, approximate []byte) {
	random := rand.New(rand.NewPCG(5, 5))
	exact, err := generateZipfStream(random, 40).summarizeRange(t, random, 0, 40).MarshalBinary()
	if err == nil {
		approximate, err = generateZipfStream(random, 100_000).summarizeRange(t, random, 0, 100_000).MarshalBinary()
	}
	if err != nil {
		t.Fatal(err)
	}
	return exact, approximate
}

func TestUnmarshalRejectsTruncatedDataAndNewerFormat(t *testing.T) {
	exact, approximate := encodeTestSummaries(t)
	for _, data := range [][]byte{exact, approximate} {
		for size := len(data) - 1; size >= 0; size -= 1 + len(data)/100 {
			if err := new(Summary).UnmarshalBinary(data[:size]); !errors.Is(err, ErrCorrupt) {
				t.Fatalf("error for %d of %d bytes is %v, expected ErrCorrupt", size, len(data), err)
			}
		}
	}
	exact[0] = encodingVersion + 1
	if err := new(Summary).UnmarshalBinary(exact); err == nil || !strings.Contains(err.Error(), "has format 3") {
		t.Errorf("error for a newer format is %v", err)
	}
}

// FuzzUnmarshal checks that any data that UnmarshalBinary accepts yields a consistent
// Summary. If splice is true, data overwrites a valid encoding at offset, because random
// input is very unlikely to contain a complete Count-Min sketch.
func FuzzUnmarshal(f *testing.F) {
	exact, approximate := encodeTestSummaries(f)
	f.Add(false, uint32(0), exact)
	f.Add(true, uint32(3), []byte{0xff, 0xff, 0x7f})
	f.Add(true, uint32(len(approximate)-65_550), []byte{0, 1, 2})
	f.Fuzz(func(t *testing.T, splice bool, offset uint32, data []byte) {
		if splice {
			spliced := bytes.Clone(approximate)
			copy(spliced[int(offset)%len(spliced):], data)
			data = spliced
		}
		var s, merged Summary
		if s.UnmarshalBinary(data) != nil {
			return
		}
		for _, hotKey := range s.ListHotKeys(MinShare) {
			if hotKey.Min > hotKey.Max {
				t.Fatalf("%v has Min above Max", hotKey)
			}
		}
		if s.NonNullKeys().EstimateDistinctCount() > s.RowCount() {
			t.Fatal("the distinct count exceeds the row count")
		}
		if errors.Join(merged.Merge(&s), merged.Merge(&s)) == nil && roundTripSummary(t, &merged).RowCount() != 2*s.RowCount() {
			t.Fatal("the merged row count is not twice the decoded row count")
		}
	})
}
