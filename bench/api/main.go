// Command api compares the throughput of StreamRows (rows/s) with a server that discards the
// rows, and that of GetHotKeys (calls/s) with the health check. It also measures GetHotKeys
// latency during a scan, and prints a Markdown table. The servers run in separate processes,
// on loopback.
//
//	go run ./bench/api [-rows 20000000] [-for 3s]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"time"
)

func main() {
	rowCount := flag.Int("rows", 20_000_000, "rows in each stream, and in the table that is scanned")
	duration := flag.Duration("for", 3*time.Second, "how long each kind of call is repeated")
	role := flag.String("serve", "", "run only a server, real or discard, which prints its addresses and exits when standard input closes")
	root := flag.String("root", "", "the real server's directory")
	flag.Parse()

	var err error
	if *role != "" {
		err = runServer(*role, *root)
	} else {
		err = runBenchmarks(context.Background(), *rowCount, *duration)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func runBenchmarks(ctx context.Context, rowCount int, duration time.Duration) error {
	root, err := os.MkdirTemp("", "unskew-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	realServer, err := startServer("real", root)
	if err != nil {
		return err
	}
	defer realServer.stop()
	discardServer, err := startServer("discard", root)
	if err != nil {
		return err
	}
	defer discardServer.stop()

	fmt.Println("| work | unskew | beside | its rate | ratio |")
	fmt.Println("| --- | ---: | --- | ---: | ---: |")
	if err := measureStreamThroughput(ctx, realServer, discardServer, rowCount); err != nil {
		return err
	}
	return measureHotKeyFetches(ctx, realServer, root, rowCount, duration)
}
