package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	unskew "github.com/unskew/unskew/clients/go"
	"github.com/unskew/unskew/cmd/unskew/internal/render"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server"
)

// app contains the standard streams, global flag values and API client of one CLI invocation.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	getenv         func(string) string

	registryPath, serverAddress string
	dialOptions                 unskew.Options
	json                        bool

	// explicitFlags names the flags set on the command line, excluding those set by environment
	// variables.
	explicitFlags []string
	// argsValidated is set once the flags and arguments have been parsed and validated.
	argsValidated bool
	// client is the API client. withClient sets it before it calls a command's handler.
	client *unskew.Client
	// config is the configuration of localServer, the in-process server. localServer is nil if
	// --server is set.
	config      server.Config
	localServer *server.Server
}

func (a *app) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&a.registryPath, "db", "", "the registry's `FILE` (default ~/.local/share/unskew/registry.db)")
	flags.StringVar(&a.serverAddress, "server", "", "use the server at this gRPC `ADDR`, and not --db")
	flags.StringVar(&a.config.Spark.Address, "spark", "", "the Spark Connect `URL` for --engine spark, such as sc://host:15002")
	flags.BoolVar(&a.json, "json", false, "print the API's reply as JSON")
	flags.StringVar(&a.dialOptions.Token, "token", "", "the server's bearer token; UNSKEW_TOKEN keeps the `SECRET` out of the process list")
	flags.BoolVar(&a.dialOptions.TLS, "tls", false, "use TLS to a server on loopback too")
	flags.StringVar(&a.dialOptions.CAFile, "tls-ca", "", "trust the server's certificate by this PEM `FILE`")
	flags.BoolVar(&a.dialOptions.Plaintext, "plaintext", false, "disable TLS for non-loopback addresses, because a proxy provides it")
}

// commandLineOnlyFlags lists the flags that can delete data or disable a safety check.
// applyEnvironment ignores their environment variables, because an exported variable would
// apply to every later command.
var commandLineOnlyFlags = []string{"replace", "drop", "overwrite", "allow-explosion"}

// applyEnvironment sets each flag in flags that is absent from the command line from its
// UNSKEW_* environment variable, except commandLineOnlyFlags. It also records
// a.explicitFlags.
func (a *app) applyEnvironment(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) { a.explicitFlags = append(a.explicitFlags, flag.Name) })
	onlyDB := flags.Changed("db") && !flags.Changed("server")
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "UNSKEW_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		switch value := a.getenv(name); {
		case value == "" || flag.Changed || flag.Name == "server" && onlyDB:
		case slices.Contains(commandLineOnlyFlags, flag.Name):
			a.printNotes(fmt.Sprintf("%s is ignored; --%s is taken only from the command line.", name, flag.Name))
		default:
			if setErr := flags.Set(flag.Name, value); setErr != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", name, setErr))
			}
		}
	})
	return err
}

func (a *app) resolveRegistryPath() (string, error) {
	if a.registryPath != "" {
		return a.registryPath, nil
	}
	data := a.getenv("XDG_DATA_HOME")
	home := a.getenv("HOME")
	if data == "" && home == "" {
		return "", newUsageError("the registry has no default path, because HOME and XDG_DATA_HOME are unset; pass --db")
	}
	if data == "" {
		data = filepath.Join(home, ".local", "share")
	}
	return filepath.Join(data, "unskew", "registry.db"), nil
}

// withClient returns a cobra RunE function that connects a.client and then calls handler.
func (a *app) withClient(handler func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := a.connectClient(); err != nil {
			return err
		}
		return handler(cmd.Context(), args)
	}
}

// connectClient sets a.client to a client of --server, or of a new in-process server if that flag is
// unset.
func (a *app) connectClient() (err error) {
	if a.serverAddress != "" {
		if a.client, err = unskew.Dial(a.serverAddress, a.dialOptions); err != nil {
			return newUsageError("--server: %w", err)
		}
		return nil
	}
	if a.config.DB, err = a.resolveRegistryPath(); err != nil {
		return err
	}
	a.config.Log = a.newErrorLog()
	a.localServer, err = server.NewEmbedded(a.config)
	if err != nil {
		return err
	}
	a.client = unskew.New(a.localServer.Conn())
	return nil
}

// newErrorLog returns the logger for an in-process server. It writes only records at
// slog.LevelError, such as the stack trace of a panic, to a.stderr.
func (a *app) newErrorLog() *slog.Logger {
	return slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: slog.LevelError}))
}

func (a *app) closeClient() (err error) {
	switch {
	case a.localServer != nil:
		err = a.localServer.Close()
	case a.client != nil:
		err = a.client.Close()
	}
	a.localServer = nil
	a.client = nil
	return err
}

// resolveLocation converts the argument arg to the location to send to the server. A URL is
// returned unchanged, and a path is made absolute. With --server, a relative path whose first
// element does not exist locally is unchanged, so that the server resolves it against its data
// root.
func (a *app) resolveLocation(arg string) string {
	if strings.Contains(arg, "://") || arg == "" {
		return arg
	}
	if a.serverAddress != "" {
		directory, _, _ := strings.Cut(filepath.ToSlash(arg), "/")
		if matches, _ := filepath.Glob(directory); len(matches) == 0 {
			return arg
		}
	}
	if path, err := filepath.Abs(arg); err == nil {
		return path
	}
	return arg
}

// waitForJob displays the progress of job until it finishes, and unmarshals its result into
// result. If ctx is cancelled, it cancels the job.
func (a *app) waitForJob(ctx context.Context, job *pb.Job, result proto.Message) error {
	bar := render.NewProgressBar(a.stderr)
	defer bar.Clear()
	err := a.client.Wait(ctx, job, result, bar.Update)
	if ctx.Err() != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		_, _ = a.client.CancelJob(ctx, &pb.CancelJobRequest{Id: job.Id})
	}
	return err
}

// openInput opens the file at path, or standard input for "-". Reads from standard input fail
// once ctx is cancelled, even if they are blocked.
func (a *app) openInput(ctx context.Context, path string) (io.ReadCloser, error) {
	if path != "-" {
		return os.Open(path)
	}
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() { // this goroutine runs until process exit if a.stdin never reaches EOF
		_, err := io.CopyBuffer(w, struct{ io.Reader }{a.stdin}, make([]byte, 512<<10))
		w.CloseWithError(err)
	}()
	return r, nil
}

// resolveSource returns resolveLocation(source), or source unchanged if engine is
// ENGINE_SPARK, because a Spark source may name a catalog table.
func (a *app) resolveSource(source string, engine pb.Engine) string {
	if engine == pb.Engine_ENGINE_SPARK {
		return source
	}
	return a.resolveLocation(source)
}
