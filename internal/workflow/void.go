package workflow

import (
	"slices"

	"replicator/internal/base/member"
	"replicator/internal/journal/batch"
	"replicator/internal/workflow/sagaevent"
	"replicator/internal/workflow/tracks"
	"replicator/saga"
	"replicator/vclock"
)

// A region may have followed decisions that a cut later makes void, and that the
// other survivors never saw. It takes them out of the track, so that all hold the
// same one. Workers may have acted on them, so it also reports them to all. Void
// answers and aborts stay: they are true, and are published again.

// dropVoid removes what the instance holds past the cuts, and reports whether there was any.
func (in *instance) dropVoid(ref sagaevent.Ref, cuts batch.Cuts) (dropped bool) {
	if len(cuts) == 0 {
		return false
	}
	if in.sentAt.Seq > 0 && cuts.Void(in.sentAt) {
		in.sent, in.sentAt = saga.Move{}, vclock.Dot{}
		dropped = true
	}
	for _, t := range slices.Clone(in.Tracks) {
		if i := slices.IndexFunc(t.Decisions, func(d tracks.Decision) bool { return cuts.Void(d.Dot) }); i >= 0 {
			in.voidFrom(ref, t, i)
			dropped = true
		}
	}
	isVoid := func(t *tracks.Track) bool { return cuts.Void(t.Start.Dot) }
	dropped = dropped || slices.ContainsFunc(in.heard, isVoid)
	in.heard, in.Tracks = slices.DeleteFunc(in.heard, isVoid), slices.DeleteFunc(in.Tracks, isVoid)
	return dropped
}

// voidFrom truncates a track to its first n decisions, and keeps the rest as stranded moves.
func (in *instance) voidFrom(ref sagaevent.Ref, t *tracks.Track, n int) {
	if n >= len(t.Decisions) {
		return
	}
	for _, d := range t.Decisions[n:] {
		if d.Kind == saga.GiveUp {
			continue
		}
		by := d.Dot.Origin
		notice := tracks.Notice{ID: ref.DecisionID(t.Driver(), member.Of(by), d.Move).String(), Type: sagaevent.StrandedType, Region: by.Region, Stamp: d.Stamp, Stranded: d.Move}
		changed := in.Note(notice)
		if changed {
			in.unreported = append(in.unreported, d.Move)
		}
	}
	t.Decisions = t.Decisions[:n]
	if n == 0 {
		in.Tracks = slices.DeleteFunc(in.Tracks, func(o *tracks.Track) bool { return o == t })
		in.addStart(t)
	}
}

// strand notes a move whose decision the mesh does not have, and the answers to it so far.
func (d *Driver) strand(ref sagaevent.Ref, in *instance, m saga.Move, n tracks.Notice) {
	n.Stranded = m
	in.Note(n)
	d.changed(ref, in)
	if m.Sends() {
		d.putCommand(ref, m)
		d.applyEarly(ref.CommandID(m), 0)
	}
}
