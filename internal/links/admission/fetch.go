package admission

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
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
		if err := a.staging.ReceiveFile(f, func(in *datadir.Incoming) error { return t.fetch(ctx, in) }); err != nil {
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

// fetch resumes a file from what is there, if the donor has the same bytes, and otherwise starts it over.
func (t *transfer) fetch(ctx context.Context, in *datadir.Incoming) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stream, err := t.client.Fetch(ctx, &linkpb.FetchRequest{Snapshot: t.snapshot, Name: in.Name, Have: in.Have, HaveSum: in.Sum()})
	if err != nil {
		return err
	}
	var piece *linkpb.Piece
	for first := true; len(piece.GetSum()) == 0; first = false {
		piece, err = nextPiece(ctx, cancel, stream)
		if err == nil {
			err = t.pay(ctx, len(piece.GetData()))
		}
		if err == nil && first {
			err = in.StartAt(piece.GetOffset())
		}
		if err == nil && len(piece.GetData()) > 0 {
			_, err = in.Write(piece.GetData())
			t.count(t.done+in.Have, t.total)
		}
		if err != nil {
			return err
		}
	}
	if !bytes.Equal(in.Sum(), piece.GetSum()) {
		// The next attempt finds that what is here differs, and starts the file over.
		return fmt.Errorf("%s was damaged on its way", in.Name)
	}
	return nil
}

// nextPiece skips the empty pieces that only show that the donor is alive. It cancels a stream that falls silent.
func nextPiece(ctx context.Context, cancel context.CancelCauseFunc, stream grpc.ServerStreamingClient[linkpb.Piece]) (*linkpb.Piece, error) {
	for {
		watchdog := time.AfterFunc(silentAfter, func() { cancel(fmt.Errorf("nothing has come from it for %s", silentAfter)) })
		piece, err := stream.Recv()
		watchdog.Stop()
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case errors.Is(err, io.EOF):
			return nil, io.ErrUnexpectedEOF
		case err != nil || len(piece.GetData())+len(piece.GetSum()) > 0:
			return piece, err
		}
	}
}

// pay counts bytes that have arrived, and waits until the link's limit allows them.
func (t *transfer) pay(ctx context.Context, size int) error {
	t.arrived += size
	for debt := (transport.Debt{Bytes: size}); ; {
		limits := t.opts.Limits()
		if limits.Window() != t.window {
			return errWindowChanged
		}
		wait := t.throttle.Pay(&debt, limits, t.opts.Clock.Elapsed())
		if wait == 0 {
			return nil
		}
		if err := clock.Sleep(ctx, t.opts.Clock, wait); err != nil {
			return err
		}
	}
}
