package salvage

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"replicator/conflict"
	"replicator/internal/base/member"
	"replicator/internal/base/wire"
	"replicator/internal/fold"
	"replicator/internal/fold/control"
	"replicator/internal/fold/derived"
	"replicator/internal/fold/keyed"
	"replicator/internal/journal"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/consumers"
	"replicator/internal/mesh/membership"
	"replicator/internal/rules"
	"replicator/internal/storage/disk"
	"replicator/internal/test/foldtest"
	"replicator/internal/workflow/sagaevent"
	"replicator/saga"
	"replicator/vclock"
)

// longAway is far past the dedup window.
const longAway = 400 * 24 * time.Hour

// write gives a lost region one batch for each of n events, whose ids begin with name.
func write(l *foldtest.Lost, name string, n, size int) (batches []*batch.Batch, ids []string) {
	for i := range n {
		id := fmt.Sprint(name, i)
		var data strings.Builder
		for data.Len() < size { // text that does not compress
			data.WriteString(derived.ID(id, fmt.Sprint(data.Len())).String())
		}
		batches, ids = append(batches, l.Publish("s", foldtest.Event(id, "t", "k", `"`+data.String()+`"`))), append(ids, id)
	}
	return batches, ids
}

func (s *site) expect(stream, path string, want ...string) {
	s.t.Helper()
	for _, order := range []journal.Order{journal.Live, journal.Settled} {
		if got := s.read(stream, path, order, nil); !slices.Equal(got, want) {
			s.t.Fatalf("%s in order %v has %q; want %q", stream, order, got, want)
		}
	}
}

func (s *site) expectFinished() {
	s.t.Helper()
	if holds, err := s.Holds(); holds || err != nil || s.Status() != nil || len(s.old) > 0 {
		s.t.Fatalf("it holds the journal: %v, %v; shows %+v; and keeps %v", holds, err, s.Status(), s.old)
	}
}

func (s *site) alarm(code string) string {
	for _, a := range s.alarms.List() {
		if a.Code == code {
			return a.Detail
		}
	}
	return ""
}

func (s *site) rules(document string) []byte {
	parsed, err := rules.Parse("rules", []byte(document), rules.Options{Members: []string{"a"}})
	s.must(err)
	return parsed.Record()
}

func TestEventsArePublishedAndTheRestIsReported(t *testing.T) {
	s := newSite(t, 1)
	lost := s.Lose("c", 0)
	shipped, ids := write(lost, "shipped", 30, 200)
	s.take(shipped...)
	id := sagaevent.Ref{Saga: "pay", ID: "o"}.CommandID(saga.Move{Kind: saga.SendCommand}).String()
	command := strings.Replace(foldtest.Event(id, "charge", "o", "1"), `"test"`, `"replicator/sagas/pay"`, 1)
	mixed := lost.Publish("s", foldtest.Event("before", "t", "k", "1"), command, foldtest.Event("after", "t", "k", "1"))
	record := func(topic string, record []byte) *batch.Batch {
		return lost.Write(batch.Draft{Kind: batch.Control, Stream: topic, Body: record})
	}
	s.rejoin(append(shipped, mixed, lost.Write(batch.Draft{}), lost.Publish("saga.pay", foldtest.Event("d", "saga.started", "o", "1")),
		record(fold.RulesTopic, s.rules("retention: 1h")), record(consumers.Topic, []byte("cursor")),
		record(control.DeadLettersTopic, control.DeadLetters{Stream: "s", Events: [][]byte{[]byte(foldtest.Event("m", "message.rejected", "k", "1"))}, Reasons: []string{"bad"}}.Encode()),
		record(keyed.DecisionTopic("s"), keyed.DecisionRecord(uuid.Max, []byte(foldtest.Event("x", "conflict.decided", "k", "1")), conflict.Decision{})))...)

	s.full = true
	s.rest()
	s.rest()
	if s.Status() == nil || *s.Status() != (wire.Stranded{Left: 7}) || s.alarm("disk-share") == "" {
		t.Fatalf("with a full disk it shows %+v and %v", s.Status(), s.alarms.List())
	}
	s.deleted = func() {
		if *s.Status() != (wire.Stranded{Published: 2, Reported: 5}) {
			t.Errorf("at the end it shows %+v", s.Status())
		}
	}
	s.full = false
	s.rest()
	s.expectFinished()
	s.expect("s", "id", append(ids, "before", "after")...)
	s.expect(derived.Rejected, "data.event.type", "charge", "saga.started", "rules.changed", "message.rejected", "conflict.decided")
	s.expect("saga.pay", "id")
	if got := s.read("s", "[id,time]", journal.Live, vclock.Clock{mixed.Place(0).Dot}); !slices.Equal(got, []string{fmt.Sprintf(`["after","%s"]`, mixed.Stamp)}) {
		t.Errorf("a reader that had the first event gets %v; want the last, with its first stamp as its time", got)
	}
	if s.fold.Progress().Rules.Version != 0 {
		t.Error("the stranded rules took effect")
	}
}

// The journal holds one branch past a cut, and the old one holds more of that branch, or another.
func TestEachEventCountsOnceWhereverItCrashes(t *testing.T) {
	foldtest.CollectRarely(t)
	for seed := range uint64(8) {
		s := newSite(t, seed)
		lost := s.Lose("c", 0)
		common, want := write(lost, "common", 3, 10)
		other := *lost
		void, voidIDs := write(lost, "void", 12, 40<<10)
		old, oldIDs := write(lost, "more", 12, 40<<10)
		want = slices.Concat(want, voidIDs, oldIDs)
		if seed%2 == 0 {
			old = slices.Concat(void, old)
		} else {
			old, _ = write(&other, "more", 12, 40<<10)
			want = slices.Concat(want[:3], oldIDs, voidIDs)
		}
		s.take(slices.Concat(common, void)...)
		s.must(s.dir.Journal.Cut(batch.Cuts{{Member: member.Of(lost.Origin), Seq: 3}}))
		s.rejoin(slices.Concat(common, old)...)
		s.deleted = func() {
			if got := s.read("s", "id", journal.Settled, nil); !slices.Contains(got, "more11") {
				t.Fatalf("seed %d: the old journal is deleted when only %v have settled", seed, got)
			}
		}
		for steps := 0; s.Status() != nil; steps++ {
			holds, err := s.Holds()
			s.must(err)
			if steps > 1e5 || !holds && !slices.Contains(s.read("s", "id", journal.Settled, nil), "void11") {
				t.Fatalf("seed %d: after %d steps it shows %+v, and holds the journal: %v", seed, steps, s.Status(), holds)
			}
			_, err = s.parts()[s.rng.IntN(5)]()
			s.must(err)
			if steps < 300 && s.rng.IntN(40) == 0 {
				s.crash(longAway)
			}
		}
		s.rest()
		s.crash(longAway)
		s.rest()
		s.expectFinished()
		s.expect("s", "id", want...)
		if events, _ := s.dir.Journal.Heads().Totals(); events != uint64(len(want)) {
			t.Fatalf("seed %d: the journal has %d events; want %d", seed, events, len(want))
		}
	}
}

func TestAForkedBranchKnowsNothingOfTheOther(t *testing.T) {
	s := newSite(t, 1)
	lost := s.Lose("c", 0)
	common := lost.Write(batch.Draft{Kind: batch.Control, Stream: fold.RulesTopic, Body: s.rules("streams: {s: {conflicts: {policy: last-writer-wins}}}")})
	other := *lost
	kept := lost.Publish("s", foldtest.Event("kept", "t", "k", "1"))
	s.take(common, kept)
	s.rejoin(common, other.Publish("s", foldtest.Event("j1", "t", "j", "1")), other.Publish("s", foldtest.Event("k1", "t", "k", "1"), foldtest.Event("j2", "t", "j", "2")))
	s.rest()
	s.expectFinished()
	s.expect(derived.Conflicts, "data.[loser.id,winner.id]", `["k1","kept"]`)
	if got := s.read("s", "id", journal.Live, kept.Clock()); !slices.Equal(got, []string{"j1", "k1", "j2"}) {
		t.Errorf("a reader of the other branch gets %v", got)
	}
}

func TestAnEventThatIsStrandedTwiceKeepsItsFirstCopy(t *testing.T) {
	s := newSite(t, 1)
	first := s.Lose("c", 0).Publish("s", foldtest.Event("twice", "t", "k", "1"))
	bs, second := branches{}, s.Lose("d", 0)
	bs.note(first, s.dir.Journal)
	runs, err := bs.runsOf(first)
	s.must(err)
	s.Advance(time.Minute)
	again := second.Write(runs[0].draft)
	s.take(s.Lose("e", 0).Write(batch.Draft{Kind: batch.Control, Stream: fold.RulesTopic, Body: s.rules("dedup_window: 1m\nstreams: {s: {conflicts: {policy: manual}}}")}))
	s.rejoin(again, second.Publish("s", foldtest.Event("next", "t", "k", "2")))
	s.rest()
	s.expect("s", "time", first.Stamp.String(), (again.Stamp + 1).String())
	s.expect(derived.Conflicts, "type")
	for _, had := range []*batch.Batch{first, again} {
		if got := s.read("s", "id", journal.Live, had.Clock()); !slices.Equal(got, []string{"next"}) {
			t.Errorf("a reader that had the copy of %s gets %v", had.Origin, got)
		}
	}
}

func TestAForkBelowWhatIsTrimmedIsPublishedAgain(t *testing.T) {
	s := newSite(t, 1)
	lost := s.Lose("c", 0)
	common, _ := write(lost, "common", 3, 10)
	other := *lost
	// This branch is stamped before the one that the mesh keeps, as after a rollback with a slow clock.
	forked, _ := write(&other, "forked", 3, 10)
	kept, _ := write(lost, "kept", 5, 10)
	s.take(slices.Concat(common, kept)...)
	s.rest()
	s.dir.Journal.RollBefore(vclock.StampOf(s.Now))
	s.rest()
	s.must(s.dir.Journal.Trim(func(stamp vclock.Stamp, _ vclock.Clock) bool { return stamp < vclock.StampOf(s.Now) }))
	if !s.dir.Journal.Trimmed().Has(kept[4].Last()) {
		t.Fatal("nothing was trimmed")
	}
	later, _ := write(&other, "later", 3, 10)
	for folder, c := range map[string]struct {
		old  []*batch.Batch
		held int
	}{
		"whole":  {slices.Concat(common, kept), 8},
		"forked": {slices.Concat(common, forked, later), 0},
	} {
		s.store(folder, c.old)
		h, err := survey(&Options{Journal: s.dir.Journal, Fold: s.fold, FS: s.disk}, folder)
		s.must(err)
		// Nothing vouches for the common batches below a fork, so they are left to dedup.
		for i, b := range c.old {
			if has, err := h.has(b.Last(), b.Hash, b.Stamp); err != nil || has != (i < c.held) {
				t.Errorf("%s: batch %d is in the history: %v, %v", folder, i, has, err)
			}
		}
	}
}

// rosterOf is a fold that has another roster.
type rosterOf struct {
	Fold
	roster *membership.Roster
}

func (f rosterOf) Progress() fold.Progress { return fold.Progress{Roster: f.roster} }

func TestARemovedRegionDoesNotVouchForABranchOfAnother(t *testing.T) {
	s := newSite(t, 1)
	lost := s.Lose("c", 0)
	other := *lost
	forked, _ := write(&other, "forked", 1, 10)
	// The witness took the branch that the mesh does not keep.
	witness := s.Lose("d", 0)
	witness.Held = witness.Held.With(forked[0])
	confirmation := witness.Write(batch.Draft{})
	kept, _ := write(lost, "kept", 5, 10)
	s.take(kept...)
	s.rest()
	s.dir.Journal.RollBefore(vclock.StampOf(s.Now))
	s.rest()
	s.must(s.dir.Journal.Trim(func(stamp vclock.Stamp, _ vclock.Clock) bool { return stamp < vclock.StampOf(s.Now) }))
	s.store("old", []*batch.Batch{forked[0], confirmation})

	for until, want := range map[vclock.Stamp]bool{0: true, 1: false} {
		roster := &membership.Roster{Tenures: []membership.Tenure{{Member: member.Of(lost.Origin), Until: 1}, {Member: member.Of(witness.Origin), Until: until}}}
		h, err := survey(&Options{Journal: s.dir.Journal, Fold: rosterOf{s.fold, roster}, FS: s.disk}, "old")
		s.must(err)
		if has, err := h.has(forked[0].Last(), forked[0].Hash, forked[0].Stamp); err != nil || has != want {
			t.Errorf("with the witness removed at %d, the mesh has the batch: %t, %v", until, has, err)
		}
	}
}

func TestADamagedJournalGivesWhatItCanAndIsKept(t *testing.T) {
	for name, c := range map[string]struct {
		harm func(data []byte) []byte
		most int
	}{
		"a commit":   {func(data []byte) []byte { data[len(data)/2] ^= 1; return data }, 1},
		"the header": {func(data []byte) []byte { data[12] ^= 1; return data }, 0},
		"cut short":  {func(data []byte) []byte { return data[:len(data)/2] }, 6},
	} {
		s := newSite(t, 1)
		batches, ids := write(s.Lose("c", 0), "e", 40, 200)
		s.rejoin(batches...)
		const path = "old/000000000002.log"
		data, err := disk.ReadFile(s.disk, path)
		s.must(err)
		s.must(disk.WriteFile(s.disk, path, c.harm(data)))
		for range 2 {
			s.crash(longAway)
			s.rest()
			got := s.read("s", "id", journal.Settled, nil)
			if missing := len(ids) - len(got); missing > c.most || missing < min(1, c.most) || got[len(got)-1] != "e39" {
				t.Errorf("%s: %v were published", name, got)
			}
			if !strings.Contains(s.alarm("stranded-damaged"), path) || len(s.old) != 1 || s.Status() != nil {
				t.Errorf("%s: the alarms are %v, it keeps %v, and shows %v", name, s.alarms.List(), s.old, s.Status())
			}
		}
	}
}

func TestEventsPastTheDedupWindowRaiseAnAlarm(t *testing.T) {
	for _, away := range []time.Duration{0, longAway} {
		s := newSite(t, 1)
		s.rejoin(s.Lose("c", 0).Publish("s", foldtest.Event("e", "t", "k", "1")))
		s.crash(away)
		s.rest()
		if (s.alarm("stranded-old") != "") != (away > 0) {
			t.Errorf("after %v the alarms are %v", away, s.alarms.List())
		}
	}
}

func TestAMembersBatchIsWaitedFor(t *testing.T) {
	s := newSite(t, 1)
	b, err := batch.Build(batch.Draft{}, batch.Author{Origin: s.dir.Self}, 1)
	s.must(err)
	j, err := journal.Open(journal.Options{FS: s.disk, Dir: "empty"})
	s.must(err)
	p := newPass(history{opts: &Options{Journal: j, Fold: s.fold}}, &voided{})
	p.pending = b
	if _, moved, err := p.next(); moved || err != nil {
		t.Fatalf("it did not wait: %v", err)
	}
	s.must(j.Append([]*batch.Batch{b}))
	if stranded, moved, err := p.next(); stranded != nil || !moved || err != nil {
		t.Fatalf("once the batch has come: %v, %v, %v", stranded, moved, err)
	}
}
