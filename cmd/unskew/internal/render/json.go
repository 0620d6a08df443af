package render

import (
	"bytes"
	"encoding/json/jsontext"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// MarshalJSON encodes reply in the same JSON format as the REST API, including unset fields.
func MarshalJSON(reply proto.Message) ([]byte, error) {
	return protojson.MarshalOptions{EmitUnpopulated: true}.Marshal(reply)
}

// FormatJSON encodes reply as MarshalJSON does, with deterministic whitespace and a final
// newline. indent is the indentation per level; if it is empty, the result is a single line.
func FormatJSON(reply proto.Message, indent string) ([]byte, error) {
	// protojson varies its whitespace between builds, so jsontext reformats text.
	text, err := MarshalJSON(reply)
	if err != nil {
		return nil, err
	}
	var options []jsontext.Options
	if indent != "" {
		options = append(options, jsontext.WithIndent(indent))
	}
	var formatted bytes.Buffer
	err = jsontext.NewEncoder(&formatted, options...).WriteValue(text)
	return formatted.Bytes(), err
}
