package jsonl

import "strings"

// lineTemplate is a valid JSON line with its scalar values removed. Most lines of a file
// differ only in their scalar values, so matching the template validates a line and locates
// its values faster than a full parse. Lines that do not match are parsed with gjson.
type lineTemplate struct {
	example string
	// literals contains the text before each value, followed by the text after the last value.
	literals    []string
	valueStarts []int // valueStarts[i] is the byte offset of scalar value i in example
}

// inferTemplateFromLine sets the template from line, which must be valid JSON. If line has a
// value that findScalarEnd does not support, the template matches nothing.
func (s *lineTemplate) inferTemplateFromLine(line string) {
	s.example = line
	s.literals, s.valueStarts = s.literals[:0], s.valueStarts[:0]
	literalStart := 0
	for offset := 0; offset < len(line); {
		if strings.IndexByte("{}[]:, \t\r", line[offset]) >= 0 {
			offset++
			continue
		}
		end := findScalarEnd(line, offset)
		if end < 0 {
			s.literals, s.valueStarts = s.literals[:0], s.valueStarts[:0]
			return
		}
		if isName := strings.HasPrefix(strings.TrimLeft(line[end:], " \t\r"), ":"); !isName {
			s.literals = append(s.literals, line[literalStart:offset])
			s.valueStarts = append(s.valueStarts, offset)
			literalStart = end
		}
		offset = end
	}
	s.literals = append(s.literals, line[literalStart:])
}

// matchLine reports whether line consists of s.literals separated by valid JSON scalars. If
// it returns true, ends[i] is the end offset of scalar i in line.
func (s *lineTemplate) matchLine(line string, ends []int32) bool {
	if len(s.literals) == 0 {
		return false
	}
	offset := 0
	for i := range ends {
		if !strings.HasPrefix(line[offset:], s.literals[i]) {
			return false
		}
		offset = findScalarEnd(line, offset+len(s.literals[i]))
		if offset < 0 {
			return false
		}
		ends[i] = int32(offset)
	}
	return line[offset:] == s.literals[len(ends)]
}

// getRawValue returns the JSON text of value i of line. ends must come from matchLine.
func (s *lineTemplate) getRawValue(line string, ends []int32, i int) string {
	start := len(s.literals[i])
	if i > 0 {
		start += int(ends[i-1])
	}
	return line[start:ends[i]]
}

// findScalarEnd returns the end offset of the JSON scalar that starts at line[offset], or -1
// if the value is invalid or unsupported. It supports true, false, null, strings without
// escape sequences, and numbers without an exponent.
func findScalarEnd(line string, offset int) int {
	if offset >= len(line) {
		return -1
	}
	switch line[offset] {
	case '"':
		for offset++; offset < len(line) && line[offset] >= ' ' && line[offset] != '\\'; offset++ {
			if line[offset] == '"' {
				return offset + 1
			}
		}
		return -1
	case 't', 'f', 'n':
		for _, word := range []string{"null", "true", "false"} {
			if strings.HasPrefix(line[offset:], word) {
				return offset + len(word)
			}
		}
		return -1
	case '-':
		offset++
	}
	end := findDigitsEnd(line, offset)
	if end < 0 || line[offset] == '0' && end > offset+1 {
		return -1
	}
	if end < len(line) && line[end] == '.' {
		return findDigitsEnd(line, end+1)
	}
	return end
}

// findDigitsEnd returns the end offset of the digit sequence that starts at line[start], or
// -1 if there is no digit at start.
func findDigitsEnd(line string, start int) int {
	offset := start
	for offset < len(line) && line[offset]-'0' <= 9 {
		offset++
	}
	if offset == start {
		return -1
	}
	return offset
}
