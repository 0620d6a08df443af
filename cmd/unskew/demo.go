package main

import (
	"context"
	_ "embed"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	unskew "github.com/unskew/unskew/clients/go"
	"github.com/unskew/unskew/cmd/unskew/internal/render"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server"
)

const (
	demoKey     = "customer_id"
	demoLogName = "daily_report.zstd"
)

// demoEventLog is the log of a Spark job that joined tables like the demo's. tools/record-demo-log
// writes it.
//
//go:embed demo_log.zstd
var demoEventLog []byte

func (a *app) newDemoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Diagnose a slow job, profile its table, advise on its join and run that join",
		Long: "Generates orders of which one customer holds 90%, and runs every step on them. It works in a\n" +
			"temporary directory that it removes, and uses neither your registry nor a server.",
		Args: cobra.NoArgs,
	}
	var network server.Network
	rows := cmd.Flags().Uint32("rows", 2_000_000, "generate `N` orders")
	serve := cmd.Flags().Bool("serve", false, "open the web page on the demo's data, with some history, until interrupted")
	addNetworkFlags(cmd.Flags(), &network)

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if *rows < 100 {
			return newUsageError("--rows must be at least 100")
		}
		directory, err := os.MkdirTemp("", "unskew-demo-")
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, a.closeClient(), os.RemoveAll(directory)) }()
		a.config = server.Config{DB: filepath.Join(directory, "registry.db"), DataRoots: []string{filepath.Join(directory, "data")}, Log: a.newErrorLog()}
		if err := os.Mkdir(a.config.DataRoots[0], 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(a.config.DataRoots[0], demoLogName), demoEventLog, 0o600); err != nil {
			return err
		}
		if a.localServer, err = server.Open(a.config); err != nil {
			return err
		}
		a.client = unskew.New(a.localServer.Conn())
		if *serve {
			return a.serveDemo(cmd.Context(), int(*rows), network)
		}
		return a.runDemo(cmd.Context(), int(*rows))
	}
	return cmd
}

// streamDemoTable profiles the CSV that write produces, under the name table. It sets
// StreamHeader.Keep, so that the server stores the file for a later join.
func (a *app) streamDemoTable(ctx context.Context, table string, write func(io.Writer) error) (*pb.ProfileResponse, error) {
	return a.client.Stream(ctx, &pb.StreamHeader{
		Table: table, Keys: []*pb.Key{{Columns: []string{demoKey}}}, Options: &pb.ReadOptions{Format: "csv"}, Keep: true,
	}, write)
}

func (a *app) runDemo(ctx context.Context, rows int) error {
	replies := map[string]jsontext.Value{}
	// runStep prints title and the equivalent command, calls execute, and prints its reply. It
	// also records the reply's JSON in replies[name].
	runStep := func(name, title, command string, execute func() (proto.Message, func(io.Writer), error)) error {
		if !a.json {
			fmt.Fprintf(a.stdout, "== %d. %s\n$ unskew %s\n\n", len(replies)+1, title, command)
		}
		reply, write, err := execute()
		if err != nil {
			return err
		}
		replies[name], err = render.MarshalJSON(reply)
		if !a.json {
			write(a.stdout)
			fmt.Fprintln(a.stdout)
		}
		return err
	}
	join := &pb.AdviseJoinRequest{Left: &pb.Input{Table: "orders"}, Right: &pb.Input{Table: "customers"}, On: []string{demoKey}, Type: "left"}
	const joinArguments = "orders customers --on " + demoKey + " --type left"

	if _, err := a.streamDemoTable(ctx, "customers", writeCustomers); err != nil {
		return err
	}
	profiled, err := a.streamDemoTable(ctx, "orders", newCurrentDataset(rows).writeOrders)
	if err != nil {
		return err
	}
	if err := runStep("profile", "Find a table's hot keys", "profile orders.csv --key "+demoKey, func() (proto.Message, func(io.Writer), error) {
		return profiled, func(w io.Writer) { render.WriteProfile(w, profiled.Profiles[0], render.DefaultHotKeyLimit) }, nil
	}); err != nil {
		return err
	}
	if err := runStep("diagnosis", "Find out why a Spark job on it was slow", "diagnose "+demoLogName+" --no-profile", func() (proto.Message, func(io.Writer), error) {
		diagnosis, err := a.client.DiagnoseApplication(ctx, &pb.DiagnoseApplicationRequest{Log: demoLogName, NoProfile: true})
		return diagnosis, func(w io.Writer) { render.WriteDiagnosis(w, diagnosis) }, err
	}); err != nil {
		return err
	}
	if err := runStep("advice", "Ask how to fix the join", "advise "+joinArguments, func() (proto.Message, func(io.Writer), error) {
		advice, err := a.client.AdviseJoin(ctx, join)
		return advice, func(w io.Writer) { render.WriteAdvice(w, advice, render.SectionAll) }, err
	}); err != nil {
		return err
	}
	if err := runStep("join", "Salt it anyway, as for customers too large to broadcast, and prove the result",
		"join "+joinArguments+" --strategy salt --out joined.parquet", func() (proto.Message, func(io.Writer), error) {
			join.Strategy = "salt"
			report, err := a.runJoin(ctx, &pb.RunJoinRequest{Join: join, Out: "joined.parquet"})
			return report, func(w io.Writer) { render.WriteJoinReport(w, report) }, err
		}); err != nil {
		return err
	}

	if a.json {
		return json.MarshalEncode(jsontext.NewEncoder(a.stdout, jsontext.WithIndent("  ")), replies, json.Deterministic(true))
	}
	fmt.Fprintln(a.stdout, "The demo's files are temporary. Next: `unskew diagnose YOUR_EVENT_LOG`, or `unskew demo --serve` for the web page.")
	return nil
}

func (a *app) serveDemo(ctx context.Context, rows int, network server.Network) error {
	for _, dataset := range append(newEarlierDatasets(rows), newCurrentDataset(rows)) {
		if _, err := a.streamDemoTable(ctx, "orders", dataset.writeOrders); err != nil {
			return err
		}
	}
	// Write the customers table to customers.csv, because a schedule requires a source location
	// and cannot reread a stream.
	customers := &pb.ProfileSourceRequest{Source: &pb.Source{Location: "customers.csv"}, Keys: []*pb.Key{{Columns: []string{demoKey}}, {Columns: []string{"region"}}}}
	file, err := os.Create(filepath.Join(a.config.DataRoots[0], customers.Source.Location))
	if err == nil {
		err = errors.Join(writeCustomers(file), file.Close())
	}
	if err == nil {
		_, err = a.client.Profile(ctx, customers)
	}
	if err == nil {
		_, err = a.client.PutSchedule(ctx, &pb.PutScheduleRequest{Schedule: &pb.Schedule{Name: "customers-hourly", Cron: "@hourly", Profile: customers}})
	}
	// Reopen the server with openServer, which applies --token.
	if err := errors.Join(err, a.closeClient()); err != nil {
		return err
	}
	if err := a.openServer(); err != nil {
		return err
	}
	return a.runServer(ctx, network)
}
