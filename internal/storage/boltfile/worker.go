package boltfile

import (
	"context"
	"errors"
	"sync/atomic"
)

// Worker paces a tree's background work, and keeps the failure that stopped the
// tree. Its methods may be called from any goroutine.
type Worker struct {
	wake    chan struct{}
	failure atomic.Pointer[error]
}

// NewWorker returns a worker with no failure.
func NewWorker() *Worker { return &Worker{wake: make(chan struct{}, 1)} }

// Run calls step while it finds work, and again after each Wake. It returns nil
// when ctx ends or step returns errClosed, and any other error of step.
func (w *Worker) Run(ctx context.Context, step func() (worked bool, err error), errClosed error) error {
	for {
		worked, err := step()
		if errors.Is(err, errClosed) {
			return nil
		}
		if err != nil {
			return err
		}
		if worked {
			w.Wake()
		}
		select {
		case <-ctx.Done():
			return nil
		case <-w.wake:
		}
	}
}

// Wake has Run take another step.
func (w *Worker) Wake() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// Fail records err unless there is an earlier failure, and returns the first.
// Given nil, it does nothing and returns nil.
func (w *Worker) Fail(err error) error {
	if err == nil {
		return nil
	}
	w.failure.CompareAndSwap(nil, new(err))
	w.Wake()
	return w.Err()
}

// Err returns the first failure, or nil.
func (w *Worker) Err() error {
	if err := w.failure.Load(); err != nil {
		return *err
	}
	return nil
}
