package requests

import (
	"context"
	"strings"

	"replicator/internal/base/problem"
	"replicator/internal/base/units"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/feed"
	"replicator/internal/feed/await"
	"replicator/internal/fold/differing"
	"replicator/internal/journal"
	"replicator/internal/journal/ingest"
	"replicator/internal/mesh/settle"
	"replicator/vclock"
)

// Publish asks for events to be stored, all or none.
type Publish struct {
	Stream string
	Events []event.Event
	Ack    settle.Ack
	After  await.After
	// IfMatch lets a write to one key happen only if the key has one of these
	// quoted tags here, or any for "*". IfAbsent asks that it have none.
	IfMatch  []string
	IfAbsent bool
}

// Publish stores events, and returns when they are as safe as p.Ack asks. It
// keeps no reference to them.
func (h *Handler) Publish(ctx context.Context, p Publish) (wire.Receipt, error) {
	if err := h.checkPublish(p); err != nil {
		return wire.Receipt{}, err
	}
	if err := h.Waiter.AwaitCursor(ctx, p.After, false); err != nil {
		return wire.Receipt{}, err
	}
	if err := h.Fold.Progress().CheckEvents(p.Stream, p.Events); err != nil {
		return wire.Receipt{}, err
	}
	cond, err := h.conditionOf(ctx, p)
	if err != nil {
		return wire.Receipt{}, err
	}
	result, err := h.Writer.Publish(ctx, p.Stream, p.Events, cond)
	if err != nil {
		return wire.Receipt{}, err
	}
	found, err := h.compareDuplicates(ctx, p, result)
	if err != nil {
		return wire.Receipt{}, err
	}
	cursor := journal.Cursor{Order: journal.Live, Stream: journal.StreamTag(p.Stream), Clock: result.Held}
	receipt := wire.Receipt{
		Accepted: result.Accepted, Duplicates: result.Duplicates, Cursor: cursor.String(),
		Differing: found.Count(), FirstDiffering: found.First(), Uncompared: found.Uncompared,
	}
	if p.Ack == settle.AckLocal {
		return receipt, nil
	}
	return receipt, h.awaitAck(ctx, p, result.Stored)
}

// compareDuplicates finds the duplicates that differ from their originals, and reports them.
func (h *Handler) compareDuplicates(ctx context.Context, p Publish, result ingest.Result) (differing.Found, error) {
	found, err := differing.Find(ctx, h.Journal, p.Stream, p.Events, result)
	if err != nil {
		return found, h.StopIfDamaged(err)
	}
	// The events are stored, and the receipt tells the sender. So a report that is refused fails nothing.
	_ = found.Report(ctx, h.Writer, h.Journal, h.Fold.Progress())
	return found, nil
}

// awaitAck waits until enough peers have confirmed the stored events.
func (h *Handler) awaitAck(ctx context.Context, p Publish, stored vclock.Clock) error {
	defer h.Writer.Expedite()()
	var lacking []string
	safe, err := h.Waiter.Until(ctx, p.After.Limit(), false, func() bool {
		peers := h.Waiter.Peers()
		lacking = p.Ack.Lacking(h.Journal.Cuts().ClampAll(stored), h.Journal.Heads(), peers)
		return len(lacking) == 0
	})
	if !safe && err == nil {
		err = problem.New(problem.Timeout, "the events are stored here, in %s, and will be replicated, but after %s they are not confirmed by %s; sending them again is safe",
			h.Self.Region, units.FormatDuration(p.After.Limit()), strings.Join(lacking, " or "))
	}
	return err
}

func (h *Handler) checkPublish(p Publish) error {
	if err := feed.CheckName("stream", p.Stream); err != nil {
		return err
	}
	if event.IsReserved(p.Stream) {
		return problem.New(problem.Invalid, "%s is a derived stream, which cannot be published to; choose a name that does not start with %s",
			p.Stream, strings.Join(event.ReservedPrefixes, " "))
	}
	if p.Ack == settle.AckRemote && len(h.Fold.Progress().Roster.Members) == 1 {
		return problem.New(problem.Invalid, "ack=remote needs another region, and %s has no peers; use ack=local", h.Self.Region)
	}
	return h.Members.CheckMember()
}
