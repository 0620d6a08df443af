//go:build integration

// Package spark_test tests the predictions of package spark and the generated code against a
// local Spark session. Run it with tools/with-env.
package spark_test

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"testing"

	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server"
	"github.com/unskew/unskew/test/command"
)

// requests and replies wrap the standard input and output of driver.py. Tests must run
// serially, because they share its Spark session.
var (
	requests *json.Encoder
	replies  *json.Decoder
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "unskew-spark-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	driver := exec.Command("python", "-B", "driver.py", dir)
	driver.Env = append(os.Environ(), "PYTHONPATH=../../bench", "TZ=UTC")
	driver.Stderr = os.Stderr
	in, _ := driver.StdinPipe() // StdinPipe and StdoutPipe errors are ignored, because Start has not been called yet
	out, _ := driver.StdoutPipe()
	if err := driver.Start(); err != nil {
		log.Panic(err)
	}
	requests, replies = json.NewEncoder(in), json.NewDecoder(out)
	command.RunTests(m) // when TestMain returns, the process exits with m.Run's code
	in.Close()
	if err := driver.Wait(); err != nil {
		log.Panic(err)
	}
}

type request struct {
	Script string            `json:"script"`
	Conf   map[string]string `json:"conf"`
	// Frame names the DataFrame variable to collect or, if Measure is set, to execute for
	// its task metrics.
	Frame   string `json:"frame"`
	Measure bool   `json:"measure"`
}

type reply struct {
	Error   string
	Columns []string
	// Rows contains the sorted result rows, with each value in its Python repr form.
	Rows [][]string
	Run  struct {
		Rows             int64
		HeaviestTaskRows int64 `json:"heaviest_task_rows"`
		SplitByAQE       bool  `json:"split_by_aqe"`
	}
}

func runSpark(t *testing.T, req request) (r reply) {
	t.Helper()
	err := requests.Encode(req)
	if err == nil {
		err = replies.Decode(&r)
	}
	if err != nil || r.Error != "" {
		t.Fatalf("%v %s\n%.6000s", err, r.Error, req.Script)
	}
	return r
}

// makeQueryScript returns a PySpark script that assigns the DataFrame of sql to the variable
// joined.
func makeQueryScript(sql string) string { return fmt.Sprintf("joined = spark.sql(%q)\n", sql) }

// interpretedModeConf disables Spark's code generation and AQE. Code generation would
// dominate the run time of these small queries.
var interpretedModeConf = map[string]string{
	"spark.sql.codegen.wholeStage": "false", "spark.sql.codegen.factoryMode": "NO_CODEGEN", "spark.sql.adaptive.enabled": "false",
}

func collectRows(t *testing.T, script string) reply {
	t.Helper()
	return runSpark(t, request{Script: script, Conf: interpretedModeConf, Frame: "joined"})
}

func createView(t *testing.T, name, path string) {
	t.Helper()
	runSpark(t, request{Script: fmt.Sprintf("spark.read.parquet(%q).createOrReplaceTempView(%q)", path, name)})
}

func startJoinService(t *testing.T) pb.JoinServiceClient {
	s, err := server.NewEmbedded(server.Config{DB: t.TempDir() + "/registry.db"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return pb.NewJoinServiceClient(s.Conn())
}
