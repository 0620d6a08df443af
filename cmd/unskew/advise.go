package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/unskew/unskew/cmd/unskew/internal/render"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

func (a *app) newAdviseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "advise LEFT RIGHT",
		Short: "Explain why a join is slow on Spark, and how to fix it",
		Long: "Names the cause of a slow join and the cheapest fix, with the evidence and the code. LEFT and RIGHT\n" +
			"are tables in the registry, or sources, which are profiled on demand and not stored.\n" +
			"With --group-by, --window or --write-by, pass one table.",
		Example: "  unskew advise orders customers --on customer_id --type left\n" +
			"  unskew advise orders.parquet users.csv --on buyer=id --then group-by --left-scale 100\n" +
			"  unskew advise events --window user_id --agg row-number --order-by 'event_time DESC, id'\n" +
			"  unskew advise sales --write-by country",
	}
	flags := cmd.Flags()
	f := addJoinFlags(flags)
	grouping := new(pb.AdviseGroupingRequest)
	flags.BoolVar(&f.req.StoredOnly, "stored-only", false, "read no source of a stored profile, and estimate the matching row counts")
	flags.BoolVar(&f.req.AllowExplosion, "allow-explosion", false, "the join is meant to be many-to-many, so balance its output rows")
	flags.BoolVar(&f.req.ExtraCondition, "extra-condition", false, "the join also has a condition besides the key, such as a range")
	flags.StringVar(&f.req.HotKeysTable, "hot-keys-table", "", "generate code that reads its hot keys at run time from the table `NAME`")
	flags.BoolVar(&f.req.SkewHint, "skew-hint", false, "also print the join with Databricks' SKEW hint")
	flags.BoolVar(&f.req.AqeSettings, "aqe-settings", false, "also print the settings that would make AQE split the partition")
	flags.Var(newColumnListValue("COL[,COL]", &grouping.GroupBy), "group-by", "advise on a group-by on this key")
	flags.Var(newColumnListValue("COL[,COL]", &grouping.Window), "window", "advise on a window over this key")
	flags.Var(newColumnListValue("COL[,COL]", &grouping.WriteBy), "write-by", "advise on a write that is partitioned by these columns")
	flags.StringVar(&grouping.Agg, "agg", "",
		"its `KIND`: sum (default), count, min, max, avg, latest, count-distinct, collect-list, collect-set, running-sum, row-number, rank, lag or lead")
	flags.StringVar(&grouping.Value, "value", "", "the `COL[,COL]` that it aggregates")
	flags.StringVar(&grouping.OrderBy, "order-by", "", "the `ORDER` of a key's rows, as in SQL: 'day DESC NULLS FIRST, id'")
	section := addCodeFlag(flags, "print only this code, for a file or a pipe")
	cmd.MarkFlagsMutuallyExclusive("on", "group-by", "window", "write-by")
	for _, joinOnly := range []string{"type", "strategy", "plan", "save-plan"} {
		cmd.MarkFlagsMutuallyExclusive(joinOnly, "group-by", "window", "write-by")
	}

	cmd.RunE = a.withClient(func(ctx context.Context, args []string) error {
		var advice *pb.Advice
		grouped := len(grouping.GroupBy)+len(grouping.Window)+len(grouping.WriteBy) > 0
		names := []string{"LEFT", "RIGHT"}
		if grouped {
			names = []string{"TABLE"}
		}
		err := requireArgs(names...)(cmd, args)
		if err == nil {
			err = validateAdviseFlags(a.explicitFlags, grouped)
		}
		switch {
		case err != nil:
			return newUsageError("%w; see `unskew advise --help`", err)
		case grouped:
			grouping.Input = a.buildInput(f, "left", f.req.Left, args[0])
			grouping.Conf = f.req.Conf
			grouping.MaxAge = f.req.MaxAge
			advice, err = a.client.AdviseGrouping(ctx, grouping)
		default:
			advice, err = a.adviseJoin(ctx, f, args)
		}
		if err != nil {
			return err
		}
		a.printNotes(advice.Notes...)
		return a.printReply(advice, func(w io.Writer) { render.WriteAdvice(w, advice, *section) })
	})
	return cmd
}

// groupingOnlyFlags lists the advise flags that require --group-by or --window, and
// joinOnlyFlags lists the advise flags that apply only to a join.
var (
	groupingOnlyFlags = []string{"agg", "value", "order-by"}
	joinOnlyFlags     = []string{
		"null-safe", "broadcast-limit", "then", "bucketed", "serverless", "key-type", "engine", "stored-only", "skew-hint", "aqe-settings", "left-salt-by",
		"allow-explosion", "extra-condition", "hot-keys-table",
	}
)

// validateAdviseFlags returns an error if flagNames includes a join-only flag while grouped is
// true, or one of groupingOnlyFlags while grouped is false.
func validateAdviseFlags(flagNames []string, grouped bool) error {
	for _, name := range flagNames {
		switch {
		case grouped && (slices.Contains(joinOnlyFlags, name) || strings.HasPrefix(name, "right-")):
			return fmt.Errorf("--%s applies only to a join, not to --group-by, --window or --write-by", name)
		case !grouped && slices.Contains(groupingOnlyFlags, name):
			return fmt.Errorf("--%s requires --group-by or --window", name)
		}
	}
	return nil
}

func (a *app) adviseJoin(ctx context.Context, f *joinFlags, args []string) (*pb.Advice, error) {
	req, err := a.buildJoinRequest(f, args)
	if err != nil {
		return nil, err
	}
	advice, err := a.client.AdviseJoin(ctx, req)
	if err != nil {
		return nil, err
	}
	return advice, f.writePlan(advice.Plan)
}
