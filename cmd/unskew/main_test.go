package main

import (
	"os"
	"testing"
)

// runAsCommandVariable names the environment variable that makes the test binary call main, so
// that tests can run unskew as a subprocess.
const runAsCommandVariable = "RUN_AS_UNSKEW"

func TestMain(m *testing.M) {
	if os.Getenv(runAsCommandVariable) != "" {
		main()
	}
	os.Exit(m.Run())
}
