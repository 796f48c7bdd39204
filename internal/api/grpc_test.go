package api_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"replicator/internal/api/apipb"
	"replicator/internal/event"
	"replicator/internal/node/localmesh/meshtest"
)

func dial(t *testing.T, address string) apipb.ReplicatorClient {
	t.Helper()
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return apipb.NewReplicatorClient(conn)
}

func request(events ...string) *apipb.PublishRequest {
	req := &apipb.PublishRequest{Stream: "s"}
	for _, e := range events {
		req.Events = append(req.Events, []byte(e))
	}
	return req
}

func idsOf(page *apipb.ReadResponse) (ids string) {
	for _, raw := range page.GetEvents() {
		ids += string(event.View(raw).ID())
	}
	return ids
}

func TestGRPCPublishAndFeed(t *testing.T) {
	m := meshtest.Start(t, "a", "b")
	a, b := dial(t, m.GRPC("a")), dial(t, m.GRPC("b"))
	stream, err := b.Follow(t.Context(), &apipb.ReadRequest{Stream: "s"})
	if err != nil {
		t.Fatal(err)
	}
	if first, err := stream.Recv(); err != nil || len(first.Events) != 0 || first.Cursor == "" {
		t.Fatalf("the first page is %v, %v", first, err)
	}

	// Together these are more than a client takes in one message.
	var events []string
	for i := range 6 {
		events = append(events, cloudEvent(fmt.Sprint(i), `"data":"`+strings.Repeat("x", 900<<10)+`"`))
	}
	req := request(append(events, events[0])...)
	req.Ack = apipb.Ack_ACK_REMOTE
	receipt, err := a.Publish(t.Context(), req)
	if err != nil || receipt.Accepted != 6 || receipt.Duplicates != 1 {
		t.Fatalf("got %v, %v", receipt, err)
	}

	const want = "012345"
	var followed, paged string
	for len(followed) < len(want) {
		page, err := stream.Recv()
		if err != nil {
			t.Fatal(err)
		}
		followed += idsOf(page)
	}
	for next := (&apipb.ReadRequest{Stream: "s", Settled: true, After: receipt.Cursor}); ; {
		page, err := b.Read(t.Context(), next)
		if err != nil {
			t.Fatal(err)
		}
		if len(page.Events) == 0 {
			break
		}
		paged, next.Cursor = paged+idsOf(page), page.Cursor
	}
	if followed != want || paged != want {
		t.Errorf("followed %s, read %s", followed, paged)
	}
}

func TestGRPCRefusesWithTheRightCode(t *testing.T) {
	m := meshtest.Start(t, "a")
	client := dial(t, m.GRPC("a"))
	want := func(err error, code codes.Code, detail string) {
		t.Helper()
		if status.Code(err) != code || !strings.Contains(err.Error(), detail) {
			t.Errorf("got %v, want %s with %q", err, code, detail)
		}
	}
	for detail, req := range map[string]*apipb.PublishRequest{
		"index 1":     request(cloudEvent("1"), "{}"),
		"ack 7":       {Stream: "s", Ack: 7},
		"stream name": {Stream: "S", Events: request(cloudEvent("1")).Events},
		"timeout":     {Stream: "s", Timeout: durationpb.New(-time.Second)},
	} {
		_, err := client.Publish(t.Context(), req)
		want(err, codes.InvalidArgument, detail)
	}
	_, err := client.Publish(t.Context(), request(strings.Repeat(" ", 32<<20)))
	want(err, codes.ResourceExhausted, "larger than")
	_, err = client.Publish(t.Context(), &apipb.PublishRequest{Stream: "s", Events: make([][]byte, 1<<20)})
	want(err, codes.Internal, "split it")
	for detail, req := range map[string]*apipb.ReadRequest{
		"cursor":  {Stream: "s", Cursor: "made-up"},
		"limit":   {Stream: "s", Limit: 10001},
		"shard 2": {Stream: "s", Shard: 2, Shards: 2},
		"wait":    {Stream: "s", Wait: durationpb.New(time.Hour)},
	} {
		_, err := client.Read(t.Context(), req)
		want(err, codes.InvalidArgument, detail)
	}
	// Each call must give back its slot, even one that reaches no method's end.
	for range 300 {
		_, err := client.Read(t.Context(), &apipb.ReadRequest{Stream: "S"})
		want(err, codes.InvalidArgument, "stream name")
	}
	wantIDs(t, feedOf(m.URL("a"), "s"), "")
}
