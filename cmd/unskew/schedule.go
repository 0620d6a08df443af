package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/unskew/unskew/cmd/unskew/internal/render"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

func (a *app) newScheduleCommand() *cobra.Command {
	listSchedules := a.withClient(func(ctx context.Context, _ []string) error {
		reply, err := a.client.ListSchedules(ctx, new(pb.ListSchedulesRequest))
		if err != nil {
			return err
		}
		return a.printReply(reply, func(w io.Writer) { render.WriteSchedules(w, reply.Schedules...) })
	})
	cmd := &cobra.Command{
		Use: "schedule", Aliases: []string{"schedules"}, Short: "Refresh profiles on a schedule", Args: cobra.NoArgs, RunE: listSchedules,
	}
	newNamedCommand := func(verb, short string, handler func(ctx context.Context, name string) error) *cobra.Command {
		return &cobra.Command{
			Use: verb + " NAME", Short: short, Args: requireArgs("NAME"),
			RunE: a.withClient(func(ctx context.Context, args []string) error { return handler(ctx, args[0]) }),
		}
	}
	cmd.AddCommand(
		a.newScheduleSetCommand(),
		&cobra.Command{Use: "list", Short: "List schedules, and the results of their last runs", Args: cobra.NoArgs, RunE: listSchedules},
		newNamedCommand("run", "Run a schedule now, and wait for it", a.runSchedule),
		newNamedCommand("pause", "Stop a schedule from running", func(ctx context.Context, name string) error { return a.setSchedulePaused(ctx, name, true) }),
		newNamedCommand("resume", "Let a paused schedule run", func(ctx context.Context, name string) error { return a.setSchedulePaused(ctx, name, false) }),
		newNamedCommand("delete", "Remove a schedule, and keep its profiles", func(ctx context.Context, name string) error {
			reply, err := a.client.DeleteSchedule(ctx, &pb.DeleteScheduleRequest{Name: name})
			if err != nil {
				return err
			}
			return a.printReply(reply, func(w io.Writer) { render.WriteDeletedSchedule(w, name) })
		}),
	)
	return cmd
}

func (a *app) newScheduleSetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set NAME SOURCE",
		Short: "Create or replace a schedule",
		Example: "  unskew schedule set nightly-orders /data/orders --key customer_id --cron '0 2 * * *' --time-zone Europe/Oslo\n" +
			"  unskew schedule set events /data/events --key user_id --part-by day --every 1h",
		Args: requireArgs("NAME", "SOURCE"),
	}
	flags := cmd.Flags()
	schedule := &pb.Schedule{Profile: addProfileFlags(flags)}
	flags.StringVar(&schedule.Cron, "cron", "", "when to run, as a cron `EXPRESSION` of five fields or a name such as @daily")
	every := flags.String("every", "", "run at this `INTERVAL`, such as 6h")
	flags.StringVar(&schedule.TimeZone, "time-zone", "", "the `ZONE` of --cron (default UTC)")
	flags.StringVar(&schedule.ExportPath, "export", "", "after each run, write the hot keys, NULL ones included, to this .csv `FILE`")
	cmd.MarkFlagsOneRequired("cron", "every")
	cmd.MarkFlagsMutuallyExclusive("cron", "every")
	cmd.RunE = a.withClient(func(ctx context.Context, args []string) error {
		if *every != "" {
			schedule.Cron = "@every " + *every
		}
		schedule.Name = args[0]
		schedule.Profile.Source.Location = a.resolveSource(args[1], schedule.Profile.Engine)
		schedule.ExportPath = a.resolveLocation(schedule.ExportPath)
		return a.putSchedule(ctx, schedule)
	})
	return cmd
}

func (a *app) putSchedule(ctx context.Context, schedule *pb.Schedule) error {
	schedule, err := a.client.PutSchedule(ctx, &pb.PutScheduleRequest{Schedule: schedule})
	if err != nil {
		return err
	}
	if a.serverAddress == "" && !schedule.Paused {
		paths := "the source"
		if schedule.ExportPath != "" {
			paths = "the source and the export file"
		}
		a.printNotes("It runs while `unskew serve` has this registry open, with a --data-root that contains " + paths + ".")
	}
	return a.printReply(schedule, func(w io.Writer) { render.WriteSchedules(w, schedule) })
}

func (a *app) setSchedulePaused(ctx context.Context, name string, paused bool) error {
	schedule, err := a.client.GetSchedule(ctx, &pb.GetScheduleRequest{Name: name})
	if err != nil {
		return err
	}
	schedule.Paused = paused
	return a.putSchedule(ctx, schedule)
}

func (a *app) runSchedule(ctx context.Context, name string) error {
	job, err := a.client.RunSchedule(ctx, &pb.RunScheduleRequest{Name: name})
	reply := new(pb.ProfileResponse)
	if err == nil {
		err = a.waitForJob(ctx, job, reply)
	}
	if err != nil {
		return err
	}
	a.printNotes(reply.Notes...)
	return a.printReply(reply, func(w io.Writer) { render.WriteProfiles(w, reply.Profiles, render.DefaultHotKeyLimit) })
}
