package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"replicator/client"
)

const resendAfter = 100 * time.Millisecond

// publish sends a prepared body, since the Go client would check and copy it during
// the measurement. Every event must be accepted as new, unless the request had to be sent again.
func (r *region) publish(ctx context.Context, stream string, b body) error {
	answer, err := r.fetch(ctx, http.MethodPost, r.eventsURL(stream), b.text)
	again := false
	// A server whose memory for bodies is used up may hang up before it has read one. One that has died ends ctx.
	for {
		if _, broken := errors.AsType[*url.Error](err); !broken || sleep(ctx, resendAfter) != nil {
			break
		}
		again = true
		r.resent.Add(1)
		answer, err = r.fetch(ctx, http.MethodPost, r.eventsURL(stream), b.text)
	}
	if err != nil {
		return err
	}
	var receipt client.Receipt
	if json.Unmarshal(answer, &receipt) != nil || receipt.Accepted+receipt.Duplicates != b.events || receipt.Duplicates > 0 && !again {
		return fmt.Errorf("%s answered %d new events with %s", r.name, b.events, answer)
	}
	return nil
}

func (r *region) eventsURL(stream string) string {
	return r.url + "/v1/streams/" + stream + "/events"
}

// fetch returns the body of a 200, and waits out back pressure as any client must.
func (r *region) fetch(ctx context.Context, method, address string, events []byte) ([]byte, error) {
	for {
		req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(events))
		if err != nil {
			return nil, err
		}
		if events != nil {
			req.Header.Set("Content-Type", "application/cloudevents-batch+json")
		}
		resp, err := r.http.Do(req)
		if err != nil {
			return nil, err
		}
		answer, err := io.ReadAll(resp.Body)
		resp.Body.Close()
		if err != nil || resp.StatusCode == http.StatusOK {
			return answer, err
		}
		seconds, err := strconv.Atoi(resp.Header.Get("Retry-After"))
		if err != nil || sleep(ctx, time.Duration(seconds)*time.Second) != nil {
			return nil, fmt.Errorf("%s answered %s: %s", r.name, resp.Status, answer)
		}
		r.resent.Add(1)
	}
}

// together runs f for 0 to n-1 at once. The first error stops the rest, and is returned.
func together(ctx context.Context, n int, f func(ctx context.Context, i int) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			if err := f(ctx, i); err != nil {
				cancel(err)
			}
		})
	}
	wg.Wait()
	return context.Cause(ctx)
}
