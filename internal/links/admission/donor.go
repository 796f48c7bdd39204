package admission

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"google.golang.org/grpc"

	"replicator/internal/base/clock"
	"replicator/internal/base/member"
	"replicator/internal/base/problem"
	"replicator/internal/datadir"
	"replicator/internal/links/linkpb"
	"replicator/internal/links/peernet"
	"replicator/internal/mesh/versions"
	"replicator/transport"
)

const (
	pieceSize = 32 << 10
	// While it hashes the part of a file that the applicant has, the donor sends an empty piece after each aliveEvery bytes.
	aliveEvery = 8 << 20
)

// DonorOptions is what a Donor needs of its region.
type DonorOptions struct {
	Self Self
	// Standing says what the region knows of a member. removedUs is set if that member has removed this region.
	Standing func(m member.Member, removedUs bool) *linkpb.Standing
	// Admit returns the member that an applicant may start as, or what it waits for.
	Admit func(ctx context.Context, was member.Member, rejoins bool) (m member.Member, waiting string, err error)
	// InForce is what a program must support to run on the region's files.
	InForce func() versions.Level
	// Awaits reports whether an admitted member has yet to start.
	Awaits   func(member.Member) bool
	Snapshot func() (*datadir.Snapshot, error)
	Clock    clock.Clock
	Random   func() uint64
}

// Donor is the Join service of a running region.
type Donor struct {
	linkpb.UnimplementedJoinServer
	opts   DonorOptions
	offers offerCache
}

// NewDonor returns a Donor, which takes snapshots only while it is Run.
func NewDonor(opts DonorOptions) *Donor {
	d := &Donor{opts: opts}
	d.offers = offerCache{opts: &d.opts, byMember: map[member.Member]*offer{}, asked: make(chan struct{}, 1)}
	return d
}

// Run takes and drops snapshots until ctx ends.
func (d *Donor) Run(ctx context.Context) error { return d.offers.run(ctx) }

// Close drops every snapshot. Run and all calls must have returned.
func (d *Donor) Close() error { return d.offers.drop(func(member.Member, *offer) bool { return true }) }

// Inquire implements linkpb.JoinServer.
func (d *Donor) Inquire(_ context.Context, c *linkpb.Caller) (*linkpb.Standing, error) {
	if err := d.opts.Self.check(c); err != nil {
		return nil, err
	}
	s := d.opts.Standing(memberOf(c), c.GetRemovedYou())
	s.Founders, s.WallUnixSeconds = d.opts.Self.Founders, d.opts.Clock.Wall().Unix()
	return s, nil
}

// Apply implements linkpb.JoinServer.
func (d *Donor) Apply(ctx context.Context, a *linkpb.Application) (*linkpb.Offer, error) {
	if err := d.opts.Self.check(a.GetCaller()); err != nil {
		return nil, err
	}
	supports := versions.Level{Format: a.GetCaller().GetFormat(), Semantics: a.GetCaller().GetSemantics()}
	if needed := d.opts.InForce(); !supports.Covers(needed) {
		return nil, transport.Refuse("%s supports up to %s, and %s runs on %s; upgrade %[1]s", a.GetCaller().GetRegion(), supports, d.opts.Self.Region, needed)
	}
	m, waiting, err := d.opts.Admit(ctx, memberOf(a.GetCaller()), a.GetRejoins())
	if problem.KindOf(err) == problem.Conflict {
		return nil, transport.Refuse("%v", err)
	} else if err != nil || waiting != "" {
		return &linkpb.Offer{Waiting: waiting}, err
	}
	o, waiting, err := d.offers.offerTo(ctx, m)
	if o == nil {
		return &linkpb.Offer{Waiting: waiting}, err
	}
	manifest, err := json.Marshal(o.snapshot.Manifest)
	return &linkpb.Offer{Epoch: uint32(m.Epoch), Snapshot: o.id, Manifest: manifest}, err
}

// Fetch implements linkpb.JoinServer.
func (d *Donor) Fetch(req *linkpb.FetchRequest, stream grpc.ServerStreamingServer[linkpb.Piece]) error {
	o, release := d.offers.borrow(req.GetSnapshot())
	if o == nil {
		return fmt.Errorf("%s no longer has that snapshot", d.opts.Self.Region)
	}
	defer release()
	if err := peernet.CheckCaller(stream.Context(), o.to.Region); err != nil {
		return err
	}
	send := func(piece *linkpb.Piece) error {
		if !d.opts.Awaits(o.to) {
			return fmt.Errorf("%s no longer waits for %s to start", d.opts.Self.Region, o.to.Region)
		}
		return stream.Send(piece)
	}
	err := sendFile(o.snapshot, req.GetName(), req.GetHave(), req.GetHaveSum(), send)
	if errors.Is(err, errOtherPrefix) {
		return sendFile(o.snapshot, req.GetName(), 0, nil, send)
	}
	return err
}

var errOtherPrefix = errors.New("the caller has other bytes")

// sendFile sends a file from offset on, if the bytes before that have the SHA-256 haveSum.
// The last piece has the sum of the whole file.
func sendFile(s *datadir.Snapshot, name string, offset int64, haveSum []byte, send func(*linkpb.Piece) error) error {
	file, err := s.Open(name, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	sum := sha256.New()
	for left := offset; left > 0; left -= aliveEvery {
		if _, err := io.CopyN(sum, file, min(left, aliveEvery)); errors.Is(err, io.EOF) {
			return errOtherPrefix
		} else if err := cmp.Or(err, send(&linkpb.Piece{})); err != nil {
			return err
		}
	}
	if offset != 0 && !bytes.Equal(sum.Sum(nil), haveSum) {
		return errOtherPrefix
	}
	for {
		data := make([]byte, pieceSize) // gRPC may still read the last one
		n, err := io.ReadFull(file, data)
		piece := &linkpb.Piece{Offset: offset, Data: data[:n]}
		sum.Write(piece.Data)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			piece.Sum = sum.Sum(nil)
			return send(piece)
		}
		if err != nil {
			return err
		}
		if err := send(piece); err != nil {
			return err
		}
		offset += int64(n)
	}
}
