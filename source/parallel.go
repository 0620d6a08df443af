package source

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/unskew/unskew/internal/errcode"
)

// RunTasksInParallel calls runTask for each task index in [0, taskCount), in ascending start order,
// on at most workerCount goroutines. After the first error it starts no more tasks, waits
// for all goroutines to exit, and returns that error.
func RunTasksInParallel(ctx context.Context, workerCount, taskCount int, runTask func(ctx context.Context, worker, task int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var nextTask atomic.Int64
	for worker := range min(workerCount, taskCount) {
		group.Go(func() (err error) {
			defer errcode.RecoverPanic(&err)
			for {
				task := int(nextTask.Add(1) - 1)
				if task >= taskCount {
					return nil
				}
				if err := context.Cause(ctx); err != nil {
					return err
				}
				if err := runTask(ctx, worker, task); err != nil {
					return err
				}
			}
		})
	}
	return group.Wait()
}
