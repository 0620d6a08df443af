package option_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/internal/testutil"
)

func TestExpandReplacesOnlyReferences(t *testing.T) {
	callerText := "a" + option.Recursive.String()
	message := fmt.Errorf("wrapped: %w", fmt.Errorf("%q or --key: pass %s or %s", callerText, option.KeyType.With("int"), option.On)).Error()
	actual := option.ExpandReferences(message, func(name option.Name, value string) string { return "<" + string(name) + " " + value + ">" })
	if expected := `wrapped: "a\ufdd0recursive\ufdd1" or --key: pass <key_type int> or <on >`; actual != expected {
		t.Errorf("the message is %s, expected %s", actual, expected)
	}
	if names := option.ListNames(message + message); !slices.Equal(names, []option.Name{option.KeyType, option.On}) {
		t.Errorf("the names are %q", names)
	}
}

// flagPattern matches a flag such as --key-type, or a command such as `unskew delete`.
var flagPattern = regexp.MustCompile("(^|[^-])--[a-z]+|`unskew [a-z]+")

// interfaceDirectories are the top-level directories whose code may name a flag.
var interfaceDirectories = []string{"bench", "clients", "cmd", "examples", "proto", "server", "test", "tools"}

func TestCorePackagesDoNotReferenceFlags(t *testing.T) {
	const moduleRoot = "../.."
	fileCount := 0
	testutil.RequireNoError(t, fs.WalkDir(os.DirFS(moduleRoot), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains(interfaceDirectories, path), path == "internal/option", entry.IsDir() && path != "." && path[0] == '.':
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		fileCount++
		for _, match := range flagPattern.FindAll(testutil.Must(os.ReadFile(filepath.Join(moduleRoot, path))), -1) {
			t.Errorf("%s names %q; refer to it through package option", path, match)
		}
		return nil
	}))
	if fileCount < 100 {
		t.Errorf("only %d files were checked", fileCount)
	}
}

func TestTruncateMiddleNeverSplitsReference(t *testing.T) {
	const maxBytes = 60
	for offset := range 100 {
		message := strings.Repeat("a", offset) + option.KeyType.With("int") + strings.Repeat("b", 100-offset)
		truncated := option.TruncateMiddle(message, maxBytes)
		expanded := option.ExpandReferences(truncated, func(option.Name, string) string { return "" })
		if len(truncated) > maxBytes+len(" ... ") || strings.Trim(expanded, "ab. ") != "" {
			t.Errorf("with the reference at byte %d, the result is %q", offset, truncated)
		}
	}
}
