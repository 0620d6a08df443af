package unskew

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// initialBackoff and maxBackoff bound the exponential backoff, before jitter, with which a
// Follower reopens a failed WatchHotKeys stream.
const (
	initialBackoff = 100 * time.Millisecond
	maxBackoff     = 30 * time.Second
)

// Follower caches the latest hot keys of one profile in memory, and keeps serving them while
// the server is unavailable. It is safe for concurrent use.
type Follower struct {
	client *Client
	req    *pb.GetHotKeysRequest
	latest atomic.Pointer[fetchResult]
	cancel context.CancelFunc
	done   chan struct{}
}

// fetchResult is the result of a GetHotKeys call or WatchHotKeys message: either profile and
// fetchTime, the time at which profile was received, or err.
type fetchResult struct {
	profile   *pb.Profile
	fetchTime time.Time
	err       error
}

// Follow fetches the hot keys for req, and returns a Follower that receives new revisions
// until Follower.Close is called. ctx applies only to the first fetch. req.Revision must be 0.
func (c *Client) Follow(ctx context.Context, req *pb.GetHotKeysRequest) (*Follower, error) {
	first, err := c.GetHotKeys(ctx, req)
	if err != nil {
		return nil, err
	}
	f := &Follower{client: c, done: make(chan struct{})}
	f.req = &pb.GetHotKeysRequest{Table: req.Table, Key: first.KeyColumns, MinShare: req.MinShare, Last: req.Last, MaxAge: req.MaxAge}
	f.latest.Store(&fetchResult{profile: first, fetchTime: time.Now()})
	ctx, f.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go f.watchRevisions(ctx)
	return f, nil
}

// HotKeys returns the latest revision, which the caller must not modify. It calls the server
// only if the cached revision may be older than the request's MaxAge, because a scheduled run
// resets the age without creating a revision if the source is unchanged. It returns an error
// while the table is deleted or the token is rejected.
func (f *Follower) HotKeys(ctx context.Context) (*pb.Profile, error) {
	latest := f.latest.Load()
	limit := f.req.MaxAge.AsDuration()
	if latest.err != nil || limit == 0 || latest.computeMaxAge() <= limit {
		return latest.profile, latest.err
	}
	profile, err := f.client.GetHotKeys(ctx, f.req)
	if err == nil {
		f.latest.CompareAndSwap(latest, &fetchResult{profile: profile, fetchTime: time.Now()})
	}
	return profile, err
}

// computeMaxAge returns an upper bound on the current age of r.profile. It adds one second
// because the server truncates Profile.Age to seconds.
func (r *fetchResult) computeMaxAge() time.Duration {
	return r.profile.Age.AsDuration() + time.Second + time.Since(r.fetchTime)
}

// Close cancels the WatchHotKeys stream and waits for the goroutine that reads it to exit.
func (f *Follower) Close() {
	f.cancel()
	<-f.done
}

func (f *Follower) watchRevisions(ctx context.Context) {
	defer close(f.done)
	req := &pb.WatchHotKeysRequest{Table: f.req.Table, Key: f.req.Key, MinShare: f.req.MinShare, Last: f.req.Last}
	for backoff := initialBackoff; ; backoff = min(2*backoff, maxBackoff) {
		// With AfterRevision set, the server also reports a table deletion that occurred while the
		// stream was disconnected.
		req.AfterRevision = f.latest.Load().profile.GetRevision()
		stream, err := f.client.WatchHotKeys(ctx, req, grpc.WaitForReady(true))
		for err == nil {
			var profile *pb.Profile
			profile, err = stream.Recv()
			if err == nil {
				f.latest.Store(&fetchResult{profile: profile, fetchTime: time.Now()})
				backoff = initialBackoff
			}
		}
		switch Reason(err) {
		case pb.ErrorReason_ERROR_REASON_NOT_FOUND, pb.ErrorReason_ERROR_REASON_DENIED, pb.ErrorReason_ERROR_REASON_UNAUTHENTICATED:
			f.latest.Store(&fetchResult{err: err})
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(backoff/2 + rand.N(backoff/2)):
		}
	}
}
