package client_test

import (
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

func TestWindowsComeInPages(t *testing.T) {
	c, err := client.New([]string{meshtest.Start(t, "a").URL("a")})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	ctx, start := t.Context(), time.Date(2024, 5, 1, 0, 0, 0, 5e8, time.FixedZone("", 3600))
	if _, err := c.ApplyRules(ctx, []byte("windows: {w: {stream: s, session: 1m, aggregates: {n: count}}}"), client.ApplyOptions{}); err != nil {
		t.Fatal(err)
	}
	keys := []string{"", `["a"]`, "a", "a&b=+ é", "b"}
	p := c.NewPublisher("s", client.PublisherOptions{})
	for _, key := range keys {
		if err := p.Add(ctx, client.Event{Source: "/test", Type: "t", Subject: key, Time: start}); err != nil {
			t.Fatal(err)
		}
	}
	receipt, err := p.Close(ctx)
	if err != nil {
		t.Fatal(err)
	}

	var got []string
	all := c.AllWindows(ctx, "w", client.WindowsQuery{Limit: 2, From: start, To: start.Add(1), After: receipt.Cursor, Timeout: time.Minute})
	for _, err := range all {
		if err != nil {
			t.Fatal(err)
		}
		break // which must leave the next loop to start from the beginning
	}
	for result, err := range all {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, result.Key...)
		if e, err := c.Explain(ctx, "w", client.ExplainQuery{Key: result.Key, Start: result.Start}); err != nil || !e.Matches || len(e.Events) != 1 {
			t.Errorf("%q is explained as %+v, %v", result.Key, e, err)
		}
	}
	if !slices.Equal(got, keys) {
		t.Errorf("got the keys %q, want %q", got, keys)
	}

	var failures []error
	for _, err := range c.AllWindows(ctx, "absent", client.WindowsQuery{}) {
		failures = append(failures, err)
	}
	if refused, ok := errors.AsType[*client.Error](errors.Join(failures...)); !ok || refused.Status != http.StatusNotFound || len(failures) != 1 {
		t.Errorf("an unknown rule gave %v", failures)
	}
}
