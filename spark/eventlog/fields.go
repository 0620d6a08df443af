package eventlog

import "strings"

// fieldScanner reads fields of a JSON object in the order in which Spark writes them. It searches for
// each field's name instead of parsing the text in between, which is about six times as fast as gjson.
//
// Each name must end in a quote and a colon. It then cannot match inside a string, where a quote is
// escaped. A name should start with a rare letter, because the search stops at each occurrence of it.
type fieldScanner struct {
	// rest starts at the value of the last field that was found.
	rest string
}

// skipTo advances to the value of the next field that ends in name, and reports whether there is one.
// If there is none, the position does not change.
func (s *fieldScanner) skipTo(name string) bool {
	for text := s.rest; ; text = text[1:] {
		index := strings.IndexByte(text, name[0])
		if index < 0 {
			return false
		}
		text = text[index:]
		if value, found := strings.CutPrefix(text, name); found {
			s.rest = strings.TrimPrefix(value, " ")
			return true
		}
	}
}

// scanInt returns the value of the next field that ends in name. It returns 0 if there is none, or if
// the value is not a non-negative integer.
func (s *fieldScanner) scanInt(name string) (value int64) {
	const maxDigits = 15 // so that a sum of values cannot overflow
	if !s.skipTo(name) {
		return 0
	}
	for i := 0; i < min(len(s.rest), maxDigits) && s.rest[i]-'0' <= 9; i++ {
		value = 10*value + int64(s.rest[i]-'0')
	}
	return value
}

// scanText returns the string value of the next field that ends in name, or "". It does not decode
// escape sequences.
func (s *fieldScanner) scanText(name string) string {
	if !s.skipTo(name) {
		return ""
	}
	text, _, _ := strings.Cut(strings.TrimPrefix(s.rest, `"`), `"`)
	return text
}
