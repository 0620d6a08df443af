package eventlog_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"

	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/spark/eventlog"
	"github.com/unskew/unskew/spark/eventlog/logtest"
)

func readContent(t *testing.T, content string) (*eventlog.Application, error) {
	return eventlog.Log{Files: []eventlog.File{logtest.NewFile("log", content)}}.Read(t.Context(), func(*eventlog.Stage) {})
}

func TestFindLogsOrdersFilesOfEachLayout(t *testing.T) {
	var files []eventlog.File
	for _, name := range strings.Fields(`app-1.zstd.inprogress .app-1.crc
		v2/events_10_a v2/events_9_a v2/events_0_a v2/appstatus_a v2/.events_9_a.crc
		compacted/events_1_a compacted/events_2_a compacted/events_2_a.compact compacted/events_3_a
		db/eventlog db/eventlog-2026-01-02--00-00.gz db/eventlog-2026-01-01--23-00.gz`) {
		files = append(files, logtest.NewFile(name, "x"))
	}
	var actual []string
	for _, log := range eventlog.FindLogs(files) {
		actual = append(actual, log.Path+":")
		for _, file := range log.Files {
			actual = append(actual, path.Base(file.Path))
		}
	}
	expected := strings.Fields(`app-1.zstd.inprogress: app-1.zstd.inprogress compacted: events_2_a.compact events_3_a
		db: eventlog-2026-01-01--23-00.gz eventlog-2026-01-02--00-00.gz eventlog v2: events_0_a events_9_a events_10_a`)
	if !slices.Equal(actual, expected) {
		t.Errorf("the logs are %v", actual)
	}
}

func TestTruncatedLogIsReadAsFarAsItGoes(t *testing.T) {
	plain := logtest.New().RunStage(1, logtest.NewEvenTasks(3000)...).End().String()
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	testutil.Must(io.WriteString(writer, plain))
	testutil.RequireNoError(t, writer.Close())
	for name, content := range map[string]string{"plain": plain, "gzip": compressed.String()} {
		if whole := testutil.Must(readContent(t, content)); !whole.IsComplete || whole.TaskCount != 3000 {
			t.Errorf("%s: the whole log is %+v", name, whole)
		}
		half := testutil.Must(readContent(t, content[:len(content)/2]))
		if half.IsComplete || half.TaskCount < 1000 || half.TaskCount > 2000 || !strings.Contains(fmt.Sprint(half.Notes), "truncated") {
			t.Errorf("%s: half of the log is %+v", name, half)
		}
	}
	cut := len(plain) / 3
	if actual, expected := testutil.Must(readContent(t, plain[:cut])).TaskCount, strings.Count(plain[:strings.LastIndex(plain[:cut], "\n")], "TaskEnd"); actual != expected {
		t.Errorf("the task count is %d, expected %d", actual, expected)
	}
}

func TestUnreadableLinesAreSkipped(t *testing.T) {
	log := logtest.New().AddEvent("com.vendor.NewEvent", `"x":1`).AddEvent("Huge", `"x":%q`, strings.Repeat("x", eventlog.MaxLineBytes))
	log.WriteString("\x00\x00\x00\n")
	application := testutil.Must(readContent(t, log.RunStage(1, logtest.NewEvenTasks(2)...).End().String()))
	if application.TaskCount != 2 || application.IsComplete || !strings.HasSuffix(fmt.Sprint(application.Notes), "skipped: 2.]") {
		t.Errorf("the application is %+v", application)
	}
}

func TestOtherContentIsRefusedWithoutQuotingIt(t *testing.T) {
	for _, content := range []string{"", "password,user\n1,2\n", `{"password":1}` + "\n", "PAR1password", "\x1f\x8bpassword"} {
		if _, err := readContent(t, content); !errors.Is(err, eventlog.ErrNotEventLog) || strings.Contains(err.Error(), "password") {
			t.Errorf("%q: %v", content, err)
		}
	}
}

func TestReadErrorIsNotTruncation(t *testing.T) {
	failure := errors.New("connection reset")
	file := eventlog.File{Open: func() (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(strings.NewReader(logtest.New().String()), iotest.ErrReader(failure))), nil
	}}
	if _, err := (eventlog.Log{Files: []eventlog.File{file}}).Read(t.Context(), nil); !errors.Is(err, failure) {
		t.Errorf("the error is %v", err)
	}
}

func TestMissingRolledFileMakesLogIncomplete(t *testing.T) {
	files := []eventlog.File{logtest.NewFile("events_1_a", logtest.New().String()), logtest.NewFile("events_3_a", new(logtest.Builder).End().String())}
	if application := testutil.Must(eventlog.FindLogs(files)[0].Read(t.Context(), nil)); application.IsComplete || len(application.Notes) != 1 {
		t.Errorf("the application is %+v", application)
	}
}

func TestAttemptsOfOneTaskAreMerged(t *testing.T) {
	const killed, outOfMemory = `{"Reason":"TaskKilled"}`, `{"Reason":"ExecutorLostFailure","Loss Reason":"Container killed by YARN for exceeding physical memory limits."}`
	log := logtest.New().RunStage(1,
		logtest.Task{Index: 0, RunTime: 100, ShuffleRows: 5}, logtest.Task{Index: 0, Launch: 50, RunTime: 50, IsSpeculative: true, Reason: killed},
		logtest.Task{Index: 1, RunTime: 900, Reason: killed}, logtest.Task{Index: 1, Launch: 800, RunTime: 100, ShuffleRows: 6, IsSpeculative: true},
		logtest.Task{Index: 2, RunTime: 300, Reason: outOfMemory}, logtest.Task{Index: 2, Launch: 300, RunTime: 400, ShuffleRows: 7},
		logtest.Task{Index: 3, Launch: 200, IsRunning: true})
	var actual []string
	testutil.Must(log.Open().Read(t.Context(), func(stage *eventlog.Stage) {
		for _, task := range stage.Tasks {
			actual = append(actual, fmt.Sprint(task.RunTime, task.ShuffleRows, task.State == eventlog.Succeeded, task.HasRunOutOfMemory))
		}
	}))
	if expected := []string{"100 5 true false", "900 6 true false", "700 7 true true", "700 0 false false"}; !slices.Equal(actual, expected) {
		t.Errorf("the tasks are %q, expected %q", actual, expected)
	}
}

func TestOnlyModeledSettingsAreKept(t *testing.T) {
	log := logtest.New().AddEvent("SparkListenerEnvironmentUpdate",
		`"Spark Properties":{"spark.sql.shuffle.partitions":"64","spark.sql.adaptive.enabled":"hunter2","spark.hadoop.fs.s3a.secret.key":"hunter2"}`)
	application := testutil.Must(log.StartQuery(logtest.JoinPlan("/data")).Open().Read(t.Context(), nil))
	if actual := fmt.Sprint(application.Unfinished[0].Settings); actual != "map[spark.sql.autoBroadcastJoinThreshold:-1 spark.sql.shuffle.partitions:64]" {
		t.Errorf("the settings are %s", actual)
	}
}

func FuzzCodecs(f *testing.F) {
	f.Add(testutil.Must(os.ReadFile("../../cmd/unskew/demo_log.zstd"))[:2000])
	event := `{"Event":"x"}` + "\n"
	f.Add([]byte("LZ4Block\x10\x0e\x00\x00\x00\x0e\x00\x00\x00\x00\x00\x00\x00" + event))
	f.Add([]byte("\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x10\x0e\x34" + event))
	f.Add([]byte("ZV\x01\x00\x11\x00\x11\x0d" + event + "\x20\x00"))
	f.Fuzz(func(t *testing.T, content []byte) {
		if _, err := readContent(t, string(content)); err != nil && !errors.Is(err, eventlog.ErrNotEventLog) {
			t.Fatal(err)
		}
	})
}
