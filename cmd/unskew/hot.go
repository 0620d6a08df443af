package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/unskew/unskew/cmd/unskew/internal/render"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

func (a *app) newHotCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "hot TABLE",
		Short:   "Show the hot keys of a table that has been profiled",
		Example: "  unskew hot orders --key customer_id\n  unskew hot events --key user_id --last 7 --max-age 26h --json",
		Args:    requireArgs("TABLE"),
	}
	req := addQueryFlags(cmd.Flags())
	watch := cmd.Flags().Bool("watch", false, "keep running and show each new revision, as one line with --json; requires --server")
	top := addTopFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("watch", "revision")
	cmd.MarkFlagsMutuallyExclusive("watch", "max-age")
	cmd.RunE = a.withClient(func(ctx context.Context, args []string) error {
		req.Table = args[0]
		if *watch {
			return a.watchHotKeys(ctx, req, *top)
		}
		p, err := a.client.GetHotKeys(ctx, req)
		if err != nil {
			return err
		}
		return a.printReply(p, func(w io.Writer) { render.WriteProfiles(w, []*pb.Profile{p}, *top) })
	})
	return cmd
}

func (a *app) watchHotKeys(ctx context.Context, req *pb.GetHotKeysRequest, top uint) error {
	if a.serverAddress == "" {
		return newUsageError("--watch requires --server")
	}
	stream, err := a.client.WatchHotKeys(ctx, &pb.WatchHotKeysRequest{Table: req.Table, Key: req.Key, MinShare: req.MinShare, Last: req.Last})
	if err != nil {
		return err
	}
	for {
		profile, err := stream.Recv()
		if err != nil {
			return err
		}
		err = a.printReplyWithIndent(profile, "", func(w io.Writer) {
			render.WriteProfile(w, profile, top)
			fmt.Fprintln(w)
		})
		if err != nil {
			return err
		}
	}
}

func (a *app) newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "export TABLE",
		Short:   "Print hot keys as CSV or JSON, for a configuration table",
		Example: "  unskew export orders --key customer_id > hot_keys.csv",
		Args:    requireArgs("TABLE"),
	}
	query := addQueryFlags(cmd.Flags())
	format := "csv"
	cmd.Flags().Var(newChoiceValue(&format, map[string]string{"csv": "csv", "raw-csv": "raw-csv", "json": "json"}), "as",
		"csv (the default) puts an apostrophe before text that a spreadsheet would run; raw-csv does not")
	includeNulls := cmd.Flags().Bool("include-nulls", false, "also print the hot keys that contain a NULL, as an unquoted empty field or JSON null")
	cmd.RunE = a.withClient(func(ctx context.Context, args []string) error {
		if a.json {
			format = "json"
		}
		body, err := a.client.ExportHotKeys(ctx, &pb.ExportHotKeysRequest{
			Table: args[0], Key: query.Key, MinShare: query.MinShare, Revision: query.Revision, Last: query.Last, MaxAge: query.MaxAge, Format: format,
			IncludeNulls: *includeNulls,
		})
		if err == nil {
			_, err = a.stdout.Write(body.Data)
		}
		return err
	})
	return cmd
}
