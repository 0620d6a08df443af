package main

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/spf13/cobra"
)

// newRewriteCommand returns a command that replaces this process with the Python client, which has the
// SQL parser and the Spark session that a rewrite requires.
func (a *app) newRewriteCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "rewrite FILE.sql",
		Short:              "Fix the skewed joins in a Spark SQL file (requires the Python client)",
		DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, args []string) error {
			python, err := exec.LookPath("python3")
			if err != nil {
				return fmt.Errorf("rewrite requires Python, with the package unskew[spark,sql]: %w", err)
			}
			binary, err := os.Executable()
			if err != nil {
				return err
			}
			command := append([]string{python, "-m", "unskew", "rewrite"}, args...)
			return syscall.Exec(python, command, append(os.Environ(), "UNSKEW_BINARY="+binary)) //nolint:gosec // the arguments are the user's own
		},
	}
}
