package fold

import (
	"cmp"

	"replicator/internal/base/codec"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/settle"
	"replicator/internal/storage/keyspace"
	"replicator/vclock"
)

// A reader of one stream does not see the anchors that gave late batches their places. So the fold
// keeps the anchor of each, for as long as the journal keeps the batch.

func lateKey(at vclock.Place) []byte {
	key := keyspace.Late.Key()
	key.Stamp(at.Stamp)
	key.Origin(at.Origin)
	return key
}

// noteLate also keeps the batch from being trimmed by its stamp, while its log time is within retention.
func (f *Fold) noteLate(p *Progress, b settle.Entry) {
	p.Delays = p.Delays.After(p.Needed()).With(b.Stamp, b.LogTime, p.Rules.Retention)
	var anchor codec.Writer
	anchor.Place(b.Anchor)
	f.opts.Store.Put(lateKey(b.Place(0)), anchor)
}

// anchorOf returns the anchor of the settled batch that has an event, if that batch was late. The caller holds f.mu.
func (f *Fold) anchorOf(at vclock.Place) (_ vclock.Place, late bool, _ error) {
	data, late := f.opts.Store.Get(lateKey(at))
	if !late {
		return vclock.Place{}, false, f.opts.Store.Err()
	}
	r := codec.NewReader(data)
	return r.Place(), true, cmp.Or(r.Close(), f.opts.Store.Err())
}

// AnchorOf returns the anchor of the settled batch that has an event, if that batch was late, and else the event's own place.
func (f *Fold) AnchorOf(at vclock.Place) (vclock.Place, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	anchor, late, err := f.anchorOf(at)
	if !late {
		return at, err
	}
	return anchor, err
}

// place is Place for a caller that holds f.mu.
func (f *Fold) place(b *batch.Batch) (settle.Entry, error) {
	anchor, late, err := f.anchorOf(b.Place(0))
	if !late {
		return settle.OnTime(b), err
	}
	return settle.Brought(b, anchor), err
}

// Place returns a batch that the fold has passed, at its place in settled order.
func (f *Fold) Place(b *batch.Batch) (settle.Entry, error) {
	if !f.progress.Load().Presence.HasVotes() {
		return settle.OnTime(b), nil
	}
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.place(b)
}
