package node

import (
	"cmp"
	"context"
	"errors"
	"net"

	"replicator/internal/api"
	"replicator/internal/api/requests"
	"replicator/internal/datadir"
	"replicator/internal/links/admission"
	"replicator/internal/region"
	"replicator/transport"
)

// phase is what a node serves: its region, or else the standby in which it gets one.
type phase struct {
	region  *requests.Handler
	standby *admission.Applicant
}

// applicant returns the standby that the node needs, or nil. A reason says why its
// data cannot be used: it then always needs one, and waits there for `region rejoin`.
func (n *Node) applicant(reason string) (*admission.Applicant, error) {
	seams := n.opts.Seams.WithDefaults()
	return admission.Open(admission.Options{
		Config: n.opts.Config, Reason: reason, FS: seams.FS, Network: seams.GRPC(), Clock: seams.Clock, Random: seams.Random, Log: n.opts.Log,
		Supports: seams.Supports.OrSupported(),
		Limits:   func() transport.Limits { return transport.Limits{BytesPerSecond: n.limits.Load().MaxBytesPerSecond} },
	})
}

// begin opens the data directory for whichever phase it is fit for.
func (n *Node) begin() (p phase, err error) {
	if n.opts.Seams.Cluster != nil {
		return n.beginInCluster()
	}
	p.standby, err = n.applicant("")
	if p.standby != nil || err != nil {
		return p, err
	}
	p.region, err = n.open()
	if errors.Is(err, datadir.ErrStateLost) && len(n.opts.Config.Peers) > 0 {
		p.standby, err = n.applicant(err.Error())
	}
	return p, err
}

func (p phase) close() error {
	switch {
	case p.standby != nil:
		return p.standby.Close()
	case p.region != nil:
		return p.region.Close()
	}
	return nil
}

// servePhase serves a phase. An error that wraps region.ErrReopen asks for the next.
func (n *Node) servePhase(ctx context.Context, p phase) error {
	if p == (phase{}) {
		return n.prepare(ctx)
	} else if p.standby == nil {
		return n.serve(ctx, p.region)
	}
	httpServer, grpcServer := api.NewStandbyServers(p.standby, n.guard, n.metrics, n.opts.Log)
	return n.listenFor(ctx, httpServer, grpcServer, func(ctx context.Context, forPeers net.Listener) error {
		ctx, stop := context.WithCancel(ctx)
		served := make(chan error, 1)
		go func() {
			if forPeers == nil {
				served <- nil
				return
			}
			served <- p.standby.ServePeers(ctx, forPeers)
		}()
		err := cmp.Or(p.standby.Run(ctx), region.ErrReopen)
		if ctx.Err() != nil {
			err = nil
		}
		stop()
		return errors.Join(err, <-served)
	})
}
