package main

import (
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/unskew/unskew/internal/testutil"
)

// listFiles returns the paths of all non-directory entries under the working directory.
func listFiles() (paths []string) {
	_ = filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// waitForNewFile polls for up to one minute for a non-empty file whose path contains substring
// and is not in before. It fails the test on timeout.
func waitForNewFile(t *testing.T, before []string, substring string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		for _, path := range listFiles() {
			info, err := os.Lstat(path)
			if err == nil && info.Mode().IsRegular() && info.Size() > 0 && strings.Contains(path, substring) && !slices.Contains(before, path) {
				return
			}
		}
	}
	t.Fatalf("no new file contains %q in its path: %v", substring, listFiles())
}

func TestNextRunRemovesOrphanedTemporaryFiles(t *testing.T) {
	for _, c := range []struct{ command, temporaryFile string }{
		{"join rows.csv rows.csv --on k --allow-explosion --out results/out.csv", "results/"},
		{"store restore - --replace", ""}, // `store backup` and `store compact` create the same temporary file
	} {
		s := newSession(t)
		s.writeFile("rows.csv", "k\n"+strings.Repeat("x\n", 100_000))
		testutil.Must(0, os.Mkdir("results", 0o700))
		testutil.Must(0, os.Mkdir("tmp", 0o700))
		t.Setenv("TMPDIR", s.directory+"/tmp")
		s.mustRunCommand(splitArgs("profile rows.csv --key k --db store.db")...)
		before := listFiles()

		process := exec.CommandContext(t.Context(), testutil.Must(os.Executable()), splitArgs(c.command+" --db store.db")...)
		process.Env = append(os.Environ(), runAsCommandVariable+"=1")
		stdin := testutil.Must(process.StdinPipe())
		testutil.Must(0, process.Start())
		go func() { _, _ = stdin.Write(make([]byte, 4<<20)) }() // Write returns an error when the child process exits
		waitForNewFile(t, before, c.temporaryFile)
		s.mustRunCommand(splitArgs("tables --db other.db")...)
		if slices.Equal(listFiles(), before) {
			t.Errorf("%s: another command removed files that were in use", c.command)
		}
		testutil.Must(0, process.Process.Kill())
		_ = process.Wait()

		s.mustRunCommand(splitArgs("tables --db store.db")...)
		if after := listFiles(); !slices.Equal(after, before) {
			t.Errorf("%s: the files are %v, expected %v", c.command, after, before)
		}
	}
}

func TestRestartRemovesInterruptedUpload(t *testing.T) {
	newSession(t)
	testutil.Must(0, os.Mkdir("data", 0o700))
	server := startServer(t, "--db", "store.db", "--data-root", "data")
	before := listFiles()
	body, writer := io.Pipe()
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		if response, err := http.Post(server.addresses.URL+"/v1/tables/t:upload?keep=true", "text/csv", body); err == nil {
			response.Body.Close()
		}
	}()
	testutil.Must(io.WriteString(writer, "k\n"+strings.Repeat("private\n", 500_000)))
	waitForNewFile(t, before, "data/")
	server.kill()
	writer.Close()
	<-finished

	startServer(t, "--db", "store.db", "--data-root", "data")
	if after := listFiles(); !slices.Equal(after, before) {
		t.Errorf("the files are %v, expected %v", after, before)
	}
}
