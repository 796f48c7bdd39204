package admission

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"time"

	"google.golang.org/grpc"

	"replicator/internal/base/clock"
	"replicator/internal/base/member"
	"replicator/internal/base/units"
	"replicator/internal/base/wire"
	"replicator/internal/datadir"
	"replicator/internal/links/linkpb"
	"replicator/transport"
)

// errWindowChanged asks for a new connection: gRPC fixes the window when it connects.
var errWindowChanged = errors.New("the link's limits have changed")

// transfer is the fetching of one snapshot over one connection.
type transfer struct {
	*Applicant
	client   linkpb.JoinClient
	snapshot uint64
	window   int32
	throttle *transport.Throttle
	// done counts the bytes of the files that are whole.
	done, total int64
}

// take fetches what an offer names, and switches to it.
func (a *Applicant) take(ctx context.Context, c linkpb.JoinClient, donor Answer, offer *linkpb.Offer) error {
	var manifest datadir.Manifest
	if err := json.Unmarshal(offer.GetManifest(), &manifest); err != nil {
		return fmt.Errorf("read the list of the snapshot's files: %w", err)
	}
	t := transfer{Applicant: a, client: c, snapshot: offer.GetSnapshot(), window: a.opts.Limits().Window(), throttle: transport.NewThrottle(a.opts.Clock.Elapsed())}
	if err := a.note.begin(a.staging, donor.Address, manifest); err != nil {
		return err
	}
	if err := t.checkRoom(manifest); err != nil {
		return err
	}
	a.report(wire.StandbyFetching, "it is fetching a snapshot from "+donor.Peer)
	for _, f := range manifest.Files {
		if err := t.fetch(ctx, f); err != nil {
			return err
		}
		t.done += f.Size
	}
	a.report(wire.StandbyInstalling, "it is checking the snapshot from "+donor.Peer)
	self := member.Member{Region: a.self.Region, Epoch: uint16(offer.GetEpoch())}.Origin(a.opts.Random())
	if err := a.staging.Install(manifest, self); err != nil {
		a.note.Donor = "" // so that another gets its turn
		return err
	}
	a.note.end(a.staging)
	return nil
}

func (t *transfer) checkRoom(m datadir.Manifest) error {
	var have int64
	for _, f := range m.Files {
		size, err := t.staging.Received(f.Name)
		if err != nil {
			return err
		}
		have, t.total = have+size, t.total+f.Size
	}
	free, _, err := t.opts.FS.Space(t.opts.Config.DataDir)
	if room := have + free; err == nil && room < t.total {
		return fmt.Errorf("its snapshot has %s, and the disk here has room for %s; make more", units.FormatSize(t.total), units.FormatSize(room))
	}
	if limit := t.opts.Config.MaxDisk; limit > 0 && limit < t.total {
		return fmt.Errorf("its snapshot has %s, and max_disk here is %s; raise that, and restart", units.FormatSize(t.total), units.FormatSize(limit))
	}
	return err
}

// fetch goes on from what is there of a file, if the donor finds that right.
func (t *transfer) fetch(ctx context.Context, f datadir.File) error {
	sum := sha256.New()
	have, err := t.staging.CopyReceived(f.Name, sum)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	in := &incoming{transfer: t, ctx: ctx, cancel: cancel, file: f, sum: sum}
	in.stream, err = t.client.Fetch(ctx, &linkpb.FetchRequest{Snapshot: t.snapshot, Name: f.Name, Have: have, HaveSum: sum.Sum(nil)})
	if err != nil {
		return err
	}
	if err := in.receive(); err != nil {
		return err
	}
	in.offset = in.piece.GetOffset()
	if in.offset == 0 {
		sum.Reset()
	} else if in.offset != have {
		return fmt.Errorf("it sent %s from offset %d, and not from %d", f.Name, in.offset, have)
	}
	if err := t.staging.Receive(f.Name, in.offset, in); err != nil {
		return err
	}
	if !bytes.Equal(sum.Sum(nil), in.piece.GetSum()) {
		// The next attempt finds that what is here differs, and starts the file anew.
		return fmt.Errorf("%s was damaged on its way", f.Name)
	}
	return nil
}

// incoming reads the pieces of one file, within the limit.
type incoming struct {
	*transfer
	ctx    context.Context
	cancel context.CancelCauseFunc
	stream grpc.ServerStreamingClient[linkpb.Piece]
	file   datadir.File
	sum    hash.Hash
	// piece holds what has yet to be read, from offset on.
	piece  *linkpb.Piece
	offset int64
}

func (in *incoming) Read(p []byte) (int, error) {
	if len(in.piece.GetData()) == 0 {
		if len(in.piece.GetSum()) > 0 {
			return 0, io.EOF
		}
		if err := in.receive(); err != nil {
			return 0, err
		}
	}
	n := copy(p, in.piece.GetData())
	in.piece.Data, in.offset = in.piece.GetData()[n:], in.offset+int64(n)
	if in.offset > in.file.Size {
		return 0, fmt.Errorf("it sent more of %s than the %d bytes that it announced", in.file.Name, in.file.Size)
	}
	in.sum.Write(p[:n])
	in.count(in.done+in.offset, in.total)
	return n, nil
}

// receive waits for a piece with something in it, and then for its tokens.
func (in *incoming) receive() (err error) {
	for in.piece = nil; len(in.piece.GetData())+len(in.piece.GetSum()) == 0; {
		watchdog := time.AfterFunc(silentAfter, func() { in.cancel(fmt.Errorf("nothing has come from it for %s", silentAfter)) })
		in.piece, err = in.stream.Recv()
		watchdog.Stop()
		if in.ctx.Err() != nil {
			return context.Cause(in.ctx)
		} else if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
	}
	in.arrived += len(in.piece.GetData())
	for debt := (transport.Debt{Bytes: len(in.piece.GetData())}); ; {
		limits := in.opts.Limits()
		if limits.Window() != in.window {
			return errWindowChanged
		}
		wait := in.throttle.Pay(&debt, limits, in.opts.Clock.Elapsed())
		if wait == 0 {
			return nil
		}
		if err := clock.Sleep(in.ctx, in.opts.Clock, wait); err != nil {
			return err
		}
	}
}
