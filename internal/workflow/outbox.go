package workflow

import (
	"context"
	"maps"
	"slices"

	"replicator/internal/event"
	"replicator/internal/workflow/sagaevent"
	"replicator/saga"
)

// parcel is the events for one stream, and the instances that they come from.
type parcel struct {
	events []event.Event
	refs   []sagaevent.Ref
	// moves holds, for commands, what each instance sends.
	moves    []saga.Move
	accepted int
	err      error
}

// outbox holds what one step publishes, by stream.
type outbox map[string]*parcel

func (o outbox) add(stream string, ref sagaevent.Ref, raw []byte) *parcel {
	if o[stream] == nil {
		o[stream] = &parcel{}
	}
	p := o[stream]
	p.events, p.refs = append(p.events, event.View(raw)), append(p.refs, ref)
	return p
}

// send publishes the parcels together, so that they can share an fsync.
func (o outbox) send(ctx context.Context, publish func(string, []event.Event) Pending) {
	streams := slices.Sorted(maps.Keys(o))
	pending := make([]Pending, len(streams))
	for i, stream := range streams {
		pending[i] = publish(stream, o[stream].events)
	}
	for i, stream := range streams {
		o[stream].accepted, o[stream].err = pending[i](ctx)
	}
}
