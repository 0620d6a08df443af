package main

import (
	"bytes"
	"encoding/json/jsontext"
	"io"
	"os"
	"regexp"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/unskew/unskew/internal/scratch"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

func loadPlan(path string) (*pb.Plan, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	plan := new(pb.Plan)
	if err := protojson.Unmarshal(text, plan); err != nil {
		return nil, newUsageError("%s is not a saved plan: %w", path, err)
	}
	return plan, nil
}

// multilineSaltList matches a JSON array of salts with one number per line. It cannot match
// inside a JSON string, because strings contain no raw newlines.
var multilineSaltList = regexp.MustCompile(`\[(\n *\d+,?)+\n *\]`)

// writePlan writes plan to the --save-plan path, if set, formatted so that a change produces a
// small diff. The file has mode 0600, because a plan contains hot key values.
func (f *joinFlags) writePlan(plan *pb.Plan) error {
	if f.savePlanPath == "" {
		return nil
	}
	text, err := protojson.Marshal(plan)
	if err != nil {
		return err
	}
	formatted, err := jsontext.AppendFormat(nil, text, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	formatted = multilineSaltList.ReplaceAllFunc(formatted, func(list []byte) []byte { return bytes.Join(bytes.Fields(list), nil) })
	return scratch.WriteFile(f.savePlanPath, func(w io.Writer) error {
		_, err := w.Write(append(formatted, '\n'))
		return err
	})
}
