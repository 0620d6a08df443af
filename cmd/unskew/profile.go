package main

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	unskew "github.com/unskew/unskew/clients/go"
	"github.com/unskew/unskew/cmd/unskew/internal/render"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

func (a *app) newProfileCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "profile SOURCE",
		Short: "Find a table's hot keys, and store them",
		Long: "Reads SOURCE (a file, directory, glob, Delta table, s3:// URL, or - for standard input) and stores\n" +
			"a new revision of each key's profile. With no --key, ranks every column that could be a key.",
		Example: "  unskew profile orders.parquet --key customer_id\n" +
			"  unskew profile events/ --key user_id --key country,city --part-by day\n" +
			"  zcat clicks.csv.gz | unskew profile - --name clicks",
		Args: requireArgs("SOURCE"),
	}
	flags := cmd.Flags()
	req := addProfileFlags(flags)
	flags.BoolVar(&req.Incremental, "incremental", false, "read only the files or partitions that are missing from the stored profile")
	flags.BoolVar(&req.DryRun, "dry-run", false, "show the profile, and store nothing")
	upload := flags.Bool("upload", false, "send the file to --server, which cannot read it itself")
	top := addTopFlag(cmd)

	cmd.RunE = a.withClient(func(ctx context.Context, args []string) error {
		profile := a.profileSource
		if *upload || isStream(args[0]) {
			profile = a.profileStream
		}
		reply, err := profile(ctx, args[0], req)
		if err != nil {
			return err
		}
		a.printNotes(reply.Notes...)
		return a.printReply(reply, func(w io.Writer) {
			if len(req.Keys) == 0 && len(reply.Profiles) > 1 {
				render.WriteRanking(w, reply.Profiles)
			} else {
				render.WriteProfiles(w, reply.Profiles, *top)
			}
		})
	})
	return cmd
}

// isStream reports whether source is "-" (standard input) or a named pipe. Such a source
// cannot be reopened by the server, so it must be uploaded.
func isStream(source string) bool {
	info, err := os.Stat(source)
	return source == "-" || err == nil && info.Mode()&os.ModeNamedPipe != 0
}

func (a *app) profileSource(ctx context.Context, source string, req *pb.ProfileSourceRequest) (*pb.ProfileResponse, error) {
	req.Source.Location = a.resolveSource(source, req.Engine)
	job, err := a.client.ProfileSource(ctx, req)
	if info, statErr := os.Stat(source); statErr == nil && info.Mode().IsRegular() && unskew.Reason(err) == pb.ErrorReason_ERROR_REASON_DENIED {
		a.printNotes("To send a file that the server cannot read, pass --upload and --name.")
	}
	if err != nil {
		return nil, err
	}
	reply := new(pb.ProfileResponse)
	return reply, a.waitForJob(ctx, job, reply)
}

func (a *app) profileStream(ctx context.Context, source string, req *pb.ProfileSourceRequest) (*pb.ProfileResponse, error) {
	options := req.Source.Options
	switch {
	case req.PartBy != "" || req.Incremental || len(options.Where) > 0 || req.Engine == pb.Engine_ENGINE_SPARK:
		return nil, newUsageError("--part-by, --where, --incremental and --engine spark cannot be used with standard input, a pipe or --upload")
	case req.Table == "" && req.DryRun:
		req.Table = "input"
	case req.Table == "":
		return nil, newUsageError("rows from standard input, a pipe or --upload require a table name; pass --name, or --dry-run to store nothing")
	}
	file, err := a.openInput(ctx, source)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return a.client.Upload(ctx, &pb.StreamHeader{
		Table: req.Table, Keys: req.Keys, MinShare: req.MinShare, Part: req.Part, KeyType: req.KeyType, Options: options, DryRun: req.DryRun,
	}, file)
}
