package ingest

import (
	"context"

	"github.com/google/uuid"

	"replicator/internal/event"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// Result says what became of a publish.
type Result struct {
	Accepted, Duplicates int
	// Stored names the last of the new events, and the originals of the duplicates.
	Stored vclock.Clock
	// Held is all that the region held then. It covers Stored.
	Held vclock.Clock
	// copies has every stored event that makes one of the publish a duplicate.
	copies []Original
}

// Condition makes a publish depend on the state of one key. It is not checked
// for a publish that holds only duplicates, so a retry is safe.
type Condition struct {
	Key string
	// Check returns a refusal. While it runs, the journal holds exactly what the
	// clock of the write will cover, apart from writes to other keys.
	Check func() error
}

// request is a publish, a control record, or the drafts of stranded events.
type request struct {
	stream string
	events []event.Event
	ids    []uuid.UUID
	// aliases has the second identities of the events that aliased lists, in ascending order.
	aliases []uuid.UUID
	aliased []int
	record  []byte
	drafts  []batch.Draft
	size    int
	cond    *Condition
	// vital is set for a record that may use the last of the disk.
	vital bool
	// metered is set for a record that must fit the disk share, like a publish.
	metered bool
	// mends is set for a record that an operator frees a full disk with.
	mends bool
	// postponed is set by a commit that leaves the request to the next.
	postponed bool

	done   chan struct{}
	result Result
	err    error
}

// Pending waits for a request that has been queued.
type Pending func(context.Context) (Result, error)

// Publish stores those of events that are not duplicates, all or none. It keeps
// no reference to them. The condition may be nil.
func (w *Writer) Publish(ctx context.Context, stream string, events []event.Event, cond *Condition) (Result, error) {
	return w.submit(newPublish(stream, events, cond))(ctx)
}

// Begin is Publish for a caller with several, which can then share a commit.
func (w *Writer) Begin(stream string, events []event.Event) Pending {
	return w.submit(newPublish(stream, events, nil))
}

func newPublish(stream string, events []event.Event, cond *Condition) *request {
	r := &request{stream: stream, events: events, cond: cond, ids: make([]uuid.UUID, len(events))}
	for i := range events {
		r.ids[i] = events[i].Identity()
		r.size += len(events[i].Raw)
		if alias, has := events[i].Alias(); has {
			r.aliases, r.aliased = append(r.aliases, alias), append(r.aliased, i)
		}
	}
	return r
}

func (w *Writer) submit(r *request) Pending {
	r.done = make(chan struct{})
	err := w.CheckStall()
	if err == nil {
		err = w.queue.add(r)
	}
	return func(ctx context.Context) (Result, error) {
		if err != nil {
			return Result{}, err
		}
		return w.await(ctx, r)
	}
}

func (w *Writer) await(ctx context.Context, r *request) (Result, error) {
	for w.opts.Yield != nil && ctx.Err() == nil && !r.isDone() {
		w.opts.Yield()
	}
	select {
	case <-r.done:
	case <-ctx.Done():
		if w.queue.withdraw(r) {
			return Result{}, ctx.Err()
		}
		<-r.done // the commit is under way, and reads the caller's bytes
	}
	return r.result, r.err
}

func (r *request) isDone() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}
