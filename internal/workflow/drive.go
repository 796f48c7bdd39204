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
	"replicator/internal/workflow/sagaevent"
	"replicator/vclock"
)

const (
	// One step handles this many instances, and sends about this many bytes.
	stepInstances = 4096
	stepBytes     = 4 << 20
	// tryAgainIn follows a publish that was refused, as when the disk share is used up.
	tryAgainIn = time.Second
)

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
		d.schedule(ref, in)
	}
	d.save(ref, in)
}

func (d *Driver) schedule(ref sagaevent.Ref, in *instance) {
	_, unsent := in.unsent()
	_, due, pending := in.Next()
	switch {
	case unsent, pending && due == 0, d.owesReport(in):
		d.makeReady(ref)
	case pending && due != in.timer:
		in.timer = due
		d.enqueue(timerKeys, due, ref)
	case in.awaitsKey():
		d.awaitKey(ref)
	}
}

func (d *Driver) owesReport(in *instance) bool {
	abort, _ := in.unreportedAbort()
	return abort != nil && d.reportsAborts()
}

// makeReady queues an instance for the next step. If the queue in memory is full, it gets a timer that is due at once.
func (d *Driver) makeReady(ref sagaevent.Ref) {
	if _, known := d.ready[ref]; known || len(d.ready) < 2*stepInstances {
		d.ready[ref] = struct{}{}
	} else {
		d.enqueue(timerKeys, 0, ref)
	}
}

// plan returns the next event of each instance that has one due.
func (d *Driver) plan(now vclock.Stamp) (outbox, error) {
	if !d.duty.writes {
		return nil, d.failure()
	}
	due := now
	if d.opts.Clock.Elapsed()-d.startedAt < startGrace {
		due = 0
	}
	if room := stepInstances - len(d.ready)/2; room > 0 {
		for _, ref := range d.dequeue(timerKeys, due+1, room) {
			d.ready[ref] = struct{}{}
		}
	}
	if room := stepInstances - len(d.ready)/2; room > 0 {
		d.wakeClaims(room)
	}
	out, size := outbox{}, 0
	for _, ref := range slices.SortedFunc(maps.Keys(d.ready), compareRefs) {
		if size >= stepBytes {
			break
		}
		delete(d.ready, ref)
		in := d.load(ref)
		// What the timer was for may have to wait for another turn, and then needs it set again.
		if in != nil && in.timer != 0 && in.timer <= now {
			in.timer = 0
			d.save(ref, in)
		}
		if report := d.report(ref, in); report != nil {
			out.add(sagaevent.Stream(ref.Saga), ref, report)
			size += len(report)
		} else if d.leads(in) {
			size += d.move(out, ref, in, now, due)
		}
	}
	return out, d.failure()
}

// report returns the next event that an instance has to tell of a void decision or an ignored abort, or nil.
func (d *Driver) report(ref sagaevent.Ref, in *instance) []byte {
	self := member.Of(d.opts.Self)
	switch {
	case in != nil && len(in.unreported) > 0:
		return ref.Stranded(in.unreported[0], self)
	case d.leads(in) && d.owesReport(in):
		abort, why := in.unreportedAbort()
		return ref.AbortIgnored(abort, why, self.Region)
	}
	return nil
}

// move adds an instance's unsent command to out, or else its next decision if that is due by dueBy. It returns the size of that event.
func (d *Driver) move(out outbox, ref sagaevent.Ref, in *instance, now, dueBy vclock.Stamp) int {
	if in.awaitsKey() {
		d.readKey(ref, in, now)
	}
	leader, self := in.Leader(), member.Of(d.opts.Self)
	if move, unsent := in.unsent(); unsent {
		if in.awaitsKey() {
			return 0
		}
		d.loadForCommand(ref, in)
		raw := ref.Command(&in.Instance, move, self.Region)
		p := out.add(leader.Rule.StreamOf(move), ref, raw)
		p.moves = append(p.moves, move)
		return len(raw)
	}
	unheard := d.unheard(in)
	next, due, pending := in.Next(unheard...)
	if pending && due <= dueBy {
		raw := ref.Decision(leader, next, self)
		out.add(sagaevent.Stream(ref.Saga), ref, raw)
		return len(raw)
	}
	if look := nextLook(in, now); len(unheard) > 0 && (!pending || look < due) {
		due, pending = look, true
	}
	if pending {
		d.enqueue(timerKeys, due, ref)
	}
	return 0
}

func compareRefs(a, b sagaevent.Ref) int {
	return cmp.Or(strings.Compare(a.Saga, b.Saga), strings.Compare(a.ID, b.ID))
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
