package delta

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
)

func (s *logState) getColumnMapping() schema.ColumnMapping {
	if s.protocol.MinReaderVersion != 2 && !slices.Contains(s.protocol.ReaderFeatures, "columnMapping") {
		return schema.MappingNone
	}
	modes := map[string]schema.ColumnMapping{"name": schema.MappingByName, "id": schema.MappingByID}
	return modes[strings.ToLower(s.metadata.Configuration["delta.columnMapping.mode"])]
}

// parseSchema sets the Schema, SchemaVersion and PartitionBy of result.
func (s *logState) parseSchema(result *source.Snapshot) error {
	mapping := s.getColumnMapping()
	table, err := schema.ParseSparkJSON(s.metadata.SchemaString, mapping)
	if err != nil {
		return fmt.Errorf("the Delta schema cannot be read: %w", err)
	}
	result.Schema = &table
	columns, _ := table.ListColumns()
	for _, name := range s.metadata.PartitionColumns {
		i := schema.IndexName(schema.ListColumnNames(columns), name)
		if i < 0 {
			return fmt.Errorf("the Delta schema is missing the partition column %q", name)
		}
		result.PartitionBy = append(result.PartitionBy, columns[i])
	}
	description := fmt.Sprintf("%q %q %d", s.metadata.SchemaString, s.metadata.PartitionColumns, mapping)
	result.SchemaVersion = fmt.Sprintf("%x", sha256.Sum256([]byte(description)))
	return nil
}
