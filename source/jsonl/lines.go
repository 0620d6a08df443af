package jsonl

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/tidwall/gjson"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source/text"
)

// parser is a text.Parser that validates each line, and passes the batch to consume.
type parser struct {
	strict bool // if strict is true, Parse returns an error for invalid UTF-8
	// consume receives each committed batch, and must not retain the batch after returning.
	consume func(*lineBatch) error
	lineBatch
}

// lineBatch is a sequence of valid JSON lines, with a lineTemplate inferred from the first
// line.
type lineBatch struct {
	lines    []string
	template lineTemplate
	// firstValues contains, for each line, the index in ends of its first value, or -1 if the
	// line does not match the template.
	firstValues []int32
	ends        []int32
}

func (p *parser) Parse(data []byte) (text.ParseResult, error) {
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	p.lines = p.lines[:0]
	p.firstValues = p.firstValues[:0]
	p.ends = p.ends[:0]
	p.template.literals = p.template.literals[:0]
	if p.strict {
		if err := text.CheckUTF8(data); err != nil {
			return text.ParseResult{}, err
		}
	}
	offset := 0
	for rawLine := range strings.Lines(unsafecast.String(data)) {
		if line := strings.TrimSpace(rawLine); line != "" && !p.appendLine(line) {
			return text.ParseResult{}, newLineError(line, offset)
		}
		offset += len(rawLine)
	}
	return text.ParseResult{Bytes: len(data), Records: len(p.lines)}, nil
}

func (p *parser) Commit() error { return p.consume(&p.lineBatch) }

// newLineError returns a text.SyntaxError for the invalid JSON line that starts at byte
// offset. Its code is errcode.Limit if the nesting depth of line exceeds maxNesting.
func newLineError(line string, offset int) error {
	if exceedsMaxDepth(line) {
		message := fmt.Sprintf("the record's nesting exceeds the depth limit of %d", maxNesting)
		return errcode.Limit.Errorf("%w", &text.SyntaxError{Offset: offset, Message: message})
	}
	return &text.SyntaxError{Offset: offset, Message: describeInvalidLine(line)}
}

// maxNesting is the maximum nesting depth of a line, and equals the limit of Spark's JSON
// parser. gjson.Valid has no recursion limit, and a stack overflow is fatal in Go.
const maxNesting = 1000

// exceedsMaxDepth reports whether the nesting depth of objects and arrays in line exceeds
// maxNesting. line may be invalid JSON.
func exceedsMaxDepth(line string) bool {
	if len(line) <= maxNesting || strings.Count(line, "{")+strings.Count(line, "[") <= maxNesting {
		return false
	}
	depth := 0
	inString := false
	for i := 0; i < len(line) && depth <= maxNesting; i++ {
		switch c := line[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > maxNesting
}

func describeInvalidLine(line string) string {
	switch {
	case line[0] == '[':
		return "found an array, expected one JSON object on each line; convert the file with jq -c '.[]'"
	case strings.Contains(line, "}\r{"):
		return "the lines end with a carriage return alone; JSON Lines requires a line feed"
	}
	return "not a complete JSON object; JSON Lines has one on each line"
}

// appendLine appends line and returns true, or returns false if line is not a JSON
// object.
func (batch *lineBatch) appendLine(line string) bool {
	firstValue := len(batch.ends)
	valueCount := len(batch.template.valueStarts)
	batch.ends = slices.Grow(batch.ends, valueCount)[:firstValue+valueCount]
	if !batch.template.matchLine(line, batch.ends[firstValue:]) {
		batch.ends = batch.ends[:firstValue]
		firstValue = -1
		if line[0] != '{' || exceedsMaxDepth(line) || !gjson.Valid(line) {
			return false
		}
		if len(batch.lines) == 0 {
			batch.template.inferTemplateFromLine(line)
		}
	}
	batch.lines = append(batch.lines, line)
	batch.firstValues = append(batch.firstValues, int32(firstValue))
	return true
}

// extractColumn fills vector with column's value in each of the first rowCount lines.
// isPresent reports whether any line contains the field, and isNested reports whether any of
// its values is an object or an array.
func (batch *lineBatch) extractColumn(vector *schema.Vector, column schema.Column, rowCount int) (isPresent, isNested bool) {
	path := gjson.Escape(column.Name)
	if column.Path != nil {
		parts := make([]string, len(column.Path))
		for i, part := range column.Path {
			parts[i] = gjson.Escape(part)
		}
		path = strings.Join(parts, ".")
	}
	vector.Type = schema.Type{Kind: schema.Text}
	vector.Reset()
	if rowCount == 0 {
		return false, false
	}
	valueIndex := slices.Index(batch.template.valueStarts, gjson.Get(batch.template.example, path).Index)
	valueCount := int32(len(batch.template.valueStarts))
	for i, line := range batch.lines[:rowCount] {
		if firstValue := batch.firstValues[i]; firstValue >= 0 && valueIndex >= 0 {
			raw := batch.template.getRawValue(line, batch.ends[firstValue:firstValue+valueCount], valueIndex)
			if raw[0] == '"' {
				vector.Append(schema.Value{Text: raw[1 : len(raw)-1]})
			} else {
				vector.Append(schema.Value{Text: raw, Null: raw == "null"})
			}
			continue
		}
		result := gjson.Get(line, path)
		isPresent = isPresent || result.Exists()
		isNested = isNested || result.Type == gjson.JSON
		vector.Append(convertValue(result))
	}
	return isPresent, isNested
}

// convertValue converts result to a schema.Value. A JSON null becomes NULL, a string becomes
// its unescaped content, and all other types become their raw JSON text.
func convertValue(result gjson.Result) schema.Value {
	switch result.Type {
	case gjson.Null:
		return schema.Value{Null: true}
	case gjson.String:
		return schema.Value{Text: result.Str}
	}
	return schema.Value{Text: result.Raw}
}
