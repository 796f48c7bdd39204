package keyview

import (
	"container/heap"

	"replicator/conflict"
	"replicator/internal/fold"
	"replicator/internal/fold/keyed"
	"replicator/internal/fold/provisional"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// State is a key as the region sees it.
type State struct {
	Register conflict.Register
	// Settled is set if no unsettled write to the key is held.
	Settled bool
	// Final is set if it has settled on a terminal value.
	Final bool
	// Missing names the away members whose writes could still change it.
	Missing []string
}

// Key returns a key's state.
func (v *View) Key(stream, key string) (State, error) {
	states, err := v.Keys(stream, []string{key}, 0)
	if err != nil {
		return State{}, err
	}
	return states[0], nil
}

// Keys returns the states of the first of some keys: of one, and of as many more as keep their events within maxBytes.
// It applies their unsettled writes together, in settled order, and so unpacks each batch once for them all.
func (v *View) Keys(stream string, keys []string, maxBytes int) (states []State, err error) {
	err = v.Locked(func() error {
		p := &pass{View: v, stream: stream, maxBytes: maxBytes}
		if err := v.withFold(stream, func(state fold.View) error { return p.loadSettled(state, keys) }); err != nil {
			return err
		}
		if err := p.applyUnsettled(); err != nil {
			return err
		}
		for _, k := range p.keys {
			k.Final = p.isFinal(&k.Register)
			k.Missing = p.missingFrom(k)
			states = append(states, k.State)
		}
		return nil
	})
	return states, err
}

// pass is one reading of some keys.
type pass struct {
	*View
	stream string
	at     fold.Progress
	folded vclock.Clock
	// hasViews is set if the view has ever changed.
	hasViews bool
	// keys loses its last ones while size is past maxBytes.
	keys           []*reading
	size, maxBytes int
}

// reading is a key on its way from its settled state to its latest.
type reading struct {
	State
	key       string
	index     int
	size      int
	postponed []keyed.Waiting
	// writes are the next to apply. Unless they are the last, a snapshot follows them.
	writes []provisional.Entry
	last   bool
	// snapped is the place of the latest snapshot, or zero.
	snapped vclock.Place
}

func (p *pass) loadSettled(state fold.View, keys []string) error {
	held, err := p.fold.Views()
	if err != nil {
		return err
	}
	p.at, p.folded, p.hasViews = state.Progress, state.Heads.Clock(), held.Latest().Number > 0
	p.hot.follow(p.at, held.Records)
	for i := 0; i < len(keys) && len(p.keys) == i; i++ {
		k := &reading{key: keys[i], index: i}
		if s, found := p.hot.latest(keyID{p.stream, k.key}, p.at.Last()); found {
			k.Register, k.snapped = s.register, s.after
		} else {
			k.postponed, err = keyed.Postponed(state.State, p.stream, k.key)
			if err == nil {
				k.Register, err = keyed.Register(state.State, p.stream, k.key)
			}
			k.Settled = len(k.postponed) == 0
		}
		if err != nil {
			return err
		}
		p.keys = append(p.keys, k)
		p.measure(k)
	}
	return nil
}

func (p *pass) measure(k *reading) {
	_, size := keyed.Measure(&k.Register)
	p.size, k.size = p.size-k.size+size, size
	for p.size > p.maxBytes && len(p.keys) > 1 {
		last := p.keys[len(p.keys)-1]
		p.size -= last.size
		last.Register = conflict.Register{}
		p.keys = p.keys[:len(p.keys)-1]
	}
}

func (p *pass) holds(k *reading) bool { return k.index < len(p.keys) }

// applyUnsettled applies the writes that the fold has not reached.
func (p *pass) applyUnsettled() error {
	var queue byNextWrite
	for i := 0; i < len(p.keys); i++ {
		k := p.keys[i]
		if err := p.applyPostponed(k); err != nil {
			return err
		}
		p.listWrites(k, k.snapped)
		if len(k.writes) > 0 {
			queue = append(queue, k)
		}
	}
	heap.Init(&queue)
	for len(queue) > 0 {
		k := queue[0]
		if p.holds(k) {
			if err := p.applyNext(k); err != nil {
				return err
			}
		}
		if p.holds(k) && len(k.writes) > 0 {
			heap.Fix(&queue, 0)
		} else {
			heap.Pop(&queue)
		}
	}
	return nil
}

func (p *pass) applyPostponed(k *reading) error {
	for _, w := range k.postponed {
		c, err := p.changeAt(w.Place)
		if err != nil {
			return err
		}
		c.Twin = w.Twin
		c.Apply(&k.Register, p.at.Rules.Streams[p.stream].Conflicts, p.at.Horizon, p.at.Versions.InForce.Semantics)
	}
	p.measure(k)
	return nil
}

func (p *pass) listWrites(k *reading, after vclock.Place) {
	k.writes = p.Entries(p.stream, append([]byte(k.key), 0), p.at.Heads, after, snapshotEvery)
	k.last = len(k.writes) < snapshotEvery
}

func (p *pass) applyNext(k *reading) error {
	at := k.writes[0].Place
	c, err := p.changeAt(at)
	if err == nil && c.Decision == nil {
		var dropped batch.Set
		dropped, err = p.fold.WillDrop(at, 1, p.folded, p.Indexed())
		c.Twin = dropped.Has(0)
	}
	if err != nil {
		return err
	}
	horizon := max(p.at.Horizon, at.Stamp.Add(-p.at.Rules.Retention))
	c.Apply(&k.Register, p.at.Rules.Streams[p.stream].Conflicts, horizon, p.at.Versions.InForce.Semantics)
	k.Settled, k.writes = false, k.writes[1:]
	if len(k.writes) == 0 && !k.last {
		p.hot.add(keyID{p.stream, k.key}, snapshot{at, k.Register}, k.snapped)
		k.snapped = at
		p.listWrites(k, at)
	}
	p.measure(k)
	return nil
}

// byNextWrite implements heap.Interface.
type byNextWrite []*reading

func (q byNextWrite) Len() int { return len(q) }
func (q byNextWrite) Less(i, j int) bool {
	return q[i].writes[0].Place.Compare(q[j].writes[0].Place) < 0
}
func (q byNextWrite) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *byNextWrite) Push(k any)   { *q = append(*q, k.(*reading)) }

func (q *byNextWrite) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
