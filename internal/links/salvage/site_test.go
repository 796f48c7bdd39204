package salvage

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"replicator/internal/base/alarm"
	"replicator/internal/base/member"
	"replicator/internal/config"
	"replicator/internal/datadir"
	"replicator/internal/feed"
	"replicator/internal/fold"
	"replicator/internal/fold/derived"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/ingest"
	"replicator/internal/journal/skew"
	"replicator/internal/mesh/digests"
	"replicator/internal/mesh/membership"
	"replicator/internal/region/catalog"
	"replicator/internal/storage/disk/memdisk"
	"replicator/internal/test/foldtest"
	"replicator/vclock"
)

// site is a mesh of one region, with a real writer and fold, on a clock that the test moves.
type site struct {
	*foldtest.History
	*Salvager
	t       *testing.T
	rng     *rand.Rand
	began   time.Time
	path    string
	disk    *memdisk.FS
	full    bool
	old     []string
	dir     *datadir.Dir
	fold    *fold.Fold
	writer  *ingest.Writer
	alarms  *alarm.Board
	deleted func()
}

func newSite(t *testing.T, seed uint64) *site {
	s := &site{History: foldtest.NewHistory(t, 1), t: t, rng: rand.New(rand.NewPCG(seed, 0)), path: t.TempDir(), disk: memdisk.New(1 << 30), deleted: func() {}}
	s.began = s.Now
	s.open()
	t.Cleanup(func() { s.dir.Abandon(errors.New("the test is over")) })
	return s
}

func (s *site) Wall() time.Time                      { return s.Now }
func (s *site) Elapsed() time.Duration               { return s.Now.Sub(s.began) }
func (s *site) After(time.Duration) <-chan time.Time { return nil }

func (s *site) must(err error) {
	if err != nil {
		s.t.Helper()
		s.t.Fatal(err)
	}
}

func (s *site) open() {
	var err error
	var tuning datadir.Tuning
	tuning.Store.NoSync, tuning.Index.NoSync = true, true
	s.dir, err = datadir.Open(config.Region{Name: "a", DataDir: s.path}, s.disk, s.rng.Uint64, tuning)
	s.must(err)
	d := s.dir
	s.alarms = alarm.NewBoard(s, slog.New(slog.DiscardHandler))
	s.fold, err = fold.New(fold.Options{
		Catalog: catalog.All(),
		Awaited: func(r *membership.Roster) member.Set { return r.Members },
		Journal: d.Journal, Index: d.Index, Store: d.State, Ledger: digests.NewLedger("a", s.alarms), Clock: s,
	}, d.Checkpoint)
	s.must(err)
	s.writer, err = ingest.NewWriter(ingest.Options{
		Growths: func() *ingest.Growths { return new(ingest.Growths) }, Paused: func() bool { return false },
		Self: d.Self, Journal: d.Journal, Index: d.Index, Clock: s, Time: skew.NewGuard("a", time.Minute, s, s.alarms), Alarms: s.alarms,
		Settled: func() batch.Heads { return s.fold.Progress().Heads }, Expiry: s.fold.Expiry, Dropped: s.fold.DroppedAmong,
		Members: func() member.Set { return d.Checkpoint.Roster.Members }, Stored: func([]*batch.Batch) error { return nil },
		Space: func() (free, total int64, err error) {
			if s.full {
				return 0, 1 << 30, nil
			}
			return 1 << 30, 1 << 30, nil
		},
	})
	s.must(err)
	s.Salvager = New(Options{
		Self: d.Self, Journal: d.Journal, Fold: s.fold, Republish: s.writer.Republish, FS: s.disk, Old: s.old, Clock: s, Alarms: s.alarms,
		Discard: func(string) error {
			s.deleted()
			s.old = s.old[1:]
			return nil
		},
	})
}

func (s *site) crash(down time.Duration) {
	s.dir.Abandon(errors.New("a crash"))
	s.disk = s.disk.Crash(s.rng)
	s.Advance(down)
	s.open()
}

// store writes a journal that holds the batches, one in each commit.
func (s *site) store(folder string, batches []*batch.Batch) {
	j, err := journal.Open(journal.Options{FS: s.disk, Dir: folder, SegmentSize: 4 << 10})
	s.must(err)
	for _, b := range batches {
		s.must(j.Append([]*batch.Batch{b}))
	}
	s.must(j.Close())
}

// rejoin restarts with an old journal that holds the batches.
func (s *site) rejoin(batches ...*batch.Batch) {
	s.store("old", batches)
	s.old = []string{"old"}
	s.crash(time.Minute)
}

// take stores another origin's batches, and does not fold them.
func (s *site) take(batches ...*batch.Batch) {
	for _, b := range batches {
		s.writer.Take(b)
		_, err := s.writer.Step()
		s.must(err)
	}
}

func (s *site) parts() []func() (bool, error) {
	return []func() (bool, error){s.Step, s.writer.Step, s.fold.Step, s.dir.State.Step, s.dir.Index.Step}
}

// rest lets two seconds pass, and does all that can be done.
func (s *site) rest() {
	s.Advance(2 * time.Second)
	for busy := true; busy; {
		busy = false
		for _, step := range s.parts() {
			worked, err := step()
			s.must(err)
			busy = busy || worked
		}
	}
}

// read returns a field of each event that follows a clock.
func (s *site) read(stream, path string, order journal.Order, from vclock.Clock) (values []string) {
	if derived.Is(stream) {
		order = journal.Derived
	}
	page := feed.PageBuilder{MaxEvents: 1 << 20, MaxBytes: 1 << 30, Cursor: journal.Cursor{Order: order, Clock: from}}
	s.must(feed.Source{Journal: s.dir.Journal, Fold: s.fold}.Read(s.t.Context(), stream, &page))
	for _, e := range page.Events {
		values = append(values, gjson.GetBytes(e, path).String())
	}
	return values
}
