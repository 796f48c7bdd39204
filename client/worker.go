package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	maxConcurrency = 1024
	// idleCommit is how often an idle worker stores its cursor, so that the cursor stays within retention.
	idleCommit = time.Hour
)

// Worker says which of a saga's commands Work takes, and what it does with them.
type Worker struct {
	// Stream is the stream that the steps send their commands to.
	Stream string
	// Region is the one whose commands it takes. A server of any other refuses the worker.
	Region string
	// Group, if set, shares the commands among all the region's workers that name it, which must have the
	// same Handlers. Work makes the group, and keeps each lease running for as long as its call does.
	Group string
	// GroupSettings has the group's further settings. Work sets Types and Scope.
	GroupSettings GroupSettings
	// Name is for a worker with no Group. It gives the consumer NAME.REGION, under which its cursor is stored;
	// the default is "worker". Workers with different Handlers on one stream need different names.
	Name string
	// HomeOf is for a worker with no Group. It has it stand in for the worker of that removed region,
	// whose heir Region is: it goes on from that worker's cursor, with only that region's commands.
	HomeOf string
	// Handlers has a function for each type of command and compensation.
	Handlers map[string]Handler
	// Concurrency is how many calls may run at once, up to 1,024; the default is 1.
	// The calls for one subject are made one at a time, in order.
	Concurrency int
	// Timeout ends the context of a call that takes longer; the default is no limit.
	// A call that hangs holds up the next page, or in a group its subject, so set it,
	// to about the step's timeout, and have each handler pass its context on.
	Timeout time.Duration
	// OnError is told of each event that gets no answer, perhaps from several
	// goroutines. The default logs it with slog.
	OnError func(error)
}

// Work calls the worker's handlers and publishes their answers. It acknowledges a command, or stores
// its cursor, only once the answers are durable, so after a crash calls may be
// repeated, and none is lost. It outlasts any outage, and returns the error of
// ctx or a refusal, such as 421 from a server of another region.
func (c *Client) Work(ctx context.Context, w Worker) error {
	if w.Stream == "" || w.Region == "" || len(w.Handlers) == 0 {
		return errors.New("a worker needs a Stream, a Region and Handlers")
	}
	if w.Concurrency < 0 || w.Concurrency > maxConcurrency {
		return fmt.Errorf("a worker's Concurrency is at most %d, and not negative", maxConcurrency)
	}
	if w.Timeout < 0 {
		return errors.New("a worker's Timeout cannot be negative; leave it zero for no limit")
	}
	if w.Group != "" && w.Name+w.HomeOf != "" {
		return errors.New("a worker with a Group has no cursor, and its group inherits by itself; leave out Name and HomeOf")
	}
	if w.OnError == nil {
		w.OnError = func(err error) { slog.Warn("saga worker", "stream", w.Stream, "error", err) }
	}
	if w.Group != "" {
		return c.workInGroup(ctx, w)
	}
	return c.workFromCursor(ctx, w)
}

func (w Worker) types() []string { return slices.Sorted(maps.Keys(w.Handlers)) }

func (c *Client) workFromCursor(ctx context.Context, w Worker) error {
	q := Query{Consumer: cmp.Or(w.Name, "worker") + "." + cmp.Or(w.HomeOf, w.Region), Types: w.types(), Home: true, HomeOf: w.HomeOf, Wait: followWait}
	for committed := (time.Time{}); ; {
		began := time.Now()
		read := q.call(w.Stream)
		read.forever = true
		read.query.Set("region", w.Region)
		page, err := do(ctx, c, read, Page.complete)
		if err != nil {
			return err
		}
		if len(page.Events) == 0 {
			err = sleep(ctx, minEmptyPoll-time.Since(began))
		} else {
			err = c.workOn(ctx, w, page.Events)
		}
		if err == nil && (len(page.Events) > 0 || time.Since(committed) > idleCommit) {
			put := q.commit(w.Stream, page.Cursor)
			put.forever = true
			_, err = do(ctx, c, put, position.complete)
			committed = time.Now()
		}
		if err != nil {
			return err
		}
		q.Cursor = page.Cursor
	}
}

// workOn handles one page. An answer goes out as soon as the request before it
// has returned, so it never waits for a slow call.
func (c *Client) workOn(ctx context.Context, w Worker, events []json.RawMessage) error {
	ctx, cancel := context.WithCancel(ctx)
	var calls sync.WaitGroup
	defer calls.Wait()
	defer cancel()

	// Each event sends exactly one value, which is nil if it gets no answer.
	answers := make(chan json.RawMessage, len(events))
	lanes := map[uint32][]Command{}
	for _, text := range events {
		cmd, err := decodeCommand(text)
		if err != nil {
			w.OnError(err)
			answers <- nil
			continue
		}
		lane := crc32.ChecksumIEEE([]byte(cmd.Subject)) % uint32(max(1, w.Concurrency))
		lanes[lane] = append(lanes[lane], cmd)
	}
	for _, lane := range lanes {
		calls.Go(func() {
			for _, cmd := range lane {
				answers <- w.handle(ctx, cmd)
			}
		})
	}
	for left := len(events); left > 0; {
		var batch []json.RawMessage
		for size, more := 0, true; more; more = len(answers) > 0 && size < maxBatchBytes {
			if answer := <-answers; answer != nil {
				batch = append(batch, answer)
				size += len(answer)
			}
			left--
		}
		if err := cmp.Or(ctx.Err(), c.sendAnswers(ctx, w, batch)); err != nil {
			return err
		}
	}
	return nil
}

func (w Worker) handle(ctx context.Context, cmd Command) json.RawMessage {
	if ctx.Err() != nil {
		return nil
	}
	answer, err := w.call(ctx, cmd)
	if err != nil && ctx.Err() == nil {
		w.OnError(fmt.Errorf("%s for %q, attempt %d, gets no answer and will time out: %w", cmd.Type, cmd.Subject, cmd.Attempt, err))
	}
	return answer
}

// call returns a command's answer, or an error if its outcome is unknown.
func (w Worker) call(ctx context.Context, cmd Command) (json.RawMessage, error) {
	handler := w.Handlers[cmd.Type]
	if handler == nil {
		return nil, errors.New("this worker has no handler for it")
	}
	if w.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, w.Timeout)
		defer cancel()
	}
	return cmd.answer(handler(ctx, cmd))
}

// sendAnswers leaves out an answer that the region can never take, for instance
// because of the stream's schema: it would block every command after it.
func (c *Client) sendAnswers(ctx context.Context, w Worker, batch []json.RawMessage) error {
	if len(batch) == 0 {
		return nil
	}
	_, err := c.publish(ctx, w.Stream, batch, []PublishOption{func(c *call) { c.forever = true }})
	if refused, ok := errors.AsType[*Error](err); !ok || refused.Status != http.StatusBadRequest && refused.Status != http.StatusRequestEntityTooLarge {
		return err
	}
	if len(batch) == 1 {
		w.OnError(fmt.Errorf("the answer %.300s was refused, so its step will time out: %w", batch[0], err))
		return nil
	}
	if err := c.sendAnswers(ctx, w, batch[:len(batch)/2]); err != nil {
		return err
	}
	return c.sendAnswers(ctx, w, batch[len(batch)/2:])
}
