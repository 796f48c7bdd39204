package admission

import (
	"context"
	"fmt"
	"net"

	"google.golang.org/grpc"

	"replicator/internal/base/alarm"
	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/links/linkpb"
	"replicator/internal/links/peernet"
)

func (a *Applicant) report(state, detail string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.state.State != state || a.state.Detail != detail {
		a.opts.Log.Info("standby", "state", state, "detail", detail)
	}
	a.state.State, a.state.Detail = state, detail
}

func (a *Applicant) count(received, total int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.state.ReceivedBytes, a.state.TotalBytes = received, total
}

// Status says what the node waits for, and how far the snapshot is.
func (a *Applicant) Status() wire.Status {
	a.mu.Lock()
	defer a.mu.Unlock()
	detail := fmt.Sprintf("%s is in standby, since %s: %s", a.self.Region, a.state.Reason, a.state.Detail)
	standby := wire.Alarm{Code: string(alarm.Standby), Since: a.since, Detail: detail}
	return wire.Status{Region: a.self.Region, Standby: new(a.state), Alarms: append([]wire.Alarm{standby}, a.opts.Network.Alarms.List()...)}
}

// Unavailable returns the error for any request that a node in standby cannot serve.
func (a *Applicant) Unavailable() error {
	return problem.New(problem.Unavailable, "%s", a.Status().Alarms[0].Detail)
}

// Rejoin lets the node ask that its earlier member be removed.
func (a *Applicant) Rejoin() (wire.Rejoin, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.intent == nil {
		intent := Intent{Was: a.staging.Was, Reason: a.state.Reason}
		if err := intent.Note(a.opts.FS, a.opts.Config.DataDir); err != nil {
			return wire.Rejoin{}, err
		}
		a.intent, a.state.Rejoining = &intent, true
		if a.state.State == wire.StandbyWaiting {
			a.state.Detail = "it is asking its peers"
		}
	}
	return wire.Rejoin{Region: a.self.Region, State: wire.RejoinStarted, Reason: a.state.Reason}, nil
}

// ServePeers answers every call of a peer with an error that says the node is in standby, until ctx ends.
func (a *Applicant) ServePeers(ctx context.Context, listener net.Listener) error {
	// The peers' alarms repeat this text, so it must not change with every round.
	s := standbyServer{err: fmt.Errorf("%s is in standby; its status says what it waits for", a.self.Region)}
	return a.opts.Network.Serve(ctx, listener, s, s)
}

type standbyServer struct {
	linkpb.UnimplementedJoinServer
	err error
}

func (s standbyServer) Watch(*linkpb.Hello) (peernet.Source[*linkpb.Beat], error) {
	return nil, s.err
}

func (s standbyServer) Pull(*linkpb.PullRequest) (peernet.Source[[]byte], error) { return nil, s.err }

func (s standbyServer) Inquire(context.Context, *linkpb.Caller) (*linkpb.Standing, error) {
	return nil, s.err
}

func (s standbyServer) Apply(context.Context, *linkpb.Application) (*linkpb.Offer, error) {
	return nil, s.err
}

func (s standbyServer) Fetch(*linkpb.FetchRequest, grpc.ServerStreamingServer[linkpb.Piece]) error {
	return s.err
}
