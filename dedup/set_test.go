package dedup

import (
	"errors"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func idRange(from, n int) []uuid.UUID {
	ids := make([]uuid.UUID, n)
	for i := range ids {
		le.PutUint64(ids[i][:], uint64(from+i))
	}
	return ids
}

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "seen.db") }

func openSet(t *testing.T, path string, opts Options) *Set {
	t.Helper()
	opts.NoSync = true
	s, err := Open(path, opts)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func add(t *testing.T, s *Set, from, n, second int) {
	t.Helper()
	_, err := s.Add("s", idRange(from, n), time.Unix(int64(second), 0))
	must(t, err)
}

func countSeen(t *testing.T, s *Set, from, n int) int {
	t.Helper()
	seen, err := s.Seen("s", idRange(from, n))
	must(t, err)
	return len(slices.DeleteFunc(seen, func(seen bool) bool { return !seen }))
}

// crashed opens a copy of the file as it stands.
func crashed(t *testing.T, s *Set) *Set {
	image, err := os.ReadFile(s.index.path)
	must(t, err)
	path := newPath(t)
	must(t, os.WriteFile(path, image, 0o600))
	return openSet(t, path, Options{})
}

func TestSetAnswersAsAMapWould(t *testing.T) {
	type scoped struct {
		scope string
		id    uuid.UUID
	}
	for seed := range uint64(6) {
		rng := rand.New(rand.NewPCG(seed, 0))
		path, opts := newPath(t), Options{SpillAt: []int{1, 40, 0}[seed%3]}
		s, added, before := openSet(t, path, opts), map[scoped]int64{}, int64(1)
		for now := int64(1); now < 400; now++ {
			switch rng.IntN(20) {
			case 0, 1, 2:
				must(t, s.Sync())
			case 3:
				before = max(before, now-rng.Int64N(150))
			case 4:
				must(t, s.Close())
				s = openSet(t, path, opts)
			}
			s.Expire(time.Unix(before, 0))
			scope := []string{"", "a"}[rng.IntN(2)]
			ids, expected := []uuid.UUID{}, []bool{}
			for range rng.IntN(12) {
				k := scoped{scope, idRange(rng.IntN(300), 1)[0]}
				ids, expected = append(ids, k.id), append(expected, added[k] >= before)
				if added[k] < before {
					added[k] = now
				}
			}
			seen, err := s.Add(scope, ids, time.Unix(now, 0))
			must(t, err)
			if !slices.Equal(seen, expected) {
				t.Fatalf("seed %d, second %d: got %v, want %v", seed, now, seen, expected)
			}
		}
	}
}

func TestCrashKeepsWhatWasSynced(t *testing.T) {
	s := openSet(t, newPath(t), Options{})
	add(t, s, 0, 10, 1)
	must(t, s.Sync())
	add(t, s, 10, 10, 2)
	want(t, "ids after a crash", countSeen(t, crashed(t, s), 0, 20), 10)
}

func TestSyncFreesExpiredIDs(t *testing.T) {
	s := openSet(t, newPath(t), Options{SpillAt: 10})
	add(t, s, 0, 10, 1)
	add(t, s, 10, 10, 5)
	s.Expire(time.Unix(2, 0))
	must(t, s.Sync())
	want(t, "ids in the file", countSeen(t, crashed(t, s), 0, 20), 10)
}

func TestEachIDIsNewToOneGoroutine(t *testing.T) {
	s := openSet(t, newPath(t), Options{SpillAt: 50})
	var fresh atomic.Int64
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for i := range 300 {
				if seen, err := s.Add("s", idRange(i, 1), time.Unix(1, 0)); err != nil {
					t.Error(err)
				} else if !seen[0] {
					fresh.Add(1)
				}
			}
		})
	}
	wg.Wait()
	want(t, "new ids", fresh.Load(), 300)
}

func TestMistakesAreErrors(t *testing.T) {
	for _, opts := range []Options{{SpillAt: -1}, {SpillAt: math.MaxInt}, {FilterCache: -1}} {
		if _, err := Open(newPath(t), opts); err == nil {
			t.Errorf("%+v was taken", opts)
		}
	}
	_, err := Open(filepath.Join(newPath(t), "no", "folder"), Options{})
	wantError(t, err, fs.ErrNotExist)
	wantError(t, Verify(t.Context(), newPath(t), nil, nil), fs.ErrNotExist)

	s := openSet(t, newPath(t), Options{})
	_, err = Open(s.index.path, Options{})
	wantError(t, err, ErrLocked)
	want(t, "the error allows for this process", strings.Contains(err.Error(), "this process"), true)
	if _, err := s.Add("s", idRange(0, 1), time.Time{}); err == nil {
		t.Error("the zero time was taken")
	}
	must(t, s.Close())
	for _, s := range []*Set{s, new(Set)} {
		s.Expire(time.Unix(1, 0))
		_, err = s.Add("s", idRange(0, 1), time.Unix(1, 0))
		wantError(t, err, ErrClosed)
		wantError(t, s.Sync(), ErrClosed)
		must(t, s.Close())
	}
}

func TestAFileOfNoBytesIsNewAndOneOfAFewIsDamaged(t *testing.T) {
	path := newPath(t)
	s := openSet(t, path, Options{})
	add(t, s, 0, 10, 1)
	must(t, s.Close())
	must(t, os.Truncate(path, 1))
	_, err := Open(path, Options{})
	wantError(t, err, ErrDamaged)
	must(t, os.Truncate(path, 0))
	want(t, "ids", countSeen(t, openSet(t, path, Options{}), 0, 10), 0)
}
