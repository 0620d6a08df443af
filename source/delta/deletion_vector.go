package delta

import (
	"bytes"
	"context"
	"encoding/ascii85"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"path"
	"strings"
	"uuid"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/objstore"
)

const (
	// portableMagic is the magic number of a bitmap in the Delta protocol's portable
	// serialization format.
	portableMagic = 1681511377
	uuidChars     = 20 // a 16-byte UUID has 20 characters in Z85, which encodes 4 bytes as 5 characters
	z85Alphabet   = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
)

var errCorruptVector = errors.New("the file's deletion vector is corrupt")

// deletionVector is the Delta log's DeletionVectorDescriptor, which locates the Roaring
// bitmap of a data file's deleted row indices.
type deletionVector struct {
	// StorageType specifies the content of PathOrInlineDv: "i" for an inline bitmap, "u" for the
	// UUID of a file in the table directory, or "p" for a path.
	StorageType    string `json:"storageType" parquet:"storageType,optional"`
	PathOrInlineDv string `json:"pathOrInlineDv" parquet:"pathOrInlineDv,optional"`
	Offset         int32  `json:"offset" parquet:"offset,optional"`
	SizeInBytes    int32  `json:"sizeInBytes" parquet:"sizeInBytes,optional"`
	Cardinality    int64  `json:"cardinality" parquet:"cardinality,optional"`
}

// formatID returns a unique ID that consists of v.StorageType, v.PathOrInlineDv and
// v.Offset. It returns "" if v is nil or v.StorageType is empty.
func (v *deletionVector) formatID() string {
	if v == nil || v.StorageType == "" {
		return ""
	}
	return fmt.Sprintf("%s%s@%d", v.StorageType, v.PathOrInlineDv, v.Offset)
}

func (v *deletionVector) readDeletedRows(ctx context.Context, store *objstore.Store, root string) (source.RowSet, error) {
	data, err := v.readSerializedBitmap(ctx, store, root)
	if err != nil {
		return nil, err
	}
	// The header is a 4-byte magic number and an 8-byte bitmap count. Validate both here,
	// because roaring64 does not.
	if len(data) < 12 || binary.LittleEndian.Uint32(data) != portableMagic {
		return nil, fmt.Errorf("%w: no header with the magic number %d", errCorruptVector, portableMagic)
	}
	if count := binary.LittleEndian.Uint64(data[4:]); count > uint64(len(data)) {
		return nil, fmt.Errorf("%w: it declares %d bitmaps in %d bytes", errCorruptVector, count, len(data))
	}
	return decodeBitmap(data[4:], v.Cardinality)
}

func decodeBitmap(data []byte, cardinality int64) (_ source.RowSet, err error) {
	defer source.RecoverDecoderPanic(&err)
	rows := roaring64.New()
	if _, err := rows.ReadFrom(bytes.NewReader(data)); err != nil {
		return nil, fmt.Errorf("%w: %s", errCorruptVector, err.Error())
	}
	if rows.GetCardinality() != uint64(cardinality) {
		return nil, fmt.Errorf("%w: its cardinality is %d, expected %d", errCorruptVector, rows.GetCardinality(), cardinality)
	}
	return rows, nil
}

func (v *deletionVector) readSerializedBitmap(ctx context.Context, store *objstore.Store, root string) ([]byte, error) {
	location, err := v.resolveLocation(root)
	if err != nil || location == "" {
		return decodeZ85(v.PathOrInlineDv), err
	}
	file, _, err := store.Stat(ctx, location)
	if err != nil {
		return nil, err
	}
	// In a file, the bitmap follows a 4-byte size and precedes a 4-byte CRC-32.
	size := int64(v.SizeInBytes)
	if size < 0 || v.Offset < 0 || int64(v.Offset)+size+8 > file.Size {
		return nil, fmt.Errorf("%w: %d bytes at offset %d are outside a file of %d bytes", errCorruptVector, size, v.Offset, file.Size)
	}
	object, err := store.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	stored := make([]byte, size+8)
	if err := objstore.ReadFull(object, stored, int64(v.Offset)); err != nil {
		return nil, err
	}
	data := stored[4:][:size]
	if storedSize := binary.BigEndian.Uint32(stored); storedSize != uint32(size) {
		return nil, fmt.Errorf("%w: its size is %d bytes, expected %d", errCorruptVector, storedSize, size)
	}
	if binary.BigEndian.Uint32(stored[4+size:]) != crc32.ChecksumIEEE(data) {
		return nil, fmt.Errorf("%w: its checksum does not match", errCorruptVector)
	}
	return data, nil
}

// resolveLocation returns the path of the deletion vector's file in the table at root, or an
// empty string if the vector is inline.
func (v *deletionVector) resolveLocation(root string) (string, error) {
	switch v.StorageType {
	case "i":
		return "", nil
	case "p":
		return resolvePath(root, v.PathOrInlineDv)
	case "u":
		split := max(len(v.PathOrInlineDv)-uuidChars, 0)
		if id := decodeZ85(v.PathOrInlineDv[split:]); len(id) == 16 {
			return root + path.Join("/", v.PathOrInlineDv[:split], "deletion_vector_"+uuid.UUID(id).String()+".bin"), nil
		}
	}
	return "", fmt.Errorf("%w: invalid storage type %.20q or path %.80q", errCorruptVector, v.StorageType, v.PathOrInlineDv)
}

// decodeZ85 decodes text from Z85, which is Ascii85 with a different alphabet. It returns
// nil if text is invalid.
func decodeZ85(text string) []byte {
	ascii := []byte(text)
	for i, c := range ascii {
		digit := strings.IndexByte(z85Alphabet, c)
		if digit < 0 {
			return nil
		}
		ascii[i] = '!' + byte(digit)
	}
	data := make([]byte, len(ascii)+4)
	n, _, err := ascii85.Decode(data, ascii, true)
	if err != nil {
		return nil
	}
	return data[:n]
}
