package main

import (
	"archive/zip"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	unskew "github.com/unskew/unskew/clients/go"
	"github.com/unskew/unskew/cmd/unskew/internal/render"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// errFindings is the error for --fail-on-findings. It has its own exit code.
var errFindings = errors.New("the job has findings")

func (a *app) newDiagnoseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diagnose LOG",
		Short: "Find the slow stage in a Spark event log, its hot key and the fix",
		Long: "Reads LOG (an event log's file, directory or zip, an s3:// URL, or - for standard input), and reports\n" +
			"the stages that lose time. It profiles each skewed key in the tables that the log names, and stores\n" +
			"nothing. Given a directory of logs, it lists them.",
		Example: "  unskew diagnose /var/log/spark/eventlog_v2_app-20270105-0042\n" +
			"  unskew diagnose s3://logs/app-0042.zstd --map-path hdfs://prod/lake=s3://lake\n" +
			"  unskew diagnose logs.zip --no-profile --fail-on-findings",
		Args: requireArgs("LOG"),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	req := new(pb.DiagnoseApplicationRequest)
	minDuration := flags.Duration("min-duration", 5*time.Second, "ignore a stage whose slowest task is shorter than this")
	flags.BoolVar(&req.NoProfile, "no-profile", false, "read no table; profiles in the registry are still used")
	flags.StringArrayVar(&req.MapPath, "map-path", nil, "replace a prefix of the log's table paths, as `FROM=TO`; repeat the flag for more")
	flags.Uint32Var(&req.Top, "top", 10, "report at most `N` findings, or all for 0")
	failOnFindings := flags.Bool("fail-on-findings", false, "exit with code 9 if there is a finding")
	upload := flags.Bool("upload", false, "send the log to --server, which cannot read it itself")
	section := addCodeFlag(flags, "print only this code for the first finding that has any")

	cmd.RunE = a.withClient(func(ctx context.Context, args []string) error {
		req.MinDuration = durationpb.New(*minDuration)
		if req.Top == 0 {
			req.Top = math.MaxUint32
		}
		for i, mapping := range req.MapPath {
			if from, to, found := strings.Cut(mapping, "="); found {
				req.MapPath[i] = from + "=" + a.resolveLocation(to)
			}
		}
		diagnosis, err := a.diagnoseLog(ctx, args[0], req, *upload)
		if err != nil {
			return err
		}
		if *section != render.SectionAll && !a.json {
			err = writeFirstCode(a.stdout, diagnosis, *section)
		} else {
			a.printNotes(diagnosis.Notes...)
			err = a.printReply(diagnosis, func(w io.Writer) { render.WriteDiagnosis(w, diagnosis) })
		}
		switch {
		case err != nil || !*failOnFindings:
		case len(diagnosis.Applications) > 0:
			err = newUsageError("--fail-on-findings requires the log of one application")
		case len(diagnosis.Findings) > 0:
			err = errFindings
		}
		return err
	})
	return cmd
}

func writeFirstCode(w io.Writer, diagnosis *pb.Diagnosis, section render.AdviceSection) error {
	for _, finding := range diagnosis.Findings {
		if finding.Advice != nil {
			render.WriteAdvice(w, finding.Advice, section)
			return nil
		}
	}
	return localError{error: fmt.Errorf("no finding has code. %s", diagnosis.Summary), reason: pb.ErrorReason_ERROR_REASON_NOT_FOUND}
}

// diagnoseLog diagnoses the log at location. It sends the log to the server if upload is true, or if
// location is a stream.
func (a *app) diagnoseLog(ctx context.Context, location string, req *pb.DiagnoseApplicationRequest, upload bool) (*pb.Diagnosis, error) {
	if upload || isStream(location) {
		return a.client.DiagnoseStream(ctx, req, func(w io.Writer) error {
			buffered := bufio.NewWriterSize(w, 512<<10)
			return errors.Join(a.writeLog(ctx, buffered, location), buffered.Flush())
		})
	}
	req.Log = a.resolveLocation(strings.TrimPrefix(strings.TrimPrefix(location, "file://"), "file:"))
	diagnosis, err := a.client.DiagnoseApplication(ctx, req)
	if _, statErr := os.Stat(location); statErr == nil && a.serverAddress != "" && unskew.Reason(err) == pb.ErrorReason_ERROR_REASON_DENIED {
		a.printNotes("To send a log that the server cannot read, pass --upload.")
	}
	return diagnosis, err
}

// writeLog writes the file at path to w, or a zip archive of it if it is a directory.
func (a *app) writeLog(ctx context.Context, w io.Writer, path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		archive := zip.NewWriter(w)
		return errors.Join(archive.AddFS(os.DirFS(path)), archive.Close())
	}
	file, err := a.openInput(ctx, path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, struct{ io.Reader }{file}) // the wrapper hides WriteTo, so that w reads into its own buffer
	return err
}
