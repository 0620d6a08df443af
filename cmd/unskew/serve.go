package main

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/unskew/unskew/server"
)

const defaultGRPCAddress = "127.0.0.1:7070"

func addNetworkFlags(flags *pflag.FlagSet, network *server.Network) {
	flags.StringVar(&network.GRPC, "grpc", defaultGRPCAddress, "serve gRPC at this `ADDR`; port 0 picks a free one")
	flags.StringVar(&network.HTTP, "http", "127.0.0.1:7080", "serve REST and the web page at this `ADDR`, or not at all for ''")
	flags.StringVar(&network.CertFile, "tls-cert", "", "serve TLS with the certificate in this PEM `FILE`")
	flags.StringVar(&network.KeyFile, "tls-key", "", "the `FILE` that contains the certificate's key")
}

func (a *app) newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the API and the web page, and run schedules",
		Long: "Serves gRPC, REST and the web page until it is interrupted. It prints its addresses once it is\n" +
			"ready, as one line of JSON with --json. --token is then a read-write token that callers must send.",
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	var network server.Network
	addNetworkFlags(flags, &network)
	flags.StringSliceVar(&a.config.DataRoots, "data-root", nil, "let callers read and write under this `DIR` or s3:// prefix; repeat it for several")
	flags.StringSliceVar(&a.config.Spark.Allow, "spark-allow", nil, "let callers name catalog tables or URLs with this `PREFIX`, such as table:sales. or hdfs://nn/data/")
	configFile := flags.String("config", "", "a YAML `FILE` of tokens, schedules, retention and limits")
	untilEOF := flags.Bool("exit-with-stdin", false, "stop when standard input closes, as it does when a parent process dies")
	level := slog.LevelInfo
	flags.Var(newChoiceValue(&level, map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}),
		"log-level", "the minimum level logged to standard error, as JSON (default info)")

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		a.config.Log = slog.New(slog.NewJSONHandler(a.stderr, &slog.HandlerOptions{Level: level}))
		a.config.DB, err = a.resolveRegistryPath()
		if err == nil && *configFile != "" {
			err = a.config.Load(*configFile)
		}
		if err != nil {
			return err
		}
		ctx, stop := context.WithCancel(cmd.Context())
		defer stop()
		if *untilEOF {
			go func() { // this goroutine runs until process exit if a.stdin never reaches EOF
				_, _ = io.Copy(io.Discard, a.stdin)
				stop()
			}()
		}
		if network.KeyFile != "" {
			a.config.Protected = append(a.config.Protected, network.KeyFile)
		}
		if err := a.openServer(); err != nil {
			return err
		}
		return a.runServer(ctx, network)
	}
	return cmd
}

// openServer opens a.localServer with a.config, adding the --token value, if set, as a
// read-write token. closeClient closes the server.
func (a *app) openServer() (err error) {
	if a.dialOptions.Token != "" {
		a.config.AddToken("default", a.dialOptions.Token)
	}
	a.localServer, err = server.Open(a.config)
	return err
}

func (a *app) runServer(ctx context.Context, network server.Network) error {
	network.Plaintext = a.dialOptions.Plaintext
	return a.localServer.Run(ctx, network, func(addresses server.Addresses) {
		if a.json {
			_ = json.MarshalEncode(jsontext.NewEncoder(a.stdout), addresses) // runCommandLine reports write errors
			return
		}
		fmt.Fprintf(a.stdout, "gRPC at %s\n", addresses.GRPC)
		if addresses.URL != "" {
			fmt.Fprintf(a.stdout, "REST and the web page at %s\n", addresses.URL)
		}
	})
}

func (a *app) newHealthCommand() *cobra.Command {
	return &cobra.Command{
		Use: "health", Short: "Succeed if the server (by default at " + defaultGRPCAddress + ") is serving", Args: cobra.NoArgs,
		PreRun: func(*cobra.Command, []string) { a.serverAddress = cmp.Or(a.serverAddress, defaultGRPCAddress) },
		RunE: a.withClient(func(ctx context.Context, _ []string) error {
			ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
			defer cancel()
			reply, err := grpc_health_v1.NewHealthClient(a.client.Conn()).Check(ctx, new(grpc_health_v1.HealthCheckRequest))
			if err != nil {
				return err
			}
			if reply.Status != grpc_health_v1.HealthCheckResponse_SERVING {
				return errors.New("the server is stopping")
			}
			return a.printReply(reply, func(w io.Writer) { fmt.Fprintln(w, "serving") })
		}),
	}
}
