package schema

// Value is the value of one key column. Text is in the format that CanonicalizeText returns. For
// text and binary columns, Text is the raw bytes, which may be invalid UTF-8.
type Value struct {
	Text string
	Null bool
}
