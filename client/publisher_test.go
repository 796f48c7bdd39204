package client_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"replicator/client"
)

func TestPublisherKeepsOrderThroughFailures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stored []string
		requests := 0
		flaky := func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(time.Millisecond)
			requests++
			if requests%3 == 0 {
				refuse(w, 503, "not now")
				return
			}
			if n := len(stored); n > 0 && r.URL.Query().Get("after") != stored[n-1] {
				t.Errorf("request %d is not ordered after the last receipt: %s", requests, r.URL)
			}
			stored = append(stored, accept(w, r)...)
		}
		p := mock{"a": flaky, "b": flaky}.client(t).NewPublisher("s", client.PublisherOptions{})
		const n = 5000
		for i := range n {
			if err := p.Add(t.Context(), event(i)); err != nil {
				t.Fatal(err)
			}
		}
		if total, err := p.Close(t.Context()); err != nil || total.Accepted != n || len(stored) != n || requests > 10 {
			t.Fatalf("%+v, %v; %d stored in %d requests", total, err, len(stored), requests)
		}
		for i, id := range stored {
			if id != fmt.Sprint(i) {
				t.Fatalf("event %s came at place %d", id, i)
			}
		}
		if err := p.Add(t.Context(), event(n)); !errors.Is(err, client.ErrPublisherClosed) {
			t.Errorf("after Close: %v", err)
		}
	})
}

func TestPublisherIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		p := mock{"a": silent}.client(t).NewPublisher("s", client.PublisherOptions{})
		added := 0
		for added < 10_000 && p.Add(ctx, event(added)) == nil {
			added++
		}
		if added > 2000 {
			t.Errorf("it took %d events with no answer", added)
		}
		if total, err := p.Close(ctx); !errors.Is(err, context.DeadlineExceeded) || total.Accepted != 0 {
			t.Errorf("Close: %+v, %v", total, err)
		}
	})
}

func TestNothingOvertakesARefusedEvent(t *testing.T) {
	requests := 0
	p := mock{"a": func(w http.ResponseWriter, r *http.Request) {
		requests++
		if requests == 2 {
			refuse(w, 400, "bad event")
			return
		}
		accept(w, r)
	}}.client(t).NewPublisher("s", client.PublisherOptions{})
	for i := range 3 {
		addErr := p.Add(t.Context(), event(i))
		if _, err := p.Flush(t.Context()); (err == nil) != (i == 0) || (addErr == nil) != (i < 2) {
			t.Errorf("event %d: Add %v, Flush %v", i, addErr, err)
		}
	}
	total, err := p.Close(t.Context())
	if refused, ok := errors.AsType[*client.Error](err); !ok || refused.Status != 400 || total.Accepted != 1 || requests != 2 {
		t.Errorf("%+v, %v after %d requests", total, err, requests)
	}
}
