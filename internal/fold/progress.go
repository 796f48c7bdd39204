package fold

import (
	"fmt"
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/journal/batch"
	"replicator/internal/mesh/digests"
	"replicator/internal/mesh/membership"
	"replicator/internal/mesh/retention"
	"replicator/internal/mesh/sources"
	"replicator/internal/mesh/versions"
	"replicator/internal/storage/keyspace"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// Progress is where a fold stands. It is stored with the state that it
// describes. What it points to is never changed, so a copy is a snapshot.
type Progress struct {
	// Heads is the last batch of each origin that the fold has passed.
	Heads batch.Heads
	// Done is Heads as of the last moment at which all their output had been emitted.
	Done batch.Heads
	// Horizon is log time, or the oldest lease, less retention. It never goes back.
	Horizon vclock.Stamp
	// Events counts and hashes the events taken.
	Events digests.Digest
	// Mismatch is the last event that was dropped although it differed from its twin.
	Mismatch TwinMismatch
	Rules    *InForce
	Roster   *membership.Roster
	// Presence says who is away.
	Presence *Presence
	Absences Absences
	// Versions says which semantics are in force.
	Versions *versions.State
	// Sources says how far the members have read their brokers.
	Sources sources.Table
	// Computing holds the rules that are still reading history, sorted.
	Computing []Computation
	// Delays says what settled late. It differs between regions, and only trimming may read it.
	Delays retention.Delays

	now vclock.Stamp
}

// LogTime is the stamp that the fold has reached, and the only time that it may read.
func (p Progress) LogTime() vclock.Stamp { return p.now }

// Last returns the place of the last event that the fold has passed.
func (p Progress) Last() (last vclock.Place) {
	for _, h := range p.Heads {
		if at := (vclock.Place{Stamp: h.Stamp, Dot: h.Dot}); at.Compare(last) > 0 {
			last = at
		}
	}
	return last
}

// Needed returns the stamp from which the journal must be kept.
func (p Progress) Needed() vclock.Stamp {
	needed := p.Horizon
	for _, c := range p.Computing {
		needed = min(needed, c.from)
	}
	return needed
}

// Floor returns a stamp at or below that of every batch that the fold has yet to pass. It follows log time, unless
// a member is silent or away. Ticks move it, so it may decide when something is deleted, and no result.
func (p Progress) Floor() vclock.Stamp {
	floor := p.now
	for _, t := range p.Roster.Tenures {
		if t.Until == 0 {
			floor = min(floor, max(t.From, p.Heads.OfMember(t.Member).Stamp))
		}
	}
	return floor
}

// Retention returns what the retention policy must know of a checkpoint.
func (p Progress) Retention() retention.Checkpoint {
	return retention.Checkpoint{
		Folded: p.Heads, Roster: p.Roster, LogTime: p.now, Floor: p.Floor(), Retention: p.Rules.Retention,
		Horizon: p.Horizon, History: p.Needed(), Delays: p.Delays, Expired: p.Rules.expired(p.Floor()),
	}
}

// IsComputing reports whether a rule is still reading history.
func (p Progress) IsComputing(rule string) bool { return p.computation(rule) >= 0 }

func (p Progress) computation(rule string) int {
	return slices.IndexFunc(p.Computing, func(c Computation) bool { return c.Rule == rule })
}

const progressVersion = 1

func (p Progress) encode() []byte {
	var w codec.Writer
	w.Uint(progressVersion)
	p.Heads.Write(&w)
	w.Stamp(p.now)
	w.Stamp(p.Horizon)
	w.Uint(p.Events.Position)
	w.Raw(p.Events.Sum[:])
	w.Uint(p.Mismatch.Count)
	w.Stamp(p.Mismatch.Stamp)
	w.Text(p.Mismatch.Detail)
	p.Roster.Write(&w)
	w.Len(len(p.Computing))
	for _, c := range p.Computing {
		c.write(&w)
	}
	// Format 1 has no views, and ends here.
	for i := 0; i < len(p.Computing) && p.Presence.HasVotes(); i++ {
		w.Clock(p.Computing[i].before)
	}
	return w
}

// Load returns the checkpoint that a store holds, or else the start of a mesh.
func Load(state *store.Store, founders []string) (p Progress, err error) {
	p.Events.Name, p.Roster = "events", membership.Found(founders)
	p.Rules, err = loadRules(state)
	if err != nil {
		return p, err
	}
	p.Versions, err = versions.Load(state)
	if err != nil {
		return p, err
	}
	p.Sources, err = sources.Load(state)
	if err != nil {
		return p, err
	}
	p.Presence, err = loadPresence(state)
	if err != nil {
		return p, err
	}
	p.Absences, err = loadAbsences(state)
	if err != nil {
		return p, err
	}
	delays, _ := state.Get(keyspace.Delays.Key())
	p.Delays, err = retention.DecodeDelays(delays)
	if err != nil {
		return p, fmt.Errorf("read what settled late: %w", err)
	}
	data, found := state.Get(keyspace.Progress.Key())
	if !found {
		return p, state.Err()
	}
	r := codec.NewReader(data)
	if v := r.Uint(); v != progressVersion {
		return p, codec.NewerFormat("the fold's state", v, progressVersion)
	}
	p.Heads, p.now, p.Horizon, p.Events.Position = batch.ReadHeads(r), r.Stamp(), r.Stamp(), r.Uint()
	copy(p.Events.Sum[:], r.Raw(len(p.Events.Sum)))
	p.Mismatch = TwinMismatch{r.Uint(), r.Stamp(), r.Text()}
	p.Roster = membership.ReadRoster(r)
	for range r.Len() {
		p.Computing = append(p.Computing, readComputation(r))
	}
	for i := 0; i < len(p.Computing) && r.More(); i++ {
		p.Computing[i].before = r.Clock()
	}
	if err := r.Close(); err != nil {
		return p, fmt.Errorf("read the fold's checkpoint: %w", err)
	}
	return p, nil
}
