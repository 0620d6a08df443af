// Package option provides references to request options for use in messages, independent
// of the caller's interface (CLI, Python or API).
//
// A Name prints as a reference, which survives wrapping, concatenation and storage:
//
//	errcode.Invalid.Errorf("%q is not an integer; use %s", text, option.KeyType.With("string"))
//
// The server calls ExpandReferences on each error, warning and note that it sends, so that the
// example ends in --key-type string, key_type="string" or keyType=KEY_TYPE_STRING.
package option

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// Name identifies an option, in snake case.
type Name string

// Values of Name for request options.
const (
	AllowExplosion Name = "allow_explosion"
	BroadcastLimit Name = "broadcast_limit"
	Delimiter      Name = "delimiter"
	DryRun         Name = "dry_run"
	Encoding       Name = "encoding"
	Engine         Name = "engine"
	ExportPath     Name = "export_path"
	Filter         Name = "filter"
	Format         Name = "format"
	GroupBy        Name = "group_by"
	HotKeysTable   Name = "hot_keys_table"
	Incremental    Name = "incremental"
	JoinType       Name = "type"
	Key            Name = "key"
	KeyType        Name = "key_type"
	Last           Name = "last"
	MapPath        Name = "map_path"
	MemoryLimit    Name = "memory_limit"
	MinDuration    Name = "min_duration"
	MinShare       Name = "min_share"
	NoProfile      Name = "no_profile"
	NoHeader       Name = "no_header"
	Null           Name = "null"
	NullSafe       Name = "null_safe"
	On             Name = "on"
	OrderBy        Name = "order_by"
	Out            Name = "out"
	Overwrite      Name = "overwrite"
	Part           Name = "part"
	PartBy         Name = "part_by"
	Quote          Name = "quote"
	Recursive      Name = "recursive"
	Replace        Name = "replace"
	SourceTimeZone Name = "source_time_zone"
	Stable         Name = "stable"
	StoredOnly     Name = "stored_only"
	Strategy       Name = "strategy"
	Table          Name = "table"
	TimeZone       Name = "time_zone"
	Token          Name = "token"
	Unstable       Name = "unstable"
	Value          Name = "value"
	Weight         Name = "weight"
	Where          Name = "where"
	Window         Name = "window"
	WriteBy        Name = "write_by"
)

// Values of Name for the options that configure or locate a server.
const (
	DataRoot   Name = "data_root"
	Server     Name = "server"
	Spark      Name = "spark"
	SparkAllow Name = "spark_allow"
)

// Values of Name for operations that a message may suggest.
const (
	CheckStore   Name = "check_store"
	CompactStore Name = "compact_store"
	DeleteTable  Name = "delete_table"
	DropPart     Name = "drop_part"
	ListParts    Name = "list_parts"
	ListTables   Name = "list_tables"
	RestoreStore Name = "restore_store"
)

// referenceStart and referenceEnd delimit a reference. They are Unicode noncharacters, which
// the %q verb escapes, so a quoted key or column name is never parsed as a reference.
const referenceStart, referenceEnd = "\uFDD0", "\uFDD1"

// referencePattern matches a reference only if its name has no empty snake-case segment. An
// unquoted path in a message can imitate a reference, so the callback of ExpandReferences
// must accept any matching name.
var referencePattern = regexp.MustCompile(referenceStart + `([a-z]+(?:_[a-z]+)*)(?:=([^` + referenceEnd + `]*))?` + referenceEnd)

// String returns a reference to the option n with no value, for ExpandReferences to replace.
func (n Name) String() string { return referenceStart + string(n) + referenceEnd }

// With returns a reference to the option set to value, which must be unquoted and must
// not come from the caller.
func (n Name) With(value string) string {
	return referenceStart + string(n) + "=" + value + referenceEnd
}

// ExpandReferences returns message with each reference replaced by the result of format. The
// value is empty unless the reference came from With.
func ExpandReferences(message string, format func(name Name, value string) string) string {
	if !strings.Contains(message, referenceStart) {
		return message // the early return skips the regular expression for the findings of every GetHotKeys reply
	}
	return referencePattern.ReplaceAllStringFunc(message, func(reference string) string {
		match := referencePattern.FindStringSubmatch(reference)
		return format(Name(match[1]), match[2])
	})
}

// ListNames returns the distinct option names that message references, in order of first
// occurrence.
func ListNames(message string) []Name {
	var names []Name
	for _, match := range referencePattern.FindAllStringSubmatch(message, -1) {
		if name := Name(match[1]); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// HasReference reports whether data, which may be an encoded message, can contain a reference.
func HasReference(data []byte) bool { return bytes.Contains(data, []byte(referenceStart)) }

// TruncateMiddle returns message if it has at most maxBytes bytes, and otherwise a prefix
// and a suffix of message joined by " ... ". An option reference that spans a truncation
// point is removed entirely. A truncation point can split a rune.
func TruncateMiddle(message string, maxBytes int) string {
	if len(message) <= maxBytes {
		return message
	}
	headEnd, tailStart := maxBytes/2, len(message)-maxBytes/2
	for _, span := range referencePattern.FindAllStringIndex(message, -1) {
		start, end := span[0], span[1]
		if start < headEnd && headEnd < end {
			headEnd = start
		}
		if start < tailStart && tailStart < end {
			tailStart = end
		}
	}
	return message[:headEnd] + " ... " + message[tailStart:]
}
