package cluster_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"replicator/client"
	"replicator/internal/api/apipb"
	"replicator/internal/base/alarm"
	"replicator/internal/node/localmesh/meshtest"
)

func TestAClientReadsItsOwnWritesThroughAFollower(t *testing.T) {
	t.Parallel()
	r, ctx := three(t), t.Context()
	leader, followers := r.roles()
	c := r.client(followers[0])
	_, address, _ := r.running[followers[0]].Addresses()
	conn := must(grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer conn.Close()
	rpc := apipb.NewReplicatorClient(conn)

	for i := range 20 {
		if i%2 == 0 {
			r.publish(followers[0], i, i+1)
		} else {
			meshtest.Eventually(t, func() error {
				_, err := rpc.Publish(ctx, &apipb.PublishRequest{Stream: "s", Events: [][]byte{events(i, i+1)[0]}})
				return err
			})
		}
		page := must(c.Read(ctx, "s", client.Query{}))
		if len(page.Events) != i+1 {
			t.Fatalf("after %d publishes the follower shows %d", i+1, len(page.Events))
		}
		if err := c.SetConsumer(ctx, "s", client.Query{Consumer: "reader"}, page.Cursor); err != nil || must(c.Consumer(ctx, "s", "reader")) != page.Cursor {
			t.Fatalf("the follower does not show the cursor that it was given: %v", err)
		}
	}
	if receipt := r.publish(leader, 0, 20); receipt.Duplicates != 20 {
		t.Errorf("the same events again: %+v", receipt)
	}
	must(c.ApplyRules(ctx, []byte("retention: 9d"), client.ApplyOptions{}))
	if rules := must(c.Rules(ctx)); rules.Version != 1 {
		t.Errorf("the follower shows %+v", rules)
	}
	_, err := rpc.Publish(ctx, &apipb.PublishRequest{Stream: "window.x", Events: [][]byte{events(0, 1)[0]}})
	if status.Code(err) != codes.InvalidArgument || !strings.Contains(err.Error(), "derived stream") {
		t.Errorf("the leader's refusal came as %v", err)
	}
	_, err = c.Rejoin(ctx)
	wantText(t, fmt.Sprint(err), "rejoins as one node")
	r.hold(20)
}

func TestWithoutAMajorityPublishesAreRefused(t *testing.T) {
	t.Parallel()
	r := three(t)
	leader, followers := r.roles()
	r.publish(leader, 0, 1)
	r.stop(followers...)
	// The first of these is proposed, and its identity reserved, by a leader that cannot commit it.
	for _, req := range []*http.Request{
		must(http.NewRequest(http.MethodPost, r.url(leader)+"/v1/streams/s/events", bytes.NewReader(events(1, 2)[0]))),
		must(http.NewRequest(http.MethodPost, r.url(leader)+"/v1/streams/s/events", bytes.NewReader(events(1, 2)[0]))),
		must(http.NewRequest(http.MethodGet, r.url(leader)+"/readyz", nil)),
	} {
		req.Close = true
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		body := must(io.ReadAll(resp.Body))
		resp.Body.Close()
		if resp.StatusCode != http.StatusServiceUnavailable || resp.Header.Get("Retry-After") == "" {
			t.Errorf("%s: %s %v %s", req.URL.Path, resp.Status, resp.Header, body)
		}
	}
	meshtest.Eventually(t, func() error {
		if s := must(r.client(leader).Status(t.Context())); raised(s, alarm.NoLeader) == 0 || raised(s, alarm.NodeDown) != 2 {
			return fmt.Errorf("the alarms are %s", alarms(s))
		}
		return nil
	})
	if page := must(r.client(leader).Read(t.Context(), "s", client.Query{})); len(page.Events) != 1 {
		t.Errorf("a node without a majority shows %d events, not the one that was acknowledged", len(page.Events))
	}
	// The others go on without that entry, so the old leader must forget it.
	r.stop(leader)
	r.start(followers...)
	r.publish(followers[0], 2, 3)
	r.start(leader)
	if receipt := r.publish(leader, 1, 2); receipt.Accepted != 1 {
		t.Errorf("the event that was never committed: %+v", receipt)
	}
	r.hold(3)
}

const sagaRules = `
sagas:
  checkout:
    start: {stream: orders, type: t}
    steps:
      - {name: pay, stream: payments, command: charge, timeout: 3s, retries: 1}
`

func TestLinksSagasAndTimersMoveWithTheLeader(t *testing.T) {
	t.Parallel()
	eu, us, ctx := newRegion(t, "eu", "a", "b", "c"), newRegion(t, "us", "x"), t.Context()
	eu.pullFrom(us)
	us.pullFrom(eu)
	eu.start("a", "b", "c")
	us.start("x")
	eu.whole()
	leader, followers := eu.roles()
	must(eu.client(followers[0]).ApplyRules(ctx, []byte(sagaRules), client.ApplyOptions{}))
	must(eu.client(followers[0]).Publish(ctx, "orders", events(0, 1)))
	commands := func(want int) {
		meshtest.Eventually(t, func() error {
			if page := must(us.client("x").Read(ctx, "payments", client.Query{})); len(page.Events) != want {
				return fmt.Errorf("%d commands, not %d", len(page.Events), want)
			}
			return nil
		})
	}
	commands(1)

	eu.stop(leader)
	must(eu.client(followers[0]).Publish(ctx, "s", events(1, 2), client.WithAck(client.AckAll)))
	must(us.client("x").Publish(ctx, "s", events(2, 3), client.WithAck(client.AckAll)))
	commands(2) // the timer was set by the old leader
	us.whole()

	_, followers = eu.roles()
	us.stop("x")
	meshtest.Eventually(t, func() error {
		s := must(eu.client(followers[0]).Status(ctx))
		if raised(s, alarm.LinkDown) == 0 || !slices.ContainsFunc(s.Peers, func(p client.Peer) bool { return p.State == "down" }) {
			return fmt.Errorf("the follower says %+v", s)
		}
		return nil
	})
}
