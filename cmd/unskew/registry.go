package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/unskew/unskew/cmd/unskew/internal/render"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

func (a *app) newTablesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "tables [TABLE]",
		Short: "List the profiled keys, most skewed first",
		Args:  cobra.MaximumNArgs(1),
		RunE: a.withClient(func(ctx context.Context, args []string) error {
			reply, err := a.client.ListProfiles(ctx, &pb.ListProfilesRequest{Table: cmp.Or(args...)})
			if err != nil {
				return err
			}
			return a.printReply(reply, func(w io.Writer) { render.WriteProfileList(w, reply.Profiles) })
		}),
	}
}

func (a *app) newHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "history TABLE", Short: "List a key's revisions, newest first", Args: requireArgs("TABLE")}
	req := new(pb.ListRevisionsRequest)
	addKeyFlag(cmd.Flags(), &req.Key)
	cmd.Flags().Uint32Var(&req.Limit, "limit", 20, "list at most `N` revisions")
	cmd.RunE = a.withClient(func(ctx context.Context, args []string) error {
		req.Table = args[0]
		reply, err := a.client.ListRevisions(ctx, req)
		if err != nil {
			return err
		}
		return a.printReply(reply, func(w io.Writer) { render.WriteRevisions(w, reply.Revisions) })
	})
	return cmd
}

func (a *app) newDiffCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "diff TABLE", Short: "Show which keys became hot, cooled or moved between two revisions", Args: requireArgs("TABLE")}
	req := new(pb.DiffRevisionsRequest)
	addKeyFlag(cmd.Flags(), &req.Key)
	cmd.Flags().Uint64Var(&req.From, "from", 0, "the earlier revision's `N` (default: the one before --to)")
	cmd.Flags().Uint64Var(&req.To, "to", 0, "the later revision's `N` (default: the newest)")
	cmd.RunE = a.withClient(func(ctx context.Context, args []string) error {
		req.Table = args[0]
		diff, err := a.client.DiffRevisions(ctx, req)
		if err != nil {
			return err
		}
		return a.printReply(diff, func(w io.Writer) { render.WriteDiff(w, diff) })
	})
	return cmd
}

func (a *app) newPartsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "parts TABLE", Short: "List the parts of a profile, or drop one", Args: requireArgs("TABLE")}
	var key []string
	addKeyFlag(cmd.Flags(), &key)
	drop := cmd.Flags().String("drop", "", "drop the part with this `NAME` from --key, or from every key; '' is the default part")
	cmd.RunE = a.withClient(func(ctx context.Context, args []string) error {
		if cmd.Flags().Changed("drop") {
			reply, err := a.client.DropPart(ctx, &pb.DropPartRequest{Table: args[0], Key: key, Part: *drop})
			if err != nil {
				return err
			}
			return a.printReply(reply, func(w io.Writer) { render.WriteProfiles(w, reply.Profiles, render.DefaultHotKeyLimit) })
		}
		reply, err := a.client.GetProfile(ctx, &pb.GetProfileRequest{Table: args[0], Key: key})
		if err != nil {
			return err
		}
		return a.printReply(reply, func(w io.Writer) { render.WriteParts(w, reply) })
	})
	return cmd
}

func (a *app) newDeleteCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "delete TABLE",
		Short: "Remove a table's profiles, their history and its jobs from the registry",
		Args:  requireArgs("TABLE"),
		RunE: a.withClient(func(ctx context.Context, args []string) error {
			reply, err := a.client.DeleteTable(ctx, &pb.DeleteTableRequest{Table: args[0]})
			if err != nil {
				return err
			}
			schedules, _ := a.client.ListSchedules(ctx, &pb.ListSchedulesRequest{Table: args[0]})
			for _, schedule := range schedules.GetSchedules() {
				a.printNotes(fmt.Sprintf("Schedule %q will profile this table again unless it is deleted too.", schedule.Name))
			}
			return a.printReply(reply, func(w io.Writer) { render.WriteDeletedTable(w, args[0], reply) })
		}),
	}
}
