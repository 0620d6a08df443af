package physical

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/expr"
)

// Source identifies the table that a scan reads. It contains no credentials.
type Source struct {
	// Table is the catalog name, or empty.
	Table string
	// Path is the table's directory or file, or empty if the plan does not show all its paths. A
	// local path has no scheme.
	Path string
	// Format is the lower-case name of a file scan's format, such as parquet or delta, or empty.
	Format string
	// Types maps the name of each top-level column that is read from files to its Spark SQL type.
	Types map[string]string
}

// GetName returns the last part of s.Table or of s.Path without its extension, or "" if both are empty.
func (s Source) GetName() string {
	if s.Table != "" || s.Path == "" {
		return s.Table[strings.LastIndexByte(s.Table, '.')+1:]
	}
	name := path.Base(s.Path)
	return strings.TrimSuffix(name, path.Ext(name))
}

var (
	scanTablePattern = regexp.MustCompile(`Scan (?:(?i:parquet|csv|json|orc|avro|text|hive|delta) )?([\w-]+(?:\.[\w-]+)+)(?:$|[ \[])`)
	// locationPattern captures the kind of a file index and its paths.
	locationPattern  = regexp.MustCompile(`(?s)^(\w+)(?:\(\d+ paths\))? ?\[(.*)\]$`)
	partitionPattern = regexp.MustCompile(`(/[^/=]+=[^/]*)+/?$`)
)

// ParseSource returns the table that the scan o reads.
func (o *Operator) ParseSource() Source {
	source := Source{Format: strings.ToLower(o.metadata["Format"]), Types: map[string]string{}}
	if match := scanTablePattern.FindStringSubmatch(o.name); match != nil {
		source.Table = strings.TrimPrefix(match[1], "spark_catalog.")
	}
	if !wordPattern.MatchString(source.Format) {
		source.Format = ""
	}
	for _, match := range schemaFieldPattern.FindAllStringSubmatch(flattenSchema(o.metadata["ReadSchema"]), -1) {
		source.Types[match[1]] = match[2]
	}
	location := locationPattern.FindStringSubmatch(o.metadata["Location"])
	if location == nil {
		return source
	}
	if strings.Contains(location[1], "Delta") || strings.Contains(location[1], "Tahoe") {
		source.Format = "delta"
	}
	paths := strings.Split(location[2], ", ")
	// The index of a catalog table lists the partitions that remain after pruning.
	if root := partitionPattern.ReplaceAllString(paths[0], ""); root != paths[0] && source.Table != "" && len(splitList(o.metadata["PartitionFilters"])) > 0 {
		paths = []string{root}
	}
	if len(paths) == 1 && !strings.HasSuffix(paths[0], "...") {
		source.Path = removeCredentials(paths[0])
	}
	return source
}

var (
	wordPattern        = regexp.MustCompile(`^\w{1,20}$`)
	schemaFieldPattern = regexp.MustCompile(`(?:^|,)([^:,]+):(\w+(?:\(\d+,\d+\))?)`)
	// credentialsPattern matches the USER:PASSWORD@ of a URL. A secret key can contain a slash.
	credentialsPattern = regexp.MustCompile(`://[^/@:]*:[^@]*@`)
)

// flattenSchema returns the top-level fields of schema, a struct<...> type, without the contents of
// their nested types.
func flattenSchema(schema string) string {
	var fields strings.Builder
	depth := 0
	for _, char := range schema {
		switch {
		case char == '<':
			depth++
		case char == '>':
			depth--
		case depth == 1:
			fields.WriteRune(char)
		}
	}
	return fields.String()
}

// removeCredentials returns location without its password and query string, and without the scheme
// file:.
func removeCredentials(location string) string {
	if local, isLocal := strings.CutPrefix(location, "file:"); isLocal {
		return path.Clean(local)
	}
	location, _, _ = strings.Cut(credentialsPattern.ReplaceAllString(location, "://"), "?")
	return location
}

// listScanFilters returns the conditions that the scan o applies or pushes down. isComplete is false
// if the source may apply others.
func (o *Operator) listScanFilters() (conditions []string, isComplete bool) {
	_, isFileScan := o.metadata["DataFilters"]
	return slices.Concat(splitList(o.metadata["PartitionFilters"]), splitList(o.metadata["DataFilters"])), isFileScan
}

// splitConjuncts returns the operands of the nested AND operators in condition, a plan's text. It
// splits text and not a tree, so that one unreadable operand does not hide the others.
func splitConjuncts(condition string) (conjuncts []string) {
	const maxConjuncts = 200
	for pending := []string{condition}; len(pending) > 0; {
		text := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		inner, _ := expr.CutEnclosed(text, "(")
		left, right, isAnd := expr.CutTopLevel(inner, " AND ")
		// An AND that follows a comparison operator or precedes no attribute is part of a literal.
		if _, _, isLiteral := expr.CutTopLevel(left, " = "); isAnd && !isLiteral && strings.Contains(right, "#") && len(pending)+len(conjuncts) < maxConjuncts {
			pending = append(pending, right, left)
		} else {
			conjuncts = append(conjuncts, text)
		}
	}
	return conjuncts
}

// InferLiterals returns node, an expression over the output of o, with typed literals. It takes each
// column's type from a scan below o that has a column of that name. The literals are redacted if
// node is unsupported or may contain a secret.
func (o *Operator) InferLiterals(node *expr.Node) *expr.Node {
	columns := Source{Types: map[string]string{}}
	for descendant := range o.Walk() {
		if descendant.Role == RoleScan && node.Kind != expr.Column {
			maps.Copy(columns.Types, descendant.ParseSource().Types)
		}
	}
	return columns.inferLiterals(node)
}
