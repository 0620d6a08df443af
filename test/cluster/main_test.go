//go:build integration

// Package cluster_test runs unskew against a standalone Spark cluster on
// loopback: a master, a worker with two executor processes, and a Connect server.
package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/spark/connect"
	"github.com/unskew/unskew/test/command"
)

// connectAddress, worker and driverLogPath are the Spark Connect URL, worker process and
// driver log path of the cluster that all tests share. startCluster sets them.
var (
	connectAddress string
	worker         *exec.Cmd
	driverLogPath  string
)

// jvmOptions reduces the JIT and GC overhead of short-lived JVMs that share a few cores.
const jvmOptions = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC -Xmn400m"

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "unskew-cluster")
	if err != nil {
		log.Fatal(err)
	}
	var started []*exec.Cmd
	code := 1
	err = startCluster(dir, &started)
	if err == nil {
		code = command.RunTests(m)
	}
	for _, cmd := range started {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // the process group includes the executors
		_ = cmd.Wait()
	}
	if code == 0 {
		err = os.RemoveAll(dir)
	} else {
		log.Printf("Spark's logs are in %s", dir)
	}
	if err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

func startCluster(dir string, started *[]*exec.Cmd) error {
	var startErr error
	startProcess := func(name, program string, args ...string) *exec.Cmd {
		cmd := exec.Command(program, args...)
		logFile, err := os.Create(filepath.Join(dir, name+".log"))
		if err == nil {
			defer logFile.Close()
			cmd.Dir = dir
			cmd.Stdout = logFile
			cmd.Stderr = logFile
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			cmd.Env = append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_DIRS="+dir, "SPARK_SCALA_VERSION=2.13",
				"SPARK_DAEMON_JAVA_OPTS="+jvmOptions+" -Dspark.master.rest.enabled=false")
			err = cmd.Start()
			if err == nil {
				*started = append(*started, cmd)
			}
		}
		startErr = errors.Join(startErr, err)
		return cmd
	}
	masterPort, connectPort := findFreePort(), findFreePort()
	master := "spark://127.0.0.1:" + masterPort
	connectAddress = "sc://127.0.0.1:" + connectPort

	startProcess("master", "spark-class", "org.apache.spark.deploy.master.Master", "--host", "127.0.0.1", "--port", masterPort, "--webui-port", "0")
	if err := errors.Join(startErr, waitForPort(masterPort)); err != nil {
		return fmt.Errorf("%w; run this test through tools/with-env", err)
	}
	worker = startProcess("worker", "spark-class", "org.apache.spark.deploy.worker.Worker",
		"--host", "127.0.0.1", "--webui-port", "0", "--cores", "2", "--memory", "2g", "--work-dir", filepath.Join(dir, "work"), master)
	args := []string{"--master", master, "--class", "org.apache.spark.sql.connect.service.SparkConnectServer"}
	for _, setting := range []string{
		"connect.grpc.binding.address=127.0.0.1", "connect.grpc.binding.port=" + connectPort, "connect.progress.reportInterval=100ms",
		"driver.host=127.0.0.1", "ui.enabled=false", "executor.cores=1", "executor.memory=1g",
		"driver.extraJavaOptions=" + jvmOptions, "executor.extraJavaOptions=" + jvmOptions,
		"scheduler.minRegisteredResourcesRatio=1", "cores.max=2", "shuffle.io.maxRetries=0",
		"sql.shuffle.partitions=4", "sql.autoBroadcastJoinThreshold=-1", "sql.session.timeZone=America/New_York",
	} {
		args = append(args, "--conf", "spark."+setting)
	}
	startProcess("connect", "spark-submit", append(args, "spark-internal")...)
	driverLogPath = filepath.Join(dir, "connect.log")
	return errors.Join(startErr, waitForPort(connectPort))
}

func findFreePort() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func waitForPort(port string) error {
	return waitUntil("port "+port, func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
}

func waitUntil(description string, condition func() bool) error {
	for deadline := time.Now().Add(3 * time.Minute); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("timed out waiting for %s", description)
		}
	}
	return nil
}

// listExecutorPIDs returns the process IDs of the executors. It filters the worker's children
// by command line, because they can include a zombie process from spark-class.
func listExecutorPIDs() (ids []int) {
	out := testutil.Must(exec.Command("pgrep", "-P", strconv.Itoa(worker.Process.Pid), "-f", "CoarseGrainedExecutorBackend").Output())
	for field := range strings.FieldsSeq(string(out)) {
		ids = append(ids, testutil.Must(strconv.Atoi(field)))
	}
	return ids
}

// session is a Spark Connect session that is closed in the cleanup of t.
type session struct {
	*connect.Session
	t *testing.T
}

func newSession(t *testing.T) session {
	s := testutil.Must(testutil.Must(connect.ParseAddress(connectAddress)).Open())
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return session{s, t}
}

func (s session) runSQL(format string, args ...any) [][]string {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 3*time.Minute)
	defer cancel()
	return testutil.Must(s.Query(ctx, fmt.Sprintf(format, args...)))
}

// writeParquet writes the result of query to directory as Parquet, and returns the SQL
// relation parquet.`directory`.
func (s session) writeParquet(directory, query string) string {
	s.t.Helper()
	s.runSQL("INSERT OVERWRITE DIRECTORY '%s' USING parquet %s", directory, query)
	return "parquet.`" + directory + "`"
}
