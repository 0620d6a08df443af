package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/unskew/unskew/cmd/unskew/internal/render"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

func (a *app) newJobsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "jobs [ID]", Short: "List a server's jobs, show one, or cancel one", Args: cobra.MaximumNArgs(1)}
	req := new(pb.ListJobsRequest)
	cmd.Flags().StringVar(&req.Table, "table", "", "list only the jobs of this `TABLE`")
	cmd.Flags().Uint32Var(&req.Limit, "limit", 20, "list at most `N` jobs")
	cmd.RunE = a.withClient(func(ctx context.Context, args []string) error {
		if len(args) == 1 {
			return a.printJob(a.client.GetJob(ctx, &pb.GetJobRequest{Id: args[0]}))
		}
		reply, err := a.client.ListJobs(ctx, req)
		if err != nil {
			return err
		}
		return a.printReply(reply, func(w io.Writer) { render.WriteJobs(w, reply.Jobs...) })
	})
	cmd.AddCommand(&cobra.Command{
		Use: "cancel ID", Short: "Stop a job", Args: requireArgs("ID"),
		RunE: a.withClient(func(ctx context.Context, args []string) error {
			return a.printJob(a.client.CancelJob(ctx, &pb.CancelJobRequest{Id: args[0]}))
		}),
	})
	return cmd
}

func (a *app) printJob(job *pb.Job, err error) error {
	if err != nil {
		return err
	}
	return a.printReply(job, func(w io.Writer) { render.WriteJobs(w, job) })
}
