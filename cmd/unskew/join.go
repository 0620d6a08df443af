package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/unskew/unskew/cmd/unskew/internal/render"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

func (a *app) newJoinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "join LEFT RIGHT",
		Short: "Run a join by its plan, and prove that it returns the plain join's rows",
		Long: "Runs the plan that advise would recommend, and compares its output with the plain join by row count and\n" +
			"checksum. The output is renamed to --out only after it passes.",
		Example: "  unskew join orders.parquet customers.csv --on customer_id --type left --strategy salt --out joined.parquet\n" +
			"  unskew join orders customers --plan plan.json --out joined.csv",
		Args: requireArgs("LEFT", "RIGHT"),
	}
	flags := cmd.Flags()
	req := new(pb.RunJoinRequest)
	flags.StringVar(&req.Out, "out", "", "the `FILE` to write, ending in .parquet or .csv")
	flags.BoolVar(&req.Overwrite, "overwrite", false, "replace the output if it exists")
	flags.BoolVar(&req.AllowExplosion, "allow-explosion", false, "run even if the output will be far larger than the inputs")
	flags.StringVar(&req.MemoryLimit, "memory-limit", "", "spill to disk beyond this `SIZE` (default 80% of the machine's memory)")
	f := addJoinFlags(flags)
	_ = cmd.MarkFlagRequired("out") // MarkFlagRequired fails only for an undefined flag

	cmd.RunE = a.withClient(func(ctx context.Context, args []string) (err error) {
		if req.Join, err = a.buildJoinRequest(f, args); err != nil {
			return err
		}
		req.Out = a.resolveSource(req.Out, req.Join.Engine)
		report, err := a.runJoin(ctx, req)
		if err != nil {
			return err
		}
		a.printNotes(report.Advice.Notes...)
		if err := a.printReply(report, func(w io.Writer) { render.WriteJoinReport(w, report) }); err != nil {
			return err
		}
		return f.writePlan(report.Plan)
	})
	return cmd
}

func (a *app) runJoin(ctx context.Context, req *pb.RunJoinRequest) (*pb.JoinReport, error) {
	job, err := a.client.RunJoin(ctx, req)
	if err != nil {
		return nil, err
	}
	report := new(pb.JoinReport)
	return report, a.waitForJob(ctx, job, report)
}
