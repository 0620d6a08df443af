package schema

import (
	"slices"
	"testing"
)

func TestIndexNamePrefersExactMatch(t *testing.T) {
	names := []string{"id", "ID", "Name"}
	for name, expected := range map[string]int{"id": 0, "ID": 1, "Id": 0, "name": 2, "missing": -1} {
		if actual := IndexName(names, name); actual != expected {
			t.Errorf("IndexName(%q) = %d, expected %d", name, actual, expected)
		}
	}
}

func TestMatchNameIgnoresCaseUnlessAmbiguous(t *testing.T) {
	for _, test := range []struct {
		columns, others []string
		expected        int
	}{
		{[]string{"id"}, []string{"n", "ID"}, 1},
		{[]string{"id", "ID"}, []string{"ID", "id"}, 1},
		{[]string{"id", "ID"}, []string{"ID"}, -1},
		{[]string{"id"}, []string{"ID", "Id"}, -1},
		{[]string{"id"}, nil, -1},
	} {
		if actual := MatchName(test.columns, 0, test.others, func(name *string) string { return *name }); actual != test.expected {
			t.Errorf("MatchName(%q, 0, %q) = %d, expected %d", test.columns, test.others, actual, test.expected)
		}
	}
}

func TestFindColumnsAppliesPrecedence(t *testing.T) {
	columns := []Column{{Name: "a.b"}, {Name: "k"}, {Name: "K"}, {Name: "id"}, {Name: "ID"}}
	fields := []Column{{Name: "a.B", Path: []string{"a", "B"}}, {Name: "a.b", Path: []string{"a", "b"}}}
	for name, expected := range map[string][]string{
		"a.b": {"a.b"}, "a.B": {"a.B"}, "A.B": {"a.b"}, "K": {"K"}, "Id": {"id", "ID"}, "missing": nil,
	} {
		if actual := ListColumnNames(FindColumns(columns, fields, name)); !slices.Equal(actual, expected) {
			t.Errorf("FindColumns(%q) = %q, expected %q", name, actual, expected)
		}
	}
}
