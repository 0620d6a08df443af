package arrow

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	flatbuffers "github.com/google/flatbuffers/go"
)

// These constants limit the IPC metadata that passes validation. The Arrow library allocates
// the size that a metadata vector declares, and an out-of-memory error is fatal in Go. This
// file therefore validates all metadata before the library reads it.

const (
	maxMetadataBytes = 16 << 20
	maxDepth         = 64
	// itemBytes is the approximate number of bytes that the Arrow library allocates for each
	// element of a FlatBuffers vector.
	itemBytes = 64
)

// These constants are FlatBuffers field indices and union type codes, from Arrow's
// Message.fbs, Schema.fbs and File.fbs.
const (
	messageKind, messageHeader, messageBodyLength, messagePairs      = 1, 2, 3, 4
	kindSchema, kindDictionary, kindBatch                            = 1, 2, 3
	schemaFields, schemaPairs                                        = 1, 2
	fieldName, fieldKind, fieldDictionary, fieldChildren, fieldPairs = 0, 2, 4, 5, 6
	kindBinaryView, kindTextView                                     = 23, 24
	pairKey, pairValue                                               = 0, 1
	dictionaryID, dictionaryBatch, batchVariadicCounts               = 0, 1, 4
	footerSchema, footerDictionaries, footerBatches                  = 1, 2, 3
)

var errCorruptMetadata = errors.New("the metadata is corrupt")

// metadata is a FlatBuffers table. Its methods panic if the buffer is invalid, and
// validateMetadata converts the panic to errCorruptMetadata.
type metadata struct {
	*flatbuffers.Table
	// budgetBytes is the remaining number of bytes that the Arrow library may allocate for this
	// metadata. Vector elements can alias each other, so the buffer's size does not bound the
	// allocation.
	budgetBytes *int64
}

func validateMetadata(data []byte, validate func(root metadata)) (err error) {
	defer func() {
		if recover() != nil {
			err = errCorruptMetadata
		}
	}()
	validate(metadata{Table: &flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}, budgetBytes: new(int64(4 * maxMetadataBytes))})
	return nil
}

// computeVTableOffset returns the vtable offset of field. A vtable has a 4-byte header, and then
// 2 bytes for each field.
func computeVTableOffset(field int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*field) }

func (m metadata) chargeBudget(bytes int64) {
	*m.budgetBytes -= bytes
	if bytes < 0 || *m.budgetBytes < 0 {
		panic(errCorruptMetadata)
	}
}

// readVector returns the bytes and the start offset of the vector at index field, whose
// elements have elementBytes bytes each. It subtracts len(items) from m.budgetBytes.
func (m metadata) readVector(field, elementBytes int) (items []byte, start flatbuffers.UOffsetT) {
	offset := flatbuffers.UOffsetT(m.Offset(computeVTableOffset(field)))
	if offset == 0 {
		return nil, 0
	}
	start = m.Vector(offset)
	items = m.Bytes[start:len(m.Bytes):len(m.Bytes)][:elementBytes*m.VectorLen(offset)]
	m.chargeBudget(int64(len(items)))
	return items, start
}

func (m metadata) followReference(reference flatbuffers.UOffsetT) metadata {
	return metadata{Table: &flatbuffers.Table{Bytes: m.Bytes, Pos: m.Indirect(reference)}, budgetBytes: m.budgetBytes}
}

func (m metadata) readTable(field int) metadata {
	offset := m.Offset(computeVTableOffset(field))
	if offset == 0 {
		panic(errCorruptMetadata)
	}
	return m.followReference(m.Pos + flatbuffers.UOffsetT(offset))
}

func (m metadata) visitTables(field int, visit func(metadata)) {
	references, start := m.readVector(field, 4)
	for i := 0; i < len(references); i += 4 {
		m.chargeBudget(itemBytes)
		visit(m.followReference(start + flatbuffers.UOffsetT(i)))
	}
}

func (m metadata) checkKeyValues(field int) {
	m.visitTables(field, func(pair metadata) {
		pair.readVector(pairKey, 1)
		pair.readVector(pairValue, 1)
	})
}

// checker validates IPC messages. It records from the schema the number of view columns in a
// record batch and in each dictionary batch, because the Arrow library reads one variadic
// buffer count per view column without a bounds check.
type checker struct {
	viewCount            int
	dictionaryViewCounts map[int64]int
}

func (c *checker) checkSchema(m metadata) {
	m.checkKeyValues(schemaPairs)
	c.dictionaryViewCounts = map[int64]int{}
	c.viewCount = c.checkFields(m, schemaFields, maxDepth)
}

func (c *checker) checkFields(m metadata, list, depth int) (viewCount int) {
	m.visitTables(list, func(field metadata) {
		if depth == 0 {
			panic(errCorruptMetadata)
		}
		field.readVector(fieldName, 1)
		field.checkKeyValues(fieldPairs)
		n := c.checkFields(field, fieldChildren, depth-1)
		if kind := field.GetByteSlot(computeVTableOffset(fieldKind), 0); kind == kindBinaryView || kind == kindTextView {
			n++
		}
		if field.Offset(computeVTableOffset(fieldDictionary)) == 0 {
			viewCount += n
			return
		}
		id := field.readTable(fieldDictionary).GetInt64Slot(computeVTableOffset(dictionaryID), 0)
		c.dictionaryViewCounts[id] = max(c.dictionaryViewCounts[id], n)
	})
	return viewCount
}

func (m metadata) checkBatch(viewCount int) {
	counts, _ := m.readVector(batchVariadicCounts, 8)
	if len(counts) < 8*viewCount {
		panic(errCorruptMetadata)
	}
	for ; len(counts) > 0; counts = counts[8:] {
		m.chargeBudget(int64(min(binary.LittleEndian.Uint64(counts), maxMetadataBytes)) * itemBytes)
	}
}

// readMessage copies the next message's length prefix and metadata from r into head,
// validates the metadata, and returns the size of the message body, which it does not read.
func (c *checker) readMessage(head *bytes.Buffer, r io.Reader) (bodyBytes int64, err error) {
	size := int32(-1) // -1 is the continuation marker, which precedes the metadata size since Arrow 0.15
	for i := 0; i < 2 && size == -1; i++ {
		if _, err := io.CopyN(head, r, 4); err != nil {
			return 0, err
		}
		size = int32(binary.LittleEndian.Uint32(head.Bytes()[head.Len()-4:]))
	}
	if size <= 0 || size > maxMetadataBytes { // size is the end-of-stream marker, or a value that ipc.Reader rejects
		return 0, nil
	}
	if _, err := io.CopyN(head, r, int64(size)); err != nil {
		return 0, err
	}
	err = validateMetadata(head.Bytes()[head.Len()-int(size):], func(m metadata) {
		bodyBytes = max(m.GetInt64Slot(computeVTableOffset(messageBodyLength), 0), 0)
		m.checkKeyValues(messagePairs)
		switch m.GetByteSlot(computeVTableOffset(messageKind), 0) {
		case kindSchema:
			c.checkSchema(m.readTable(messageHeader))
		case kindDictionary:
			dictionary := m.readTable(messageHeader)
			dictionary.readTable(dictionaryBatch).checkBatch(c.dictionaryViewCounts[dictionary.GetInt64Slot(computeVTableOffset(dictionaryID), 0)])
		case kindBatch:
			m.readTable(messageHeader).checkBatch(c.viewCount)
		}
	})
	return bodyBytes, err
}

// checkedStream is an io.Reader over an IPC stream. It validates each message's metadata
// before Read returns any byte of the message.
type checkedStream struct {
	checker
	head bytes.Buffer
	body io.LimitedReader
}

func (s *checkedStream) Read(p []byte) (n int, err error) {
	if s.head.Len() == 0 && s.body.N == 0 {
		s.body.N, err = s.readMessage(&s.head, s.body.R)
		if err != nil {
			s.head.Reset()
			return 0, err
		}
	}
	if s.head.Len() > 0 {
		return s.head.Read(p)
	}
	return s.body.Read(p)
}

// checkFile validates the footer of file, and the metadata of each message that the footer
// lists.
func checkFile(file *io.SectionReader) error {
	const blockBytes = 24 // blockBytes is the size of a Block struct in File.fbs: offset, metadata length and body length
	trailer := make([]byte, 4+len(FileMagic))
	end := file.Size() - int64(len(trailer))
	if _, err := file.ReadAt(trailer, max(end, 0)); err != nil {
		return err
	}
	size := int64(binary.LittleEndian.Uint32(trailer))
	if string(trailer[4:]) != FileMagic || size > min(end, maxMetadataBytes) {
		return errors.New("the footer is missing")
	}
	var c checker
	var blocks []byte
	footer := make([]byte, size)
	_, err := file.ReadAt(footer, end-size)
	if err == nil {
		err = validateMetadata(footer, func(m metadata) {
			c.checkSchema(m.readTable(footerSchema))
			dictionaries, _ := m.readVector(footerDictionaries, blockBytes)
			batches, _ := m.readVector(footerBatches, blockBytes)
			blocks = append(append(blocks, dictionaries...), batches...)
		})
	}
	for ; len(blocks) > 0 && err == nil; blocks = blocks[blockBytes:] {
		head := make([]byte, min(binary.LittleEndian.Uint32(blocks[8:]), maxMetadataBytes))
		_, err = file.ReadAt(head, int64(binary.LittleEndian.Uint64(blocks)))
		if err == nil {
			_, err = c.readMessage(new(bytes.Buffer), bytes.NewReader(head))
		}
	}
	return err
}
