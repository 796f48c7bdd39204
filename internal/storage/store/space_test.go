package store

import (
	"os"
	"testing"
)

var modest = Options{NoSync: true, SegmentSize: 32 << 10}

func storedBytes(s *Store) (n int) {
	for _, r := range s.view.Load().runs {
		for _, p := range r.parts {
			n += p.size
		}
	}
	return n
}

func fileBytes(t testing.TB, s *Store) int {
	info, err := os.Stat(s.path)
	must(t, err)
	return int(info.Size())
}

func TestQueuesStayLevelAndFallBack(t *testing.T) {
	const perRound, kept, rounds = 200, 2000, 300
	s := openNew(t, modest)
	queues, value := []string{"a", "b", "c"}, make([]byte, 100)
	var early int
	for round := range rounds {
		for _, q := range queues {
			for i := range perRound {
				s.Put(numbered(q, round*perRound+i), value)
			}
			s.DeleteRange([]byte(q), numbered(q, max((round+1)*perRound-kept, 0)))
		}
		s.Checkpoint()
		quiesce(t, s)
		if live := len(queues) * kept * 110; storedBytes(s) > 3*live/2 {
			t.Fatalf("round %d: %d bytes stored for %d live", round, storedBytes(s), live)
		}
		if round == rounds/4 {
			early = fileBytes(t, s)
		}
	}
	if late := fileBytes(t, s); late > early*5/4 {
		t.Errorf("the file grew from %d to %d bytes", early, late)
	}
	for _, q := range queues {
		s.DeleteRange([]byte(q), numbered(q, rounds*perRound-1))
	}
	s.Checkpoint()
	quiesce(t, s)
	if n := storedBytes(s); n > 4<<10 || len(s.file.stored) > len(queues) {
		t.Errorf("%d bytes in %d segments remain for three keys", n, len(s.file.stored))
	}
}

func TestDeletedKeysAreReclaimed(t *testing.T) {
	s := openNew(t, modest)
	for i := range 5000 {
		s.Put(numbered("k", i), make([]byte, 50))
	}
	must(t, s.Sync())
	for i := range 5000 {
		s.Delete(numbered("k", i))
	}
	s.Checkpoint()
	quiesce(t, s)
	if len(s.file.stored) != 0 {
		t.Errorf("%d segments remain", len(s.file.stored))
	}
}

func TestSmallCheckpointsStaySmall(t *testing.T) {
	s := openNew(t, Options{NoSync: true})
	for i := range 500 {
		s.Put([]byte("position"), numbered("", i))
		s.Put(numbered("q", i), make([]byte, 30))
		s.DeleteRange([]byte("q"), numbered("q", i/2))
		must(t, s.Sync())
	}
	if runs, size := len(s.view.Load().runs), fileBytes(t, s); runs != 1 || size > 256<<10 {
		t.Errorf("%d runs in a file of %d bytes", runs, size)
	}
}

func TestRunsAreBoundedWithoutAWorker(t *testing.T) {
	s := openNew(t, tiny)
	for i := range 2000 {
		s.Put(numbered("k", i*7919%2000), make([]byte, 30))
		if i%10 == 0 {
			s.Checkpoint()
		}
		if runs := len(s.view.Load().runs); runs > 21 {
			t.Fatalf("%d runs", runs)
		}
	}
	must(t, s.Err())
}

func TestAscendingKeysAreNotRewritten(t *testing.T) {
	s := openNew(t, modest)
	for i := range 20000 {
		s.Put(numbered("k", i), make([]byte, 100))
		if i%1000 == 999 {
			s.Checkpoint()
			quiesce(t, s)
		}
	}
	if written, kept := int(s.file.nextID), len(s.file.stored); written > kept*3/2 {
		t.Errorf("%d segments were written to keep %d", written, kept)
	}
}

func TestCrashWithinACheckpointLeavesNoTrace(t *testing.T) {
	s := openNew(t, tiny)
	s.Put([]byte("kept"), nil)
	must(t, s.Sync())
	s.file.add(&record{key: []byte("staged")})
	s.file.endSegment()
	must(t, s.stage())
	must(t, s.Close())

	s = openAt(t, s.path, tiny)
	model{"kept": ""}.checkAll(t, s)
	s.Delete([]byte("kept"))
	must(t, s.Sync())
	quiesce(t, s)
	must(t, s.Close())
	s = openAt(t, s.path, tiny)
	if len(s.file.stored) != 0 {
		t.Errorf("%d segments remain", len(s.file.stored))
	}
}
