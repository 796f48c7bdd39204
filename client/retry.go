package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	firstBackoff = 50 * time.Millisecond
	maxBackoff   = 2 * time.Second
)

// do decodes the answer to a call. An answer counts only if it is complete,
// so that a stray server's 200 never passes for an acknowledgement.
func do[T any](ctx context.Context, c *Client, call call, complete func(T) bool) (T, error) {
	var result T
	err := c.retry(ctx, call, func(server string) error {
		body, err := c.attempt(ctx, server, call)
		if err != nil {
			return err
		}
		var answer T
		if json.Unmarshal(body, &answer) != nil || !complete(answer) {
			return fmt.Errorf("%s gave an answer that is not a region's: %.80q; check the address", server, c.redact(string(body)))
		}
		result = answer
		return nil
	})
	return result, err
}

// retry goes round the servers, starting with the last one that answered, and
// backs off between rounds. It reports the last failure of each server.
func (c *Client) retry(ctx context.Context, call call, try func(server string) error) error {
	var (
		giveUp    = time.Now().Add(c.retryFor)
		first     = int(c.current.Load())
		failures  = make([]error, len(c.servers))
		notBefore = make([]time.Time, len(c.servers))
		lastErr   error
	)
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		timedOut := false
		tlsFailures := 0
		for n := range c.servers {
			i := (first + n) % len(c.servers)
			if time.Now().Before(notBefore[i]) {
				continue
			}
			if lastErr != nil {
				c.onRetry(lastErr)
			}
			lastErr = try(c.servers[i])
			if lastErr == nil {
				c.current.Store(int64(i))
				return nil
			}
			if ctx.Err() != nil {
				return errors.Join(ctx.Err(), errors.Join(failures...))
			}
			failures[i] = lastErr
			if _, ok := errors.AsType[tlsError](lastErr); ok {
				tlsFailures++
			}
			if refused, ok := errors.AsType[*Error](lastErr); ok {
				// Another region may already hold what `after` names, but
				// none can make an absent member acknowledge.
				if !refused.transient() || (refused.timedOut() && !call.query.Has("after")) {
					return refused
				}
				timedOut = timedOut || refused.timedOut()
				notBefore[i] = time.Now().Add(refused.RetryAfter)
			}
		}
		pause := max(backoff/2+rand.N(backoff/2), time.Until(slices.MinFunc(notBefore, time.Time.Compare)))
		if tlsFailures == len(c.servers) || !call.forever && (timedOut || time.Until(giveUp) < pause) {
			return errors.Join(failures...)
		}
		if err := sleep(ctx, pause); err != nil {
			return errors.Join(err, errors.Join(failures...))
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
