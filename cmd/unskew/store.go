package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/unskew/unskew/cmd/unskew/internal/render"
	"github.com/unskew/unskew/internal/scratch"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

func (a *app) newStoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "store", Short: "Back up, restore, check or compact the registry, while a server runs or not",
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	var replace bool
	backup := &cobra.Command{
		Use: "backup FILE", Short: "Copy the registry to a file, or to standard output for -", Args: requireArgs("FILE"),
		RunE: a.withClient(func(ctx context.Context, args []string) error { return a.writeBackup(ctx, args[0], replace) }),
	}
	backup.Flags().BoolVar(&replace, "replace", false, "replace FILE if it exists")
	restore := &cobra.Command{
		Use: "restore FILE", Short: "Replace the registry with a backup", Args: requireArgs("FILE"),
		RunE: a.withClient(func(ctx context.Context, args []string) error {
			file, err := a.openInput(ctx, args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			return a.printStoreReport(a.client.Restore(ctx, file, replace))
		}),
	}
	restore.Flags().BoolVar(&replace, "replace", false, "restore even if the registry contains profiles, or is corrupt")
	cmd.AddCommand(backup, restore, &cobra.Command{
		Use: "check", Short: "Read every page and record, and list the corrupt ones", Args: cobra.NoArgs,
		RunE: a.withClient(func(ctx context.Context, _ []string) error {
			return a.printStoreReport(a.client.CheckStore(ctx, new(pb.CheckStoreRequest)))
		}),
	}, &cobra.Command{
		Use: "compact", Short: "Shrink the file, and erase what has been deleted", Args: cobra.NoArgs,
		RunE: a.withClient(func(ctx context.Context, _ []string) error {
			reply, err := a.client.CompactStore(ctx, new(pb.CompactStoreRequest))
			if err != nil {
				return err
			}
			return a.printReply(reply, func(w io.Writer) { render.WriteCompaction(w, reply) })
		}),
	})
	return cmd
}

// writeBackup atomically writes a backup of the store to path, or streams it to standard
// output if path is "-". It returns an error if path exists, unless replace is set.
func (a *app) writeBackup(ctx context.Context, path string, replace bool) error {
	if path == "-" {
		return a.client.Backup(ctx, a.stdout)
	}
	if _, err := os.Lstat(path); err == nil && !replace {
		return localError{error: fmt.Errorf("%s exists; pass --replace to replace it", path), reason: pb.ErrorReason_ERROR_REASON_EXISTS}
	}
	return scratch.WriteFile(path, func(w io.Writer) error { return a.client.Backup(ctx, w) })
}

func (a *app) printStoreReport(report *pb.StoreReport, err error) error {
	if err != nil {
		return err
	}
	err = a.printReply(report, func(w io.Writer) { render.WriteStoreReport(w, report) })
	if err == nil && len(report.Problems) > 0 {
		err = errors.New("the store is corrupt; restore a backup, or delete the tables named above and profile them again")
	}
	return err
}
