package jsonl

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/unskew/unskew/schema"
)

// FuzzShape checks that the validation result and the extracted values of line do not depend
// on the lineTemplate, which is inferred from the preceding line, first.
func FuzzShape(f *testing.F) {
	const example = `{"a": 1, "k" : "x", "s": {"k": [true, null], "n": -0.5}, "k": 2}`
	for _, value := range []string{
		`7`, `-0`, `007`, `1.`, `.5`, `-`, `1.50`, `1e5`, `12345678901234567890123`, `null`, `nul`, `true`, `falsey`, ``,
		`""`, `"null"`, `"a\"b"`, `"\u00e9"`, `"é"`, "\"\t\"", `"open`, `{"k": 1}`, `[1]`, `1, "b": 2`, `"b": 2`,
	} {
		f.Add(example, strings.Replace(example, `"x"`, value, 1))
		f.Add(strings.Replace(example, `-0.5`, value, 1), example)
		f.Add(`{"k":`+value+`}`, `{"k":`+value+`}`)
	}
	f.Add(example, example+"}")
	f.Add(example, example[:20])
	f.Add(`{}`, `{}`)
	f.Fuzz(func(t *testing.T, first, line string) {
		var batch lineBatch
		if first == "" || line == "" || len(line) > 5000 || !batch.appendLine(first) {
			return
		}
		valid := batch.appendLine(line)
		if expected := line[0] == '{' && json.Valid([]byte(line)); valid != expected {
			t.Fatalf("appendLine returned %v, expected %v", valid, expected)
		}
		for _, path := range [][]string{{"k"}, {"s", "n"}} {
			var c schema.Vector
			batch.extractColumn(&c, schema.Column{Path: path}, len(batch.lines))
			if !valid {
				continue
			}
			expected := convertValue(gjson.Get(line, strings.Join(path, ".")))
			if actual := string(c.AppendText(nil, 1)); c.Null[1] != expected.Null || !expected.Null && actual != expected.Text {
				t.Fatalf("%v is %q, expected %v", path, actual, expected)
			}
		}
	})
}
