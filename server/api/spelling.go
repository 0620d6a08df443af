package api

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"google.golang.org/grpc/metadata"

	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/internal/utf8safe"
)

// InterfaceHeader is the gRPC metadata key in which a client sends its Interface.
const InterfaceHeader = "unskew-interface"

// Interface identifies the type of client: API, CommandLine or Python. It determines the
// syntax of option names in messages. An unknown value is treated as API.
type Interface string

// Values of Interface, as sent in InterfaceHeader. API is the default.
const (
	API         Interface = ""
	CommandLine Interface = "cli"
	Python      Interface = "python"
)

// GetInterface returns the InterfaceHeader value in the incoming metadata of ctx, or API if
// the header is absent.
func GetInterface(ctx context.Context) Interface {
	if values := metadata.ValueFromIncomingContext(ctx, InterfaceHeader); len(values) > 0 {
		return Interface(values[0])
	}
	return API
}

// FormatMessage returns message as valid UTF-8, with its option references expanded in the
// syntax of i.
func (i Interface) FormatMessage(message string) string {
	return utf8safe.EscapeText(option.ExpandReferences(message, i.formatOption))
}

func (i Interface) formatOption(name option.Name, value string) string {
	if operation, ok := operations[name]; ok {
		if i == CommandLine {
			return "`unskew " + operation.command + "`"
		}
		return operation.rpc
	}
	switch {
	case i == CommandLine || serverOptions[name]:
		return formatFlag(name, value)
	case i == Python:
		return formatPythonArgument(name, value)
	}
	return formatField(name, value)
}

// serverOptions is the set of options that configure the server instead of a request.
// formatOption formats them with formatFlag for every Interface.
var serverOptions = map[option.Name]bool{option.DataRoot: true, option.Server: true, option.Spark: true, option.SparkAllow: true}

var operations = map[option.Name]struct{ command, rpc string }{
	option.CheckStore:   {command: "store check", rpc: "CheckStore"},
	option.CompactStore: {command: "store compact", rpc: "CompactStore"},
	option.DeleteTable:  {command: "delete", rpc: "DeleteTable"},
	option.DropPart:     {command: "parts --drop", rpc: "DropPart"},
	option.ListParts:    {command: "parts", rpc: "GetProfile"},
	option.ListTables:   {command: "tables", rpc: "ListProfiles"},
	option.RestoreStore: {command: "store restore", rpc: "RestoreStore"},
}

// irregularFlags, irregularArguments and irregularFields override the spelling that
// formatFlag, formatPythonArgument and formatField derive from an option.Name.
var (
	irregularFlags     = map[option.Name]string{option.ExportPath: "export", option.NoHeader: "header=false", option.Table: "name"}
	irregularArguments = map[option.Name]string{option.JoinType: "how"}
	irregularFields    = map[option.Name]string{option.SourceTimeZone: "time_zone", option.Token: "the header Authorization: Bearer TOKEN"}
)

func formatFlag(name option.Name, value string) string {
	flag := "--" + strings.ReplaceAll(cmp.Or(irregularFlags[name], string(name)), "_", "-")
	switch {
	case value == "":
		return flag
	case strings.ContainsAny(value, `"\ `):
		return flag + " '" + value + "'"
	}
	return flag + " " + value
}

func formatPythonArgument(name option.Name, value string) string {
	argument := cmp.Or(irregularArguments[name], string(name))
	switch {
	case value == "":
		return argument
	case name == option.Stable:
		return argument + "=True" // the Python argument applies to both join inputs
	}
	return argument + "=" + strconv.Quote(value)
}

// formatField returns the option name as a lowerCamelCase JSON field, with value if it is
// not empty.
func formatField(name option.Name, value string) string {
	words := strings.Split(cmp.Or(irregularFields[name], string(name)), "_")
	field := words[0]
	for _, word := range words[1:] {
		field += strings.ToUpper(word[:1]) + word[1:]
	}
	switch {
	case value == "":
		return field
	case name == option.Stable:
		return field + "=true" // Input.stable is a boolean; value only names the join side
	case name == option.KeyType || name == option.Engine:
		value = strings.ToUpper(string(name) + "_" + value) // enum value names are uppercase and prefixed with the option name
	}
	return field + "=" + strconv.Quote(value)
}
