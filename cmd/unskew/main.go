// Command unskew detects skewed join keys, and recommends a plan that mitigates the skew.
//
// It parses flags, calls the API of a remote or in-process server, and formats each response
// with package render. Run `unskew --help` for the commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	_ "time/tzdata"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/metadata"

	"github.com/unskew/unskew/cmd/unskew/internal/render"
	"github.com/unskew/unskew/internal/scratch"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server/api"
)

func main() {
	delayFirstGC()
	cobra.EnableCommandSorting = false // --help lists the commands in AddCommand order
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // restores the default handler, so a second signal terminates the process
	os.Exit(runCommandLine(ctx, os.Args[1:], &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, getenv: os.Getenv}))
}

// delayFirstGC raises the heap size that triggers the first garbage collection from 4 MB to 32
// MB, so that most commands finish without one. The first collection restores the previous GC
// percentage.
func delayFirstGC() {
	defaultPercent := debug.SetGCPercent(800)
	runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, defaultPercent)
}

// runCommandLine executes the command line args with the streams and environment of a, and
// returns the exit code.
func runCommandLine(ctx context.Context, args []string, a *app) int {
	// Remove the temporary files that killed unskew processes left in os.TempDir(), concurrently
	// with the command.
	var sweeper sync.WaitGroup
	sweeper.Go(func() { scratch.SweepDirectory(os.TempDir(), scratch.Prefix) })
	defer sweeper.Wait()

	out := &stickyErrorWriter{Writer: a.stdout}
	a.stdout = out
	root := a.newRootCommand()
	root.SetArgs(args)
	// Every RPC's context derives from ctx, so this header makes the server format option names
	// as CLI flags in all messages.
	ctx = metadata.AppendToOutgoingContext(ctx, api.InterfaceHeader, string(api.CommandLine))
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !a.argsValidated {
		err = newUsageError("%w; see `%s --help`", err, cmd.CommandPath())
	}
	closeErr := a.closeClient()
	if err == nil {
		err = errors.Join(closeErr, out.err)
	}
	if err == nil {
		return 0
	}
	if ctx.Err() != nil {
		err = localError{error: errors.New("interrupted"), reason: pb.ErrorReason_ERROR_REASON_CANCELLED}
	}
	fmt.Fprintln(a.stderr, "unskew:", render.EscapeLines(a.formatError(err)))
	return getExitCode(err)
}

func (a *app) newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "unskew",
		Short: "Find the keys that make a join hang, and fix the join",
		Long: "unskew finds the keys that make a join hang, stores them, recommends a fix for the join,\n" +
			"and proves that the fix returns the same rows. Try `unskew demo`.\n\n" +
			"A flag can also be set by a variable, as --min-share by UNSKEW_MIN_SHARE, unless it can lose data.",
		SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(a.applyEnvironment(cmd.Flags()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			a.argsValidated = err == nil
			return err
		},
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		root.Version = build.Main.Version
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	a.addFlags(root.PersistentFlags())

	addGroup := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	addGroup("Find and fix skew:",
		a.newDemoCommand(),
		a.newDiagnoseCommand(),
		a.newProfileCommand(),
		a.newHotCommand(),
		a.newAdviseCommand(),
		a.newJoinCommand(),
		a.newRewriteCommand(),
	)
	addGroup("Inspect the registry:",
		a.newTablesCommand(), a.newHistoryCommand(), a.newDiffCommand(), a.newPartsCommand(), a.newExportCommand(), a.newDeleteCommand())
	addGroup("Run a server:",
		a.newServeCommand(), a.newScheduleCommand(), a.newJobsCommand(), a.newStoreCommand(), a.newHealthCommand())
	rejectRepeatedFlags(root)
	return root
}
