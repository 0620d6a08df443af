package parquet

import (
	"cmp"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/unskew/unskew/schema"
)

// sparkMetadata contains the JSON schema, calendar flags and time zone that Spark writes to
// the key-value metadata of a Parquet footer.
type sparkMetadata struct {
	schemaJSON string
	// julianDates is true if dates and INT64 timestamps use the hybrid Julian calendar.
	// julianInt96 is true if INT96 timestamps use that calendar.
	julianDates, julianInt96 bool
	// timeZone is the writer's session time zone, or empty if the file does not record it.
	timeZone string
}

// readSparkMetadata extracts Spark's entries from pairs, a footer's key-value metadata. The
// result does not reference the memory of pairs.
func readSparkMetadata(pairs []format.KeyValue) sparkMetadata {
	var m sparkMetadata
	var version string
	for _, pair := range pairs {
		switch pair.Key {
		case schema.SparkSchemaKey:
			m.schemaJSON = strings.Clone(pair.Value)
		case "org.apache.spark.version":
			version = pair.Value
		case "org.apache.spark.legacyDateTime":
			m.julianDates = true
		case "org.apache.spark.legacyINT96":
			m.julianInt96 = true
		case "org.apache.spark.timeZone":
			m.timeZone = strings.Clone(pair.Value)
		}
	}
	// Like Spark, compare versions as strings, and do not rebase a file that records no Spark
	// version.
	m.julianDates = version != "" && (m.julianDates || version < "3.0.0")
	m.julianInt96 = version != "" && (m.julianInt96 || version < "3.1.0")
	return m
}

// annotateSchema marks the Julian fields of s, and adds the Spark types from m.schemaJSON.
// defaultZone is used if m.timeZone is empty. If both are empty, UTC is assumed.
func (m sparkMetadata) annotateSchema(s *fileSchema, defaultZone string) {
	// Like Spark, keep the types from the Parquet schema if m.schemaJSON is empty or invalid.
	if declared, err := schema.ParseSparkJSON(m.schemaJSON, schema.MappingNone); err == nil {
		copySparkTypes(&s.root, &declared)
	}
	m.markJulianFields(s, &s.root, cmp.Or(m.timeZone, defaultZone))
}

func (m sparkMetadata) markJulianFields(s *fileSchema, field *schema.Field, zone string) {
	for i := range field.Children {
		m.markJulianFields(s, &field.Children[i], zone)
	}
	if field.Shape != schema.Scalar {
		return
	}
	isInstant := field.Type == schema.Type{Kind: schema.Timestamp} && !field.Nanos
	switch {
	case s.leaves[field.Storage.LeafIndex].physicalType == format.Int96:
		field.Storage.Julian = m.julianInt96
	case isInstant || field.Type.Kind == schema.Date:
		field.Storage.Julian = m.julianDates
	}
	if !field.Storage.Julian || !isInstant {
		return
	}
	if zone == "" {
		s.assumesZone = true
	} else if !schema.IsUTC(zone) {
		field.Storage.JulianZone = zone
	}
}

// copySparkTypes copies the attributes that Parquet cannot represent from declared, the
// type in Spark's JSON, to stored.
func copySparkTypes(stored, declared *schema.Field) {
	if declared.Shape == schema.Variant && stored.Shape == schema.Struct {
		stored.Storage.IrregularShredding = !isUnshreddedVariant(stored)
		stored.Shape = schema.Variant
		stored.Children = nil
		stored.Storage.Unannotated = true
	}
	if stored.Shape != declared.Shape || stored.Type.Kind != declared.Type.Kind {
		return
	}
	stored.Collation = declared.Collation
	stored.CharLength = declared.CharLength
	stored.SparkType = declared.SparkType
	for i := range declared.Children {
		if storedIndex := declared.FindStoredChild(i, stored); storedIndex >= 0 {
			copySparkTypes(&stored.Children[storedIndex], &declared.Children[i])
		}
	}
}

func isUnshreddedVariant(f *schema.Field) bool {
	return f.Shape == schema.Struct && len(f.Children) == 2 && f.IndexChild("metadata") >= 0 && f.IndexChild("value") >= 0
}
