package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/health/grpc_health_v1"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

const (
	clientCount = 8
	// fetchInterval is the interval between the hot key requests that measureLatencies starts.
	fetchInterval = 5 * time.Millisecond
)

func measureHotKeyFetches(ctx context.Context, s *serverProcess, root string, rowCount int, duration time.Duration) error {
	csv := bytes.NewBufferString("k,row\n")
	keys := newZipfGenerator()
	for row := range rowCount {
		fmt.Fprintf(csv, "CUST%07d,%d\n", keys.Uint64(), row)
	}
	if err := os.WriteFile(filepath.Join(root, "zipf.csv"), csv.Bytes(), 0o600); err != nil {
		return err
	}
	scan := &pb.ProfileSourceRequest{Source: &pb.Source{Location: "zipf.csv"}, Keys: benchmarkKeys}
	profiled, err := s.Profile(ctx, scan)
	if err != nil {
		return err
	}

	httpClient := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clientCount}}
	newGetCall := func(path string) func() error {
		return func() error {
			reply, err := httpClient.Get(s.addresses.URL + path)
			if err != nil {
				return err
			}
			defer reply.Body.Close()
			_, err = io.Copy(io.Discard, reply.Body)
			if reply.StatusCode != http.StatusOK {
				return errors.New(reply.Status)
			}
			return err
		}
	}
	health := grpc_health_v1.NewHealthClient(s.Conn())
	transports := []struct {
		name          string
		fetch, health func() error
	}{
		{name: "gRPC", fetch: func() error {
			_, err := s.GetHotKeys(ctx, &pb.GetHotKeysRequest{Table: "zipf", Key: []string{"k"}})
			return err
		}, health: func() error {
			_, err := health.Check(ctx, new(grpc_health_v1.HealthCheckRequest))
			return err
		}},
		{name: "REST", fetch: newGetCall("/v1/tables/zipf/hot-keys?key=k"), health: newGetCall("/healthz")},
	}
	for _, transport := range transports {
		var fetches, checks []float64
		for range roundCount {
			fetched, fetchErr := measureThroughput(transport.fetch, duration/roundCount)
			checked, checkErr := measureThroughput(transport.health, duration/roundCount)
			if err := errors.Join(fetchErr, checkErr); err != nil {
				return err
			}
			fetches = append(fetches, fetched)
			checks = append(checks, checked)
		}
		fetchRate, checkRate := computeQuantile(fetches, 0.5), computeQuantile(checks, 0.5)
		fmt.Printf("| Fetch %d hot keys over %s, %d callers | %.0f/s | the health check | %.0f/s | %.2f |\n",
			len(profiled.Profiles[0].HotKeys), transport.name, clientCount, fetchRate, checkRate, fetchRate/checkRate)
	}

	scanning, stop := context.WithCancel(ctx)
	defer stop()
	var scans errgroup.Group
	scans.Go(func() (err error) {
		for err == nil && scanning.Err() == nil {
			_, err = s.Profile(ctx, scan)
		}
		return err
	})
	for _, transport := range transports {
		times, err := measureLatencies(transport.fetch, duration)
		if err != nil {
			return err
		}
		fmt.Printf("| Fetch over %s while a scan runs | p99 %.1f ms, median %.1f ms | | | |\n", transport.name, computeQuantile(times, 0.99), computeQuantile(times, 0.5))
	}
	stop()
	return scans.Wait()
}

// measureThroughput invokes call in a loop on clientCount goroutines for duration, and returns
// the total number of calls per second.
func measureThroughput(call func() error, duration time.Duration) (float64, error) {
	var group errgroup.Group
	counts := make([]int, clientCount)
	start := time.Now()
	for i := range counts {
		group.Go(func() (err error) {
			for err == nil && time.Since(start) < duration {
				err = call()
				counts[i]++
			}
			return err
		})
	}
	err := group.Wait()
	total := 0
	for _, n := range counts {
		total += n
	}
	return float64(total) / time.Since(start).Seconds(), err
}

// measureLatencies invokes call every fetchInterval for duration, and returns each latency in
// milliseconds. It does not wait for earlier calls to finish (an open loop), which avoids
// coordinated omission.
func measureLatencies(call func() error, duration time.Duration) (times []float64, err error) {
	var group errgroup.Group
	var mu sync.Mutex
	for due, end := time.Now(), time.Now().Add(duration); due.Before(end); due = due.Add(fetchInterval) {
		time.Sleep(time.Until(due))
		group.Go(func() error {
			err := call()
			mu.Lock()
			defer mu.Unlock()
			times = append(times, time.Since(due).Seconds()*1000)
			return err
		})
	}
	err = group.Wait()
	return times, err
}
