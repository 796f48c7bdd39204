package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"replicator/client"
	"replicator/internal/node/localmesh/meshtest"
)

func TestAFailoverBetweenRealRegionsLosesAndRepeatsNothing(t *testing.T) {
	mesh := meshtest.Start(t, "a", "b", "c")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	c, err := client.New([]string{mesh.URL("a"), mesh.URL("b")})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	p := c.NewPublisher("s", client.PublisherOptions{Ack: client.AckRemote})
	defer p.Close(ctx)
	publish := func(from, to int) client.Receipt {
		for i := from; i < to; i++ {
			if err := p.Add(ctx, event(i)); err != nil {
				t.Fatal(err)
			}
		}
		total, err := p.Flush(ctx)
		if err != nil {
			t.Fatal(err)
		}
		return total
	}
	publish(0, 100)

	next, cursor := 0, ""
	for page, err := range c.Follow(ctx, "s", client.Query{Limit: 30}) {
		if err != nil {
			t.Fatal(err)
		}
		if next == 0 {
			if err := mesh.Stop("a"); err != nil {
				t.Fatal(err)
			}
			if total := publish(90, 200); total.Accepted != 200 || total.Duplicates != 10 {
				t.Fatalf("after the failover: %+v", total)
			}
		}
		for _, text := range page.Events {
			var got struct{ ID, OriginRegion string }
			if json.Unmarshal(text, &got) != nil || got.ID != fmt.Sprint(next) || (got.OriginRegion == "a") != (next < 100) {
				t.Fatalf("at place %d came %s", next, text)
			}
			next++
		}
		cursor = page.Cursor
		if next == 200 {
			break
		}
	}

	if err := c.SetConsumer(ctx, "s", client.Query{Consumer: "me"}, cursor); err != nil {
		t.Fatal(err)
	}
	if got, err := c.Consumer(ctx, "s", "me"); err != nil || got != cursor {
		t.Errorf("the consumer is at %q, %v; want %q", got, err, cursor)
	}
	publish(200, 201)
	if page, err := c.Read(ctx, "s", client.Query{Consumer: "me"}); err != nil || len(page.Events) != 1 {
		t.Errorf("the consumer got %s, %v; want the one new event", page.Events, err)
	}
	if err := c.DeleteConsumer(ctx, "s", "me"); err != nil {
		t.Fatal(err)
	}
	_, err = c.Consumer(ctx, "s", "me")
	if refused, ok := errors.AsType[*client.Error](err); !ok || refused.Status != http.StatusNotFound {
		t.Errorf("a deleted consumer: %v", err)
	}
}
