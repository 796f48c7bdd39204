package cluster_test

import (
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"replicator/client"
	"replicator/internal/api/apipb"
	"replicator/internal/event"
	"replicator/internal/node/localmesh/meshtest"
)

func TestWhatAGroupHasAcknowledgedSurvivesItsLeader(t *testing.T) {
	t.Parallel()
	r, ctx := three(t), t.Context()
	leader, followers := r.roles()
	c, g := r.client(followers[0]), client.GroupRef{Stream: "s", Name: "crew"}
	must(c.SetGroup(ctx, g, client.GroupSettings{Lease: "1h"}))
	r.publish(leader, 0, 6)
	before := must(c.Receive(ctx, g, 5, 0))
	must(c.Ack(ctx, g, before[1].Receipt, before[3].Receipt))
	must(c.Nack(ctx, g, 0, "", before[2].Receipt))

	r.stop(leader)
	r.roles()
	after := must(c.Receive(ctx, g, 0, meshtest.Patience/2))
	var attempts []int
	for i, d := range after {
		attempts = append(attempts, d.Attempt)
		if i < 3 && !slices.Equal(d.Event, before[2*i].Event) {
			t.Errorf("got %s, want %s", d.Event, before[2*i].Event)
		}
	}
	if !slices.Equal(attempts, []int{1, 2, 1, 1}) {
		t.Errorf("the new leader delivers the attempts %v", attempts)
	}
	if expired := must(c.Ack(ctx, g, before[0].Receipt)); len(expired) != 1 || must(c.Group(ctx, g)).Leased != 4 {
		t.Errorf("the old leader's receipt counted: %q", expired)
	}
}

func TestEveryNodeServesGroupsOverGRPC(t *testing.T) {
	t.Parallel()
	r, ctx := three(t), t.Context()
	leader, followers := r.roles()
	r.publish(leader, 0, 2)
	for _, name := range []string{leader, followers[0]} {
		_, address, _ := r.running[name].Addresses()
		conn := must(grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials())))
		defer conn.Close()
		rpc, ref := apipb.NewGroupsClient(conn), &apipb.GroupRequest{Stream: "s", Name: name}
		receive := &apipb.ReceiveRequest{Stream: "s", Name: name, Region: r.name, Wait: durationpb.New(time.Minute)}

		must(rpc.SetGroup(ctx, &apipb.SetGroupRequest{Stream: "s", Name: name, Lease: durationpb.New(90 * time.Minute), MaxDeliveries: 1}))
		got := must(rpc.Receive(ctx, receive)).Deliveries
		if g := must(rpc.GetGroup(ctx, ref)); len(got) != 2 || g.Leased != 2 || g.Lease.AsDuration() != 90*time.Minute {
			t.Fatalf("%s: got %v of %v", name, got, g)
		}
		first := &apipb.ReceiptsRequest{Stream: "s", Name: name, Receipts: []string{got[0].Receipt, "made up"}}
		expired := slices.Concat(must(rpc.Extend(ctx, first)).Expired, must(rpc.Ack(ctx, first)).Expired,
			must(rpc.Nack(ctx, &apipb.NackRequest{Stream: "s", Name: name, Receipts: []string{got[1].Receipt}, Reason: "why"})).Expired)
		letters := must(rpc.ListDeadLetters(ctx, &apipb.ListDeadLettersRequest{Stream: "s", Name: name})).DeadLetters
		if !slices.Equal(expired, []string{"made up", "made up"}) || len(letters) != 1 || letters[0].Reason != "why" {
			t.Fatalf("%s: %q expired, and the letters are %v", name, expired, letters)
		}
		must(rpc.Resend(ctx, &apipb.ResendRequest{Stream: "s", Name: name, Ids: []string{letters[0].Id}}))
		if again := must(rpc.Receive(ctx, receive)).Deliveries; len(again) != 1 || !slices.Equal(event.View(again[0].Event).ID(), event.View(got[1].Event).ID()) {
			t.Errorf("%s: the letter came back as %v", name, again)
		}

		must(rpc.DeleteGroup(ctx, ref))
		_, gone := rpc.Receive(ctx, receive)
		_, elsewhere := rpc.GetGroup(ctx, &apipb.GroupRequest{Stream: "s", Name: name, Region: "elsewhere"})
		_, bad := rpc.SetGroup(ctx, &apipb.SetGroupRequest{Stream: "s", Name: name, Lease: durationpb.New(-time.Second)})
		if status.Code(gone) != codes.NotFound || status.Code(elsewhere) != codes.FailedPrecondition || status.Code(bad) != codes.InvalidArgument {
			t.Errorf("%s refuses with %v, %v and %v", name, gone, elsewhere, bad)
		}
	}
}
