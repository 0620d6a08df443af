package sparksql

import (
	"context"
	"fmt"

	"github.com/unskew/unskew/schema"
)

// findNonIntegerExample returns a value of the key column at index column that is not a
// canonical integer, or NULL if that column's bit in keys.nonIntegerMask is clear. It runs a
// query only if keys.Heavy contains no such value.
func (s *keyScan) findNonIntegerExample(ctx context.Context, column int, keys *keyCounts) (schema.Value, error) {
	if keys.nonIntegerMask&(1<<column) == 0 {
		return schema.Value{Null: true}, nil
	}
	for _, heavy := range keys.Heavy {
		value := heavy.Key[column]
		if canonical, err := schema.CanonicalizeText(schema.Type{Kind: schema.Int, Bits: 64}, value.Text); err != nil || canonical != value.Text {
			return value, nil
		}
	}
	rows, err := s.runQuery(ctx, s.key.buildNonIntegerSQL(column))
	if err != nil || len(rows) != 1 || len(rows[0]) != 1 {
		return schema.Value{}, err
	}
	var p resultParser
	return schema.Value{Text: p.parseBase64(rows[0][0])}, p.err
}

// buildNonIntegerSQL returns a query for one value of the text key column at index column
// that is not a canonical integer. It returns the first 40 bytes, in base64.
func (k relationKey) buildNonIntegerSQL(column int) string {
	name := k.listKeyAliases()[column]
	return fmt.Sprintf("SELECT base64(substr(CAST(%[1]s AS BINARY), 1, 40)) FROM (%[2]s) WHERE %[1]s IS NOT NULL AND NOT %[3]s LIMIT 1",
		name, k.selectKeys(), formatIntegerTextPredicate(name))
}
