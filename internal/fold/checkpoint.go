package fold

import (
	"fmt"
	"time"

	"replicator/internal/batch"
	"replicator/internal/codec"
	"replicator/internal/digests"
	"replicator/internal/keyspace"
	"replicator/internal/store"
	"replicator/vclock"
)

// Progress is where a fold stands. It is stored with the state that it describes.
type Progress struct {
	// Heads is the last batch of each origin that the fold has passed.
	Heads batch.Heads
	// Horizon is the stamp below which history may be trimmed. It never goes back.
	Horizon vclock.Stamp
	// Events counts and hashes the events taken.
	Events digests.Mark
	// Unlike is the last event that was dropped although it differed from its twin.
	Unlike UnlikeTwin
}

// LogTime is the stamp that the fold has reached, and the only time that it may read.
func (p Progress) LogTime() vclock.Stamp { return p.Heads.Stamp() }

const progressVersion = 1

func (p Progress) encode() []byte {
	var w codec.Writer
	w.Uint(progressVersion)
	p.Heads.Write(&w)
	w.Stamp(p.Horizon)
	w.Uint(p.Events.Position)
	w.Raw(p.Events.Digest[:])
	w.Uint(p.Unlike.Count)
	w.Stamp(p.Unlike.Stamp)
	w.Text(p.Unlike.Detail)
	return w
}

// Load returns the checkpoint that a store holds.
func Load(state *store.Store) (Progress, error) {
	p := Progress{Events: digests.Mark{Name: "events"}}
	data, found := state.Get(keyspace.Progress.Key())
	if !found {
		return p, state.Err()
	}
	r := codec.NewReader(data)
	if v := r.Uint(); v != progressVersion {
		return p, fmt.Errorf("the fold's state has format %d, and this program reads format %d; run a newer replicator", v, progressVersion)
	}
	p.Heads, p.Horizon, p.Events.Position = batch.ReadHeads(r), r.Stamp(), r.Uint()
	copy(p.Events.Digest[:], r.Raw(len(p.Events.Digest)))
	p.Unlike = UnlikeTwin{r.Uint(), r.Stamp(), r.Text()}
	if err := r.Close(); err != nil {
		return p, fmt.Errorf("read the fold's checkpoint: %w", err)
	}
	return p, nil
}

// A checkpoint bounds the store's memory and the work of a restart. Nothing is
// lost without one, since the journal holds all that came after the last.
const (
	checkpointBytes = 16 << 20
	checkpointEvery = 5 * time.Second
)

type checkpoints struct {
	durable, last Progress
	// number is the store's name for last, and at is when it was made.
	number uint64
	at     time.Duration
}

// checkpointIfDue never saves a state that an error may have left half changed.
func (f *Fold) checkpointIfDue(failed *error) {
	due := f.opts.Clock.Elapsed()-f.saves.at >= min(checkpointEvery, f.opts.Retention/4)
	moved := f.Progress().LogTime() > f.saves.last.LogTime()
	if *failed == nil && (due && moved || f.opts.Store.Dirty() >= checkpointBytes) {
		f.checkpoint()
	}
}

func (f *Fold) checkpoint() {
	p := f.Progress()
	f.opts.Store.Put(keyspace.Progress.Key(), p.encode())
	number := f.opts.Store.Checkpoint()
	f.saves = checkpoints{f.checkpointed(), p, number, f.opts.Clock.Elapsed()}
}

func (f *Fold) checkpointed() Progress {
	if f.opts.Store.Durable() >= f.saves.number {
		return f.saves.last
	}
	return f.saves.durable
}

// Checkpointed returns where the fold would go on from after a crash.
func (f *Fold) Checkpointed() Progress {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.checkpointed()
}

// Save makes the state durable as it stands. It is for a fold that has stopped without an error.
func (f *Fold) Save() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.checkpoint()
	return f.opts.Store.Sync()
}
