package foldtest

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"testing"
	"time"

	"replicator/dedup"
	"replicator/internal/base/alarm"
	"replicator/internal/base/member"
	"replicator/internal/fold"
	"replicator/internal/fold/provisional/keyview"
	"replicator/internal/fold/provisional/windowview"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/identities"
	"replicator/internal/mesh/digests"
	"replicator/internal/mesh/membership"
	"replicator/internal/mesh/retention"
	"replicator/internal/mesh/versions"
	"replicator/internal/region/catalog"
	"replicator/internal/storage/disk/memdisk"
	"replicator/internal/storage/store"
	"replicator/vclock"
)

// Replica is a journal, an index, a store, a fold and its views, which do
// nothing unless they are told to. Crash replaces the exported fields.
type Replica struct {
	Journal *journal.Journal
	Fold    *fold.Fold
	Keys    *keyview.View
	Windows *windowview.View

	t              testing.TB
	members        []string
	founded        versions.Level
	dir            string
	disk           *memdisk.FS
	index          *identities.Index
	state, overlay *store.Store
	partials       *store.Store
	// emitted holds each derived event that was ever seen, trimmed or not.
	emitted map[string][]string
	// read is how far each derived stream has been read since the last start.
	read map[string]uint64
	// space is nil for a disk without a limit.
	space func() (fold.Space, error)
}

// stoppedClock never makes a checkpoint due.
type stoppedClock struct{}

func (stoppedClock) Wall() time.Time                      { return time.Time{} }
func (stoppedClock) Elapsed() time.Duration               { return 0 }
func (stoppedClock) After(time.Duration) <-chan time.Time { return nil }

// NewReplica returns an empty replica of a mesh that this program founded. The end of the test closes it.
func NewReplica(t testing.TB, members []string) *Replica {
	return newReplica(t, members, versions.Supported())
}

// NewFirstReplica is NewReplica for a mesh that the first release founded.
func NewFirstReplica(t testing.TB, members []string) *Replica {
	return newReplica(t, members, versions.First())
}

func newReplica(t testing.TB, members []string, founded versions.Level) *Replica {
	r := &Replica{t: t, founded: founded, members: members, dir: t.TempDir(), disk: memdisk.New(1 << 30), emitted: map[string][]string{}}
	r.open()
	t.Cleanup(r.close)
	return r
}

// CollectRarely spends memory to save time until the test ends. Short-lived
// replicas have so small a heap that the collector would hardly ever rest.
func CollectRarely(t testing.TB) {
	before := debug.SetGCPercent(800)
	t.Cleanup(func() { debug.SetGCPercent(before) })
}

func (r *Replica) open() {
	var err error
	small := store.Options{NoSync: true, BlockSize: 512, SegmentSize: 16 << 10, MapSize: 64 << 20}
	r.state, err = store.Open(filepath.Join(r.dir, "state"), small)
	must(r.t, err)
	must(r.t, os.RemoveAll(filepath.Join(r.dir, "overlay")))
	r.overlay, err = store.Open(filepath.Join(r.dir, "overlay"), small)
	must(r.t, err)
	must(r.t, os.RemoveAll(filepath.Join(r.dir, "partials")))
	r.partials, err = store.Open(filepath.Join(r.dir, "partials"), small)
	must(r.t, err)
	r.index, err = identities.Open(filepath.Join(r.dir, "index"), dedup.Options{NoSync: true, SpillAt: 1024})
	must(r.t, err)
	from, err := fold.Load(r.state, r.members)
	must(r.t, err)
	r.Journal, err = journal.Open(journal.Options{FS: r.disk, Dir: "journal", SegmentSize: 16 << 10, Known: from.Heads.Clock()})
	must(r.t, err)
	ledger := digests.NewLedger("replica", alarm.NewBoard(stoppedClock{}, slog.New(slog.DiscardHandler)))
	kinds := catalog.All()
	// A History has no opening records, which would be among the batches that every test counts.
	kinds.Found = func(tx fold.Tx, _ *journal.Journal) error { return tx.SetVersions(tx.Versions.Begin(r.founded)) }
	r.Fold, err = fold.New(fold.Options{
		Catalog: kinds, Space: r.space,
		Awaited: func(roster *membership.Roster) member.Set { return roster.Members }, Journal: r.Journal, Index: r.index, Store: r.state, Ledger: ledger, Clock: stoppedClock{},
	}, from)
	must(r.t, err)
	r.Keys, r.read = keyview.New(r.Journal, r.Fold, r.overlay, stoppedClock{}), map[string]uint64{}
	r.Windows = windowview.New(r.Journal, r.Fold, r.partials, stoppedClock{})
}

func (r *Replica) close() {
	must(r.t, errors.Join(r.Journal.Close(), r.index.Close(), r.state.Close(), r.overlay.Close(), r.partials.Close()))
}

// Note tells the index of a batch, as the writer does just before it appends.
func (r *Replica) Note(b *batch.Batch) {
	if b.Kind == batch.Events {
		must(r.t, r.index.Add(b.Stream, b.IDs, b.Place(0)))
	}
}

// Take stores those of the batches that the replica lacks, and folds nothing.
func (r *Replica) Take(batches ...*batch.Batch) {
	for _, b := range batches {
		if !r.Journal.Heads().Has(b.Last()) {
			r.Note(b)
			must(r.t, r.Journal.Append([]*batch.Batch{b}))
			must(r.t, r.index.Commit(r.Journal.Heads().Clock()))
		}
	}
}

// Step advances the fold by one step, and reports whether it had one to make.
func (r *Replica) Step() bool {
	worked, err := r.Fold.Step()
	must(r.t, err)
	return worked
}

// Drain folds all that has settled.
func (r *Replica) Drain() {
	for r.Step() {
	}
}

// Checkpoint saves the fold, which then forgets what has expired, and does the background work.
func (r *Replica) Checkpoint() {
	r.collect()
	must(r.t, r.Fold.Save())
	must(r.t, r.Keys.CatchUp(r.t.Context()))
	must(r.t, r.Windows.CatchUp(r.t.Context()))
	for _, step := range []func() (bool, error){r.state.Step, r.overlay.Step, r.partials.Step, r.index.Step} {
		_, err := step()
		must(r.t, err)
	}
}

// Trim deletes the segments, identities and verdicts that the last checkpoint does not need. It waits
// for no member's confirmation, since nobody confirms the ticks that Reticked adds.
func (r *Replica) Trim() {
	alone := r.Fold.Checkpointed().Retention()
	alone.Roster = &membership.Roster{}
	r.TrimBy(retention.For(alone, r.Journal.Heads()))
}

// TrimBy deletes the segments that a plan lets go, and then the identities and verdicts that may follow.
func (r *Replica) TrimBy(plan retention.Plan) {
	saved := r.Fold.Checkpointed().Retention()
	must(r.t, r.Journal.Trim(func(stamp vclock.Stamp, end vclock.Clock) bool { return plan.KeptBy(stamp, end) == "" }))
	twins := retention.TwinsBefore(saved, r.Journal.Heads(), r.Journal.Trimmed())
	r.index.Expire(saved.Expired, twins)
	if twins > 0 {
		r.Fold.ForgetTwins(twins)
	}
}

// Crash restarts the fold from its last checkpoint. The index is closed in good
// order, since its recovery belongs to the writer.
func (r *Replica) Crash(rng *rand.Rand) {
	r.collect()
	r.close()
	r.disk = r.disk.Crash(rng)
	r.open()
}

// Limit restarts the fold on a disk that has as many bytes free as the variable says.
// The clock stands still, so a paused fold looks for room only when it is saved.
func (r *Replica) Limit(free *int64) {
	r.space = func() (fold.Space, error) { return fold.Space{Free: *free, LastResort: *free}, nil }
	r.Checkpoint()
	r.close()
	r.open()
}

// Replay takes batches in the given order. Between them it folds, checkpoints,
// trims and crashes at random, and calls probe unless that is nil. It ends drained.
func (r *Replica) Replay(rng *rand.Rand, order []*batch.Batch, probe func()) {
	now := func(timesInAll int) bool { return rng.IntN(max(len(order), 4*timesInAll)) < timesInAll }
	for _, b := range order {
		r.Take(b)
		for steps := 1 << rng.IntN(8) >> 3; steps > 0 && r.Step(); steps-- {
			if now(8) {
				r.Checkpoint()
				r.Trim()
			}
			if now(2) {
				r.Crash(rng)
			}
		}
		if probe != nil {
			probe()
		}
	}
	r.Drain()
}

// View reads the fold's state.
func (r *Replica) View(read func(fold.View) error) { must(r.t, r.Fold.View(read)) }

// Derived returns all that a derived stream has ever held.
func (r *Replica) Derived(stream string) []string {
	r.collect()
	return r.emitted[stream]
}

// Digests returns the digests of the derived streams.
func (r *Replica) Digests() (all []digests.Digest) {
	r.View(func(v fold.View) error {
		all = v.Derived.Digests()
		return nil
	})
	return all
}

// collect reads the new derived events, and fails the test if a restart has changed one.
func (r *Replica) collect() {
	for _, m := range r.Digests() {
		r.View(func(v fold.View) error {
			return v.Derived.Scan(m.Name, r.read[m.Name], m.Position, func(raw []byte, at vclock.Place) bool {
				if seen := r.emitted[m.Name]; at.Seq > uint64(len(seen)) {
					r.emitted[m.Name] = append(seen, string(raw))
				} else if seen[at.Seq-1] != string(raw) {
					r.t.Errorf("event %d of %s was\n%s\nand after a restart it is\n%s", at.Seq, m.Name, seen[at.Seq-1], raw)
				}
				return true
			})
		})
		r.read[m.Name] = m.Position
	}
}
