package parquet

import (
	"encoding/binary"

	"github.com/unskew/unskew/internal/errcode"
)

const (
	// maxThriftDepth is the maximum nesting depth of a Thrift message. Valid Parquet metadata
	// has a depth of about 8.
	maxThriftDepth = 64
	// shallowThriftBytes is the maximum message size that skips the maxThriftDepth check. Each
	// nesting level occupies at least 1 byte, so the decoder's recursion depth for such a
	// message is at most 65,536.
	shallowThriftBytes = 64 << 10
)

// These constants are the type codes of the Thrift compact protocol.
const (
	thriftStop = iota
	thriftTrue
	thriftFalse
	thriftByte
	thriftInt16
	thriftInt32
	thriftInt64
	thriftDouble
	thriftBinary
	thriftList
	thriftSet
	thriftMap
	thriftStruct
	thriftUUID
)

// checkThriftDepth returns errcode.Limit if the nesting depth of the Thrift struct at the
// start of data exceeds maxThriftDepth. parquet-go's decoder has no recursion limit, and a
// stack overflow is fatal in Go. That decoder reports all other encoding errors.
func checkThriftDepth(data []byte) error {
	if len(data) <= shallowThriftBytes {
		return nil
	}
	s := thriftScanner{rest: data}
	s.skipValue(thriftStruct, 0)
	if s.tooDeep {
		return errcode.Limit.Errorf("the metadata's nesting exceeds the depth limit of %d", maxThriftDepth)
	}
	return nil
}

// thriftScanner skips Thrift compact protocol values to check their nesting depth. On
// malformed input it sets rest to nil, which terminates all its loops.
type thriftScanner struct {
	rest    []byte
	tooDeep bool
}

func (s *thriftScanner) skipBytes(count uint64) { s.rest = s.rest[min(count, uint64(len(s.rest))):] }

func (s *thriftScanner) readByte() byte {
	if len(s.rest) == 0 {
		return thriftStop
	}
	value := s.rest[0]
	s.rest = s.rest[1:]
	return value
}

func (s *thriftScanner) readVarint() uint64 {
	value, size := binary.Uvarint(s.rest)
	if size <= 0 {
		s.rest = nil
		return 0
	}
	s.rest = s.rest[size:]
	return value
}

func (s *thriftScanner) skipValue(valueType byte, depth int) {
	if depth > maxThriftDepth {
		s.rest = nil
		s.tooDeep = true
		return
	}
	switch valueType {
	case thriftTrue, thriftFalse, thriftByte:
		s.skipBytes(1)
	case thriftInt16, thriftInt32, thriftInt64:
		s.readVarint()
	case thriftDouble:
		s.skipBytes(8)
	case thriftUUID:
		s.skipBytes(16)
	case thriftBinary:
		s.skipBytes(s.readVarint())
	case thriftList, thriftSet:
		header := s.readByte()
		count := uint64(header >> 4)
		if count == 0xf {
			count = s.readVarint()
		}
		s.skipItems(count, depth, header&0xf)
	case thriftMap:
		if count := s.readVarint(); count > 0 {
			types := s.readByte()
			s.skipItems(count, depth, types>>4, types&0xf)
		}
	case thriftStruct:
		s.skipFields(depth)
	default:
		s.rest = nil
	}
}

func (s *thriftScanner) skipItems(count uint64, depth int, types ...byte) {
	for ; count > 0 && len(s.rest) > 0; count-- {
		for _, itemType := range types {
			s.skipValue(itemType, depth+1)
		}
	}
}

func (s *thriftScanner) skipFields(depth int) {
	for header := s.readByte(); header != thriftStop; header = s.readByte() {
		if header>>4 == 0 {
			s.readVarint() // a delta of 0 means that the field ID follows as a varint
		}
		// A boolean field has no payload, because its type code encodes its value.
		if fieldType := header & 0xf; fieldType != thriftTrue && fieldType != thriftFalse {
			s.skipValue(fieldType, depth+1)
		}
	}
}
