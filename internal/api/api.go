package api

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"replicator/internal/api/access"
	"replicator/internal/api/metrics"
	"replicator/internal/api/requests"
	"replicator/internal/base/problem"
)

// The limits of the API. docs/api.md lists them for users.
const (
	maxBody        = 32 << 20
	maxHeader      = 64 << 10
	maxConnections = 8192
	maxWaiting     = 1024
	maxTypes       = 256
	maxShards      = 1 << 16
	maxWait        = 5 * time.Minute

	// A client may send nothing for sendTimeout, or fall that far behind minSendRate.
	sendTimeout = 5 * time.Second
	minSendRate = 1 << 10 // bytes a second
	// readTimeout is longer because a full socket takes a while to show progress.
	readTimeout = 10 * time.Second
	idleTimeout = 2 * time.Minute
	keepAlive   = 10 * time.Second

	bodyMemory   = 128 << 20
	answerMemory = 64 << 20
)

var errStopping = problem.New(problem.Unavailable, "this node is shutting down; try again, here or in another region")

// server holds what the requests of one listener share.
type server struct {
	region *requests.Handler
	guard  *access.Guard
	log    *slog.Logger
	// metrics is nil on the cluster's port.
	metrics *metrics.Node
	// forFollowers is set on the cluster's port, where a follower says who the caller is.
	forFollowers bool
	// bodies and answers are the memory for what comes in and what goes out.
	bodies, answers *budget
	// waiting has a slot for each request that waits for something to happen.
	waiting chan struct{}
	// explaining has a slot for each scan of the journal behind a result.
	explaining chan struct{}
	// searching has one for each bounded search.
	searching chan struct{}
	// stopping ends when the listener shuts down.
	stopping context.Context
}

func newServer(stopping context.Context, r *requests.Handler, guard *access.Guard, log *slog.Logger) *server {
	return &server{
		region: r, guard: guard, log: log, stopping: stopping,
		bodies: newBudget(bodyMemory), answers: newBudget(answerMemory),
		waiting: make(chan struct{}, maxWaiting), explaining: make(chan struct{}, maxExplaining), searching: make(chan struct{}, maxSearching),
	}
}

// wait runs f, which may take long. Such calls are limited in number, and a
// shutdown ends them, while it lets all others finish.
func (s *server) wait(ctx context.Context, f func(context.Context) error) error {
	select {
	case s.waiting <- struct{}{}:
		defer func() { <-s.waiting }()
	default:
		return problem.New(problem.Busy, "%d long polls, streams and other waiting requests are open, which is the limit; close some, or try again", cap(s.waiting))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.stopping, cancel)()
	err := f(ctx)
	if errors.Is(err, context.Canceled) && s.stopping.Err() != nil {
		return errStopping
	}
	return err
}

// waitIf runs f, as a waiting call if waits is set.
func (s *server) waitIf(ctx context.Context, waits bool, f func(context.Context) error) error {
	if waits {
		return s.wait(ctx, f)
	}
	return f(ctx)
}
