package profiles

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/unskew/unskew/internal/errcode"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/schema"
)

// maxRowColumns is the maximum number of columns in StreamHeader.Columns.
const maxRowColumns = 10000

// maxParsedValueBytes is the maximum length, in bytes, of a value that is parsed as a
// number, date or timestamp, because number parsing has superlinear time complexity.
const maxParsedValueBytes = 1000

func convertColumns(declared []*pb.Column) ([]schema.Column, error) {
	if len(declared) > maxRowColumns {
		return nil, errcode.Limit.Errorf("%d columns exceed the limit of %d columns per row", len(declared), maxRowColumns)
	}
	columns := make([]schema.Column, len(declared))
	for i, column := range declared {
		columnType, err := schema.ParseType(cmp.Or(column.GetType(), "string"))
		if err != nil {
			return nil, errcode.Invalid.Errorf("column %.200q: %w", column.GetName(), err)
		}
		columns[i] = schema.Column{Name: column.GetName(), Type: columnType}
	}
	return columns, nil
}

// convertRows converts rows to a columnar schema.Batch with the types in columns.
// firstRowNumber is the number of rows[0] in error messages.
func convertRows(columns []schema.Column, rows []*pb.Row, firstRowNumber int) (*schema.Batch, error) {
	batch := &schema.Batch{RowCount: len(rows), Columns: make([]schema.Vector, len(columns)), Weights: make([]int64, len(rows))}
	for i, column := range columns {
		batch.Columns[i].Type = column.Type
	}
	for rowIndex, row := range rows {
		rowNumber := firstRowNumber + rowIndex
		if len(row.GetValues()) != len(columns) {
			return nil, errcode.Invalid.Errorf("row %d has %d values, and the header has %d columns", rowNumber, len(row.GetValues()), len(columns))
		}
		weight := int64(1)
		if row.Weight != nil {
			weight = *row.Weight
		}
		if weight < 0 {
			return nil, errcode.Invalid.Errorf("row %d has a negative weight, %d", rowNumber, weight)
		}
		batch.Weights[rowIndex] = weight
		for i, column := range columns {
			value, err := convertValue(column.Type, row.Values[i])
			if err != nil {
				return nil, errcode.Invalid.Errorf("row %d, column %.200q: %w", rowNumber, column.Name, err)
			}
			batch.Columns[i].Append(value)
		}
	}
	return batch, nil
}

// convertValue converts the JSON value to a schema.Value that contains the canonical text
// for columnType. A binary value must be base64-encoded.
func convertValue(columnType schema.Type, value *structpb.Value) (schema.Value, error) {
	var text string
	switch value := value.GetKind().(type) {
	case nil, *structpb.Value_NullValue:
		return schema.Value{Null: true}, nil
	case *structpb.Value_BoolValue:
		text = strconv.FormatBool(value.BoolValue)
	case *structpb.Value_NumberValue:
		// A JSON number is a float64, which is exact only for integers below 2^53.
		if columnType.Kind != schema.Float && math.Abs(value.NumberValue) >= 1<<53 {
			return schema.Value{}, errors.New("a number of 2^53 or more may have lost digits; send it as a string")
		}
		text = strconv.FormatFloat(value.NumberValue, 'f', -1, 64)
	case *structpb.Value_StringValue:
		text = value.StringValue
	default:
		if columnType.Kind != schema.Other {
			return schema.Value{}, errors.New(`a list or an object needs a column of type "other"`)
		}
	}
	if columnType.Kind == schema.Binary {
		raw, err := base64.StdEncoding.DecodeString(text)
		return schema.Value{Text: string(raw)}, err
	}
	if len(text) > maxParsedValueBytes && columnType.Kind != schema.Text && columnType.Kind != schema.Other {
		return schema.Value{}, fmt.Errorf("a value of %d bytes is too long to be a %s", len(text), columnType)
	}
	text, err := schema.CanonicalizeText(columnType, text)
	return schema.Value{Text: text}, err
}
