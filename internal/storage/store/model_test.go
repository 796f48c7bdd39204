package store

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// tiny makes a few hundred keys span many blocks, segments and remappings.
var tiny = Options{NoSync: true, BlockSize: 48, SegmentSize: 400, MapSize: 1}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openAt(t testing.TB, path string, opts Options) *Store {
	t.Helper()
	s, err := Open(path, opts)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func openNew(t testing.TB, opts Options) *Store {
	return openAt(t, filepath.Join(t.TempDir(), "state.db"), opts)
}

// quiesce does all background work.
func quiesce(t testing.TB, s *Store) {
	t.Helper()
	for worked := true; worked; {
		var err error
		worked, err = s.Step()
		must(t, err)
	}
}

type model map[string]string

func inRange(key string, from, to []byte) bool {
	return key >= string(from) && (to == nil || key < string(to))
}

func (m model) checkScan(t *testing.T, s *Store, from, to []byte, limit int) {
	t.Helper()
	var keys, want, got []string
	for k := range m {
		if inRange(k, from, to) {
			keys = append(keys, k)
		}
	}
	slices.Sort(keys)
	for _, k := range keys[:min(limit, len(keys))] {
		want = append(want, k, m[k])
	}
	s.Scan(from, to, func(k, v []byte) bool {
		got = append(got, string(k), string(v))
		return len(got) < 2*limit
	})
	must(t, s.Err())
	if !slices.Equal(got, want) {
		t.Fatalf("Scan(%q, %q)\n got %q\nwant %q", from, to, got, want)
	}
}

func (m model) checkGet(t *testing.T, s *Store, key []byte) {
	t.Helper()
	want, present := m[string(key)]
	if got, found := s.Get(key); found != present || string(got) != want {
		t.Fatalf("Get(%q) = %q, %t, want %q, %t (Err: %v)", key, got, found, want, present, s.Err())
	}
}

func (m model) checkAll(t *testing.T, s *Store) {
	t.Helper()
	m.checkScan(t, s, nil, nil, len(m)+1)
	for k := range m {
		m.checkGet(t, s, []byte(k))
	}
}

// awkwardKey favours keys that are prefixes of each other, end in zeros, or
// agree for longer than an abbreviation.
func awkwardKey(rng *rand.Rand) []byte {
	key := []byte([]string{"", "a", "a long shared prefix/", "\xff\xff"}[rng.IntN(4)])
	for range rng.IntN(6) {
		key = append(key, "\x00ab\xff"[rng.IntN(4)])
	}
	return key
}

func TestStoreAnswersAsASortedMapWould(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { exercise(t, seed) })
	}
}

func exercise(t *testing.T, seed uint64) {
	rng := rand.New(rand.NewPCG(seed, 0))
	opts := tiny
	opts.SegmentSize <<= seed % 4 * 2
	if seed%3 == 0 {
		opts.MapSize = 0
	}
	s := openNew(t, opts)
	now := model{}
	checkpoints := []model{{}}
	checkpointOdds, stepOdds := 2+rng.IntN(30), rng.IntN(60)
	for op := range 4000 {
		key := awkwardKey(rng)
		switch n := rng.IntN(1000); {
		case n < 450:
			value := strings.Repeat(fmt.Sprint(op, "."), rng.IntN(5)*rng.IntN(4)*rng.IntN(4))
			s.Put(key, []byte(value))
			now[string(key)] = value
		case n < 600:
			key = fmt.Appendf(nil, "queue/%05d", op)
			s.Put(key, key)
			now[string(key)] = string(key)
		case n < 700:
			s.Delete(key)
			delete(now, string(key))
		case n < 712:
			to := awkwardKey(rng)
			if n < 708 {
				key = append(key, 'a')
				to = PrefixEnd(key)
			} else if n < 710 {
				key, to = []byte("queue/"), fmt.Appendf(nil, "queue/%05d", rng.IntN(op+1))
			} else if rng.IntN(8) == 0 {
				to = nil
			}
			s.DeleteRange(key, to)
			maps.DeleteFunc(now, func(k, _ string) bool { return inRange(k, key, to) })
		case n < 770:
			now.checkScan(t, s, key, awkwardKey(rng), 1+rng.IntN(30))
		case n < 773: // a crash leaves the file as it is
			image, err := os.ReadFile(s.path)
			must(t, err)
			must(t, os.WriteFile(s.path+".crash", image, 0o600))
			crashed := openAt(t, s.path+".crash", opts)
			checkpoints[s.Durable()].checkAll(t, crashed)
			quiesce(t, crashed)
			checkpoints[s.Durable()].checkAll(t, crashed)
			must(t, crashed.Close())
		case n < 774:
			must(t, s.Close())
			s = openAt(t, s.path, opts)
			checkpoints = checkpoints[len(checkpoints)-1:]
			now = maps.Clone(checkpoints[0])
			now.checkAll(t, s)
		default:
			now.checkGet(t, s, key)
		}
		if rng.IntN(1000) < checkpointOdds {
			if got := s.Checkpoint(); got != uint64(len(checkpoints)) {
				t.Fatalf("checkpoint %d was numbered %d", len(checkpoints), got)
			}
			checkpoints = append(checkpoints, maps.Clone(now))
		}
		if rng.IntN(1000) < stepOdds {
			_, err := s.Step()
			must(t, err)
		}
	}
	must(t, s.Sync())
	quiesce(t, s)
	now.checkAll(t, s)
}
