package workflow

import (
	"errors"

	"replicator/internal/event"
	"replicator/internal/fold/provisional/keyview"
	"replicator/internal/workflow/sagaevent"
	"replicator/internal/workflow/tracks"
	"replicator/saga"
	"replicator/vclock"
)

// The outcome of a claim is in no event: it is the key's settled state, which is the same in
// every region and, being terminal, stays. So whoever drives reads it there, and notes it as an answer.

// awaitsKey reports whether the leader needs the outcome of its claim, to decide on the claimed step or to send its command.
func (in *instance) awaitsKey() bool {
	leader := in.Leader()
	last := leader.Last()
	claim, claims := leader.Rule.ClaimMove()
	if !claims || last.Step != claim.Step || in.Answer(claim) != nil {
		return false
	}
	sent := in.sent == last.Move
	return last.Kind == saga.SendClaim && sent || last.Kind == saga.SendCommand && !sent
}

// awaitKey has an instance looked at again once all that this region has written so far has settled, or else its next batch.
func (d *Driver) awaitKey(ref sagaevent.Ref) {
	written := d.opts.Journal.Heads().Of(d.opts.Self).Stamp
	d.enqueue(claimKeys, max(written, d.lookedAtKeys), ref)
}

// wakeClaims makes ready some of the instances whose keys may have settled.
func (d *Driver) wakeClaims(limit int) {
	d.lookedAtKeys = d.opts.Progress().Heads.Of(d.opts.Self).Stamp + 1
	for _, ref := range d.dequeue(claimKeys, d.lookedAtKeys, limit) {
		d.ready[ref] = struct{}{}
	}
}

// readKey notes the outcome of an instance's claim, or arranges to look again.
func (d *Driver) readKey(ref sagaevent.Ref, in *instance, now vclock.Stamp) {
	leader := in.Leader()
	claim, _ := leader.Rule.ClaimMove()
	// A fold that has not come this far may be under older rules, in which the stream has no keys.
	if !d.opts.Progress().Heads.Has(leader.Decided(claim).Dot) {
		d.awaitKey(ref)
		return
	}
	key, err := d.opts.Key(leader.Rule.Stream, ref.ID)
	switch {
	case errors.Is(err, keyview.ErrComputing):
		d.enqueue(timerKeys, now.Add(tryAgainIn), ref)
	case err != nil && !errors.Is(err, keyview.ErrNotKeyed):
		d.err = err
	case err == nil && !key.Final && !key.Settled:
		d.awaitKey(ref)
	default:
		in.Note(outcomeOf(ref, claim, key, now))
		d.save(ref, in)
	}
}

// outcomeOf returns what a settled key says of a claim. Its Type is that of the write that the key has instead, if any.
func outcomeOf(ref sagaevent.Ref, claim saga.Move, key keyview.State, now vclock.Stamp) tracks.Notice {
	current, exists := key.Register.Current()
	isOwn := current.ID == ref.CommandID(claim)
	if !exists || isOwn && !key.Final {
		return tracks.Notice{Answers: claim, Stamp: now}
	}
	e := event.View(current.Event)
	n := noticeOf(&e, current.Place)
	n.Answers, n.Done = claim, isOwn
	if isOwn {
		n.Data = sagaevent.Data(&e)
	}
	return n
}
