package unskew

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// Wait blocks until job finishes, and unmarshals the job's result into result if result is not
// nil. It returns a *JobError if job fails or is cancelled. A non-nil progress is called about
// every 200 ms. Cancelling ctx does not cancel job; use CancelJob.
func (c *Client) Wait(ctx context.Context, job *pb.Job, result proto.Message, progress func(*pb.Progress)) error {
	req := &pb.GetJobRequest{Id: job.Id, Wait: durationpb.New(30 * time.Second)}
	if progress != nil {
		req.Wait = durationpb.New(200 * time.Millisecond)
	}
	for {
		job, err := c.GetJob(ctx, req)
		switch {
		case err != nil:
			return err
		case job.Error != nil:
			return &JobError{job}
		case job.Result != nil && result == nil:
			return nil
		case job.Result != nil:
			return job.Result.UnmarshalTo(result)
		case progress != nil:
			progress(job.Progress)
		}
	}
}

// Profile starts a ProfileSource job for req, and waits for its result.
func (c *Client) Profile(ctx context.Context, req *pb.ProfileSourceRequest) (*pb.ProfileResponse, error) {
	job, err := c.ProfileSource(ctx, req)
	if err != nil {
		return nil, err
	}
	reply := new(pb.ProfileResponse)
	if err := c.Wait(ctx, job, reply, nil); err != nil {
		return nil, err
	}
	return reply, nil
}
