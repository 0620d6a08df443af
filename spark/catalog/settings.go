package catalog

import (
	"context"
	"maps"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/spark"
)

// ApplySettings sets in session each of spark.SessionSettings that is a key of overrides. It
// returns overrides merged with the session's current values of the remaining
// spark.SessionSettings.
func ApplySettings(ctx context.Context, session Session, overrides map[string]string) (map[string]string, error) {
	settings := map[string]string{}
	for _, name := range spark.SessionSettings {
		statement := "SET " + sqlgen.Spark.QuoteIdentifier(name)
		if value, ok := overrides[name]; ok {
			if err := executeStatement(ctx, session, statement+" = "+sqlgen.Spark.QuoteIdentifier(value)); err != nil {
				return nil, err
			}
			continue
		}
		switch rows, err := session.Query(ctx, statement); {
		case errcode.ClassifyError(err) == errcode.Invalid: // serverless Spark rejects reads of some settings
		case err != nil:
			return nil, err
		case len(rows) == 1 && len(rows[0]) == 2 && rows[0][1] != "<undefined>":
			settings[name] = rows[0][1]
		}
	}
	maps.Copy(settings, overrides)
	return settings, nil
}
