package workflow

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/member"
	"replicator/internal/event"
	"replicator/internal/workflow/sagaevent"
	"replicator/saga"
	"replicator/vclock"
)

const (
	// One step handles this many instances, and sends about this many bytes.
	stepInstances = 4096
	stepBytes     = 4 << 20
	// tryAgainIn follows a publish that was refused, as when the disk share is used up.
	tryAgainIn = time.Second
)

// unsent returns the move whose command this region has yet to send, if it leads.
func (in *instance) unsent() (saga.Move, bool) {
	last := in.Leader().Last()
	return last.Move, last.Sends() && in.sent != last.Move
}

func (d *Driver) leads(in *instance) bool {
	return d.duty.writes && in.started() && d.duty.members.Has(in.Leader().Driver())
}

// changed stores an instance, and arranges for what it has to do next.
func (d *Driver) changed(ref sagaevent.Ref, in *instance) {
	in.begin(d.duty.members)
	if in.Finished() {
		d.enqueue(finishedKeys, in.Leader().Last().Stamp, ref)
	} else if !in.started() {
		d.enqueue(finishedKeys, in.lastHeard(), ref)
	}
	if d.duty.writes && len(in.unreported) > 0 {
		d.makeReady(ref)
	}
	if d.leads(in) {
		_, unsent := in.unsent()
		if _, due, pending := in.Next(); unsent || pending && due == 0 {
			d.makeReady(ref)
		} else if pending && due != in.timer {
			in.timer = due
			d.enqueue(timerKeys, due, ref)
		}
	}
	d.save(ref, in)
}

// makeReady lets what does not fit in memory wait as a timer that is long due.
func (d *Driver) makeReady(ref sagaevent.Ref) {
	if _, known := d.ready[ref]; known || len(d.ready) < 2*stepInstances {
		d.ready[ref] = struct{}{}
	} else {
		d.enqueue(timerKeys, 0, ref)
	}
}

// parcel is the events for one stream, and the instances that they come from.
type parcel struct {
	events []event.Event
	refs   []sagaevent.Ref
	// moves holds, for commands, what each instance sends.
	moves    []saga.Move
	accepted int
	err      error
}

type outbox map[string]*parcel

func (o outbox) add(stream string, ref sagaevent.Ref, raw []byte) *parcel {
	if o[stream] == nil {
		o[stream] = &parcel{}
	}
	p := o[stream]
	p.events, p.refs = append(p.events, event.View(raw)), append(p.refs, ref)
	return p
}

// plan returns the next event of each instance that has one due.
func (d *Driver) plan(now vclock.Stamp) (outbox, error) {
	if !d.duty.writes {
		return nil, d.failure()
	}
	if d.opts.Clock.Elapsed()-d.startedAt < startGrace {
		now = 0
	}
	if room := stepInstances - len(d.ready)/2; room > 0 {
		for _, ref := range d.dequeue(timerKeys, now+1, room) {
			d.ready[ref] = struct{}{}
		}
	}
	out, size, self := outbox{}, 0, member.Of(d.opts.Self)
	for _, ref := range slices.SortedFunc(maps.Keys(d.ready), compareRefs) {
		if size >= stepBytes {
			break
		}
		delete(d.ready, ref)
		in := d.load(ref)
		if in != nil && len(in.unreported) > 0 {
			raw := ref.Stranded(in.unreported[0], self)
			out.add(sagaevent.Stream(ref.Saga), ref, raw)
			size += len(raw)
			// The report may have taken the turn of a timer, which is set again when it is read back.
			in.timer = 0
			d.save(ref, in)
			continue
		} else if !d.leads(in) {
			continue
		}
		leader := in.Leader()
		var raw []byte
		if move, unsent := in.unsent(); unsent {
			raw = ref.Command(&in.Instance, move, self.Region)
			p := out.add(leader.Rule.Steps[move.Step].Stream, ref, raw)
			p.moves = append(p.moves, move)
		} else if next, due, pending := in.Next(); pending && due <= now {
			raw = ref.Decision(leader, next, self)
			out.add(sagaevent.Stream(ref.Saga), ref, raw)
		} else if pending {
			d.enqueue(timerKeys, due, ref)
		}
		size += len(raw)
	}
	return out, d.failure()
}

func compareRefs(a, b sagaevent.Ref) int {
	return cmp.Or(strings.Compare(a.Saga, b.Saga), strings.Compare(a.ID, b.ID))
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

// confirm notes the commands that are durable. Decisions need nothing, since they are read back.
func (d *Driver) confirm(out outbox, now vclock.Stamp) error {
	var refusal error
	for _, stream := range slices.Sorted(maps.Keys(out)) {
		p := out[stream]
		isDecisions := p.moves == nil
		if p.err != nil || isDecisions && p.accepted < len(p.refs) {
			refusal = cmp.Or(refusal, p.err, errTakenID)
			for _, ref := range p.refs {
				d.enqueue(timerKeys, now.Add(tryAgainIn), ref)
			}
			continue
		}
		for i, sent := range p.moves {
			if in := d.load(p.refs[i]); in != nil {
				in.sent, in.sentAt = sent, vclock.Dot{}
				d.changed(p.refs[i], in)
			}
		}
	}
	if refusal != nil && !errors.Is(refusal, context.Canceled) {
		d.opts.Alarms.RaiseFor(3*tryAgainIn, alarm.SagasBlocked, "", "sagas cannot store their next events, and keep trying: "+refusal.Error())
	}
	return d.failure()
}

var errTakenID = errors.New("an earlier instance with the same id is still within the dedup window")
