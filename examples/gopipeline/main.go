// Gopipeline streams generated CSV rows to an unskew server, then queries their hot keys.
//
//	unskew serve &
//	go run ./examples/gopipeline 127.0.0.1:7070
package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	unskew "github.com/unskew/unskew/clients/go"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: gopipeline HOST:PORT")
	}
	if err := runPipeline(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func runPipeline(address string) error {
	client, err := unskew.Dial(address, unskew.Options{Token: os.Getenv("UNSKEW_TOKEN")})
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	// Part is the current UTC date, so a rerun on the same day replaces that day's counts.
	header := &pb.StreamHeader{
		Table: "clicks", Keys: []*pb.Key{{Columns: []string{"user_id"}}}, Part: time.Now().UTC().Format(time.DateOnly),
		Options: &pb.ReadOptions{Format: "csv"},
	}
	if _, err := client.Stream(ctx, header, writeClicks); err != nil {
		return err
	}

	week, err := client.GetHotKeys(ctx, &pb.GetHotKeysRequest{Table: "clicks", Last: 7})
	if err != nil {
		return err
	}
	for _, hot := range week.HotKeys {
		fmt.Printf("%s has %.0f%% of %d clicks\n", hot.Key[0], 100*hot.Share, week.Rows)
	}
	return nil
}

// writeClicks writes 100,000 simulated CSV rows to output. If it returns an error,
// Client.Stream stores no profile.
func writeClicks(output io.Writer) error {
	w := bufio.NewWriterSize(output, 1<<20)
	fmt.Fprintln(w, "user_id,page")
	for click := range 100_000 {
		user := fmt.Sprint("user-", click)
		if click%4 == 0 {
			user = "crawler"
		}
		fmt.Fprintf(w, "%s,/item/%d\n", user, click%300)
	}
	return w.Flush()
}
