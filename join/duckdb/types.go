package duckdb

import (
	"fmt"
	"strings"

	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/schema"
)

// The convert functions in this file return DuckDB expressions that convert a value from a
// file's stored type to the value that Spark reads from the table. Each returns its value
// argument unchanged if no conversion is required.

// maxPrecision is the maximum precision of a DuckDB DECIMAL, in digits. DuckDB would read a
// decimal of higher precision as a float.
const maxPrecision = 38

// convertChild returns the expression that converts value, which has the type of
// storedParent.Children[index], to the type of target. If index is -1, the field is absent
// from the file and the result is a typed NULL.
func convertChild(value string, target, storedParent *schema.Field, index int) (string, error) {
	if target.Type.Precision > maxPrecision {
		return "", fmt.Errorf("column %q is %s, and a join supports decimals of at most %d digits", target.Name, target.Type, maxPrecision)
	}
	if index < 0 || storedParent.Children[index].Shape == schema.Void || target.Shape == schema.Void {
		return formatNull(target), nil
	}
	stored := &storedParent.Children[index]
	if err := target.CheckStoredType(stored); err != nil {
		return "", err
	}
	switch target.Shape {
	case schema.Scalar:
		return convertScalar(value, target, stored), nil
	case schema.Struct:
		return convertStruct(value, target, stored)
	case schema.Array:
		return convertArray(value, target, stored)
	case schema.Map:
		return convertMap(value, target, stored)
	case schema.Variant:
		return convertVariant(value, target, stored)
	}
	return value, nil
}

func convertStruct(value string, target, stored *schema.Field) (string, error) {
	// DuckDB flattens a repeated group with a single field to that field's type.
	isFlattened := stored.Storage.SingleFieldGroup
	isChanged := isFlattened || len(target.Children) != len(stored.Children)
	entries := make([]string, len(target.Children))
	for i := range target.Children {
		child := &target.Children[i]
		index := target.FindStoredChild(i, stored)
		extracted := fmt.Sprintf("struct_extract_at(%s, %d)", value, index+1)
		if isFlattened {
			extracted = value
		}
		converted, err := convertChild(extracted, child, stored, index)
		if err != nil {
			return "", fmt.Errorf("in %q: %w", target.Name, err)
		}
		isChanged = isChanged || index != i || converted != extracted || child.Name != stored.Children[index].Name
		entries[i] = dialect.QuoteString(child.Name) + ": " + converted
	}
	rebuilt := "{" + strings.Join(entries, ", ") + "}"
	switch {
	case !isChanged:
		return value, nil
	case isFlattened: // a repeated group is never NULL
		return rebuilt, nil
	}
	return "CASE WHEN " + value + " IS NOT NULL THEN " + rebuilt + " END", nil
}

// Nested lambdas can reuse the name lambdaParameter, because no lambda body references the
// parameter of an enclosing lambda.
const lambdaParameter = "item"

func transformList(list, body string) string {
	return "list_transform(" + list + ", lambda " + lambdaParameter + ": " + body + ")"
}

func convertArray(value string, target, stored *schema.Field) (string, error) {
	element, err := convertChild(lambdaParameter, &target.Children[0], stored, 0)
	if err != nil {
		return "", fmt.Errorf("in %q: %w", target.Name, err)
	}
	if element == lambdaParameter {
		return value, nil
	}
	return transformList(value, element), nil
}

func convertMap(value string, target, stored *schema.Field) (string, error) {
	var parts [2]string
	isChanged := false
	for i := range parts {
		extracted := fmt.Sprintf("struct_extract_at(%s, %d)", lambdaParameter, i+1)
		converted, err := convertChild(extracted, &target.Children[i], stored, i)
		if err != nil {
			return "", fmt.Errorf("in %q: %w", target.Name, err)
		}
		parts[i] = converted
		isChanged = isChanged || converted != extracted
	}
	if !isChanged {
		return value, nil
	}
	entry := "{'key': " + parts[0] + ", 'value': " + parts[1] + "}"
	return "map_from_entries(" + transformList("map_entries("+value+")", entry) + ")", nil
}

// convertVariant returns the expression that decodes value to the VARIANT column target, if
// stored is a struct with no Parquet variant annotation. It rejects unsupported shredding.
func convertVariant(value string, target, stored *schema.Field) (string, error) {
	if stored.Storage.IrregularShredding || stored.Shape == schema.Struct && len(stored.Children) != 2 {
		return "", fmt.Errorf("column %q is a shredded variant with no Parquet annotation or with legacy lists; join it with %s",
			target.Name, option.Engine.With("spark"))
	}
	if stored.Shape == schema.Variant && !stored.Storage.Unannotated {
		return value, nil
	}
	return fmt.Sprintf("variant_bytes_to_variant(%s['metadata'] || %[1]s['value'])", value), nil
}

func convertScalar(value string, target, stored *schema.Field) string {
	from, to := stored.Type, target.Type
	if from.Kind == schema.Date && stored.Storage.Julian {
		value = fmt.Sprintf("(%s + %s)", value, formatJulianShift("("+value+" - DATE '1970-01-01')"))
	}
	switch {
	case from.Kind == schema.Timestamp:
		return convertTimestamp(value, target, stored)
	case from.Kind == schema.Binary && to.Kind == schema.Text:
		return "decode(" + value + ")"
	case from.Kind == schema.Text && to.Kind == schema.Binary:
		return "encode(CAST(" + value + " AS VARCHAR))"
	case from != to || stored.Storage.Reinterpreted:
		return "CAST(" + value + " AS " + to.FormatSQL(dialect) + ")"
	}
	return value
}

// convertTimestamp converts value from the type of stored to that of target. It converts via
// epoch microseconds, because a cast to TIMESTAMPTZ is 20 times slower. DuckDB reads an
// instant with no UTC annotation as a local time, which Spark would then read from the
// output as TIMESTAMP_NTZ.
func convertTimestamp(value string, target, stored *schema.Field) string {
	storage := stored.Storage
	if stored.Type == target.Type && stored.Nanos == target.Nanos && !storage.Unzoned && !storage.Julian {
		return value
	}
	micros := "epoch_us(" + value + ")"
	switch {
	case storage.Julian && storage.JulianZone != "":
		micros = fmt.Sprintf("CASE WHEN %s < %d THEN error(%s) ELSE %[1]s END",
			micros, schema.StandardTimeStartMicros, dialect.QuoteString(schema.FormatJulianZoneError(target.Name, storage.JulianZone)))
	case storage.Julian:
		// This expression is floor division for negative micros. Only negative values have a Julian
		// calendar shift.
		day := fmt.Sprintf("((%s + 1) // %d - 1)", micros, schema.MicrosPerDay)
		micros = fmt.Sprintf("%s + %s * %d", micros, formatJulianShift(day), schema.MicrosPerDay)
	}
	constructor := "make_timestamptz("
	if target.Type.NoTimeZone {
		constructor = "make_timestamp("
	}
	if target.Nanos {
		return "CAST(" + constructor + micros + ") AS " + formatScalarType(target) + ")"
	}
	return constructor + micros + ")"
}

// formatJulianShift returns a SQL expression for the number of days that schema.RebaseDay
// adds to day, an expression in days since the Unix epoch.
func formatJulianShift(day string) string {
	century := fmt.Sprintf("floor((%s - (%d)) / %d)", day, schema.JulianEpochDay, schema.DaysPerJulianCentury)
	return fmt.Sprintf("(CASE WHEN %s < %d THEN CAST(2 - %s + floor(%[3]s / 4) AS INT) ELSE 0 END)", day, schema.GregorianStartDay, century)
}

func formatScalarType(f *schema.Field) string {
	if f.Nanos {
		return f.Type.FormatSQL(dialect) + "_NS"
	}
	return f.Type.FormatSQL(dialect)
}

// formatNull returns a SQL expression that casts NULL to the DuckDB type of f.
func formatNull(f *schema.Field) string { return "CAST(NULL AS " + formatType(f) + ")" }

func formatType(f *schema.Field) string {
	children := make([]string, len(f.Children))
	for i := range f.Children {
		children[i] = formatType(&f.Children[i])
		if f.Shape == schema.Struct {
			children[i] = dialect.QuoteIdentifier(f.Children[i].Name) + " " + children[i]
		}
	}
	switch {
	case f.Shape == schema.Struct:
		return "STRUCT(" + strings.Join(children, ", ") + ")"
	case f.Shape == schema.Array:
		return children[0] + "[]"
	case f.Shape == schema.Map:
		return "MAP(" + strings.Join(children, ", ") + ")"
	case f.Shape == schema.Variant:
		return "VARIANT"
	case f.Shape == schema.Opaque:
		return `"NULL"` // the column type is inferred from the UNION with the files that contain the field
	case f.Type.Kind == schema.Other:
		return "VARCHAR"
	}
	return formatScalarType(f)
}
