package api

import (
	"context"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"replicator/internal/api/apipb"
	"replicator/internal/base/units"
	"replicator/internal/base/wire"
	"replicator/internal/feed/await"
	"replicator/internal/feed/groups"
)

// groupService has the gRPC methods of groups. They run on the leader, for one call, and return plain errors: see onLeader.
type groupService struct {
	apipb.UnimplementedGroupsServer
	*server
	// answer accounts for the memory of the call's answer.
	answer *reservation
}

// groupRequest is what the requests of groupService have in common.
type groupRequest interface {
	GetStream() string
	GetName() string
	GetRegion() string
}

func groupNamed(ctx context.Context, in groupRequest) groups.ID {
	return groupOf(ctx, in.GetStream(), in.GetName())
}

func (s groupService) SetGroup(ctx context.Context, in *apipb.SetGroupRequest) (*apipb.Group, error) {
	settings := wire.GroupSettings{Scope: in.Scope, Order: in.Order, From: in.From, MaxDeliveries: int(in.MaxDeliveries), DeadLetter: in.DeadLetter}
	if in.Types != nil {
		settings.Types = append([]string{}, in.Types.Types...)
	}
	if in.Lease != nil {
		settings.Lease = in.Lease.AsDuration().String()
	}
	return groupMessage(s.setGroup(ctx, in.Stream, in.Name, settings, await.After{}))
}

func (s groupService) GetGroup(ctx context.Context, in *apipb.GroupRequest) (*apipb.Group, error) {
	return groupMessage(s.region.Groups.Get(groupNamed(ctx, in)))
}

func groupMessage(g wire.Group, err error) (*apipb.Group, error) {
	if err != nil {
		return nil, err
	}
	lease, err := units.ParseDuration(g.Lease)
	return &apipb.Group{
		Stream: g.Stream, Name: g.Name, Region: g.Region, Types: g.Types, Scope: g.Scope, Order: g.Order,
		Lease: durationpb.New(lease), MaxDeliveries: uint32(g.MaxDeliveries), DeadLetter: g.DeadLetter,
		Unacknowledged: uint32(g.Unacknowledged), Leased: uint32(g.Leased), Gaps: g.Gaps,
	}, err
}

func (s groupService) DeleteGroup(ctx context.Context, in *apipb.GroupRequest) (*apipb.DeleteGroupResponse, error) {
	return &apipb.DeleteGroupResponse{}, s.region.Groups.Delete(groupNamed(ctx, in))
}

func (s groupService) Receive(ctx context.Context, in *apipb.ReceiveRequest) (*apipb.ReceiveResponse, error) {
	wait, err := durationOf("wait", in.Wait)
	if err != nil {
		return nil, err
	}
	got, err := s.lease(ctx, groupNamed(ctx, in), int(in.Limit), wait, s.answer)
	out := &apipb.ReceiveResponse{Deliveries: make([]*apipb.Delivery, len(got))}
	for i, d := range got {
		out.Deliveries[i] = &apipb.Delivery{Receipt: d.Receipt, Attempt: uint32(d.Attempt), Alone: d.Alone, Event: d.Event}
	}
	return out, err
}

func (s groupService) Ack(ctx context.Context, in *apipb.ReceiptsRequest) (*apipb.ReceiptsResponse, error) {
	return expiredMessage(s.region.Groups.Ack(groupNamed(ctx, in), in.Receipts))
}

func (s groupService) Nack(ctx context.Context, in *apipb.NackRequest) (*apipb.ReceiptsResponse, error) {
	return expiredMessage(s.region.Groups.Nack(groupNamed(ctx, in), in.Receipts, in.Delay.AsDuration(), in.Reason))
}

func (s groupService) Extend(ctx context.Context, in *apipb.ReceiptsRequest) (*apipb.ReceiptsResponse, error) {
	return expiredMessage(s.region.Groups.Extend(groupNamed(ctx, in), in.Receipts))
}

func expiredMessage(expired []string, err error) (*apipb.ReceiptsResponse, error) {
	return &apipb.ReceiptsResponse{Expired: expired}, err
}

func (s groupService) ListDeadLetters(ctx context.Context, in *apipb.ListDeadLettersRequest) (*apipb.ListDeadLettersResponse, error) {
	page, err := s.deadLetters(ctx, groupNamed(ctx, in), in.Page, int(in.Limit), s.answer)
	out := &apipb.ListDeadLettersResponse{Next: page.Next}
	for _, l := range page.DeadLetters {
		out.DeadLetters = append(out.DeadLetters, &apipb.DeadLetter{
			Id: l.ID, Time: timestamppb.New(l.Time), Deliveries: uint32(l.Deliveries), Reason: l.Reason, Event: l.Event,
		})
	}
	return out, err
}

func (s groupService) Resend(ctx context.Context, in *apipb.ResendRequest) (*apipb.ResendResponse, error) {
	r := wire.Resend{IDs: in.Ids, All: in.All}
	if in.Until != nil {
		r.Until = in.Until.AsTime()
	}
	got, err := s.region.Groups.Resend(groupNamed(ctx, in), r)
	out := &apipb.ResendResponse{Sent: uint32(got.Sent), Unknown: got.Unknown, More: got.More}
	if !got.Until.IsZero() {
		out.Until = timestamppb.New(got.Until)
	}
	return out, err
}
