package identities

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"replicator/dedup"
	"replicator/vclock"
)

// answers returns all that an index says of the ids that the tests add.
func answers(x *Index) (all []vclock.Place, err error) {
	all = make([]vclock.Place, 2*2000)
	err = x.Find("s", idRange(0, 2000), func(i int, at vclock.Place) {
		all[2*i+slices.Index(testOrigins, at.Origin)] = at
	})
	if err != nil {
		return nil, err
	}
	for _, origin := range testOrigins {
		twins, err := x.Twins(origin, 1, 9999)
		if err != nil {
			return nil, err
		}
		for _, twin := range twins {
			all = append(all, twin.Others...)
		}
	}
	return all, nil
}

func TestDamageIsNeverAWrongAnswer(t *testing.T) {
	const pageSize = 4096
	w := newWriter(t, dedup.Options{SpillAt: 1000})
	w.add(0, 0, 1500, 1)
	w.settle()
	w.add(1, 800, 1000, 2)
	w.settle()
	right, err := answers(w.x)
	must(t, err)
	var used int64
	must(t, w.x.ids.View(func(tx *bolt.Tx) error { used = tx.Size(); return nil }))
	image, err := os.ReadFile(w.path)
	must(t, err)

	dir, tried, caught := t.TempDir(), 0, 0
	try := func(what string, content []byte) {
		tried++
		path := filepath.Join(dir, fmt.Sprint(tried))
		must(t, os.WriteFile(path, content, 0o600))
		defer os.Remove(path)
		x, err := Open(path, dedup.Options{NoSync: true, FilterCache: tried % 2})
		var got []vclock.Place
		if err == nil {
			defer x.Close()
			got, err = answers(x)
			if err != nil {
				want(t, "Commit after damage", x.Commit(nil), err)
				want(t, "Run after damage", x.Run(t.Context()), err)
			}
		}
		switch {
		case errors.Is(err, dedup.ErrDamaged) && strings.Contains(err.Error(), path):
			caught++
		case err != nil:
			t.Fatalf("%s: %v", what, err)
		case !slices.Equal(got, right):
			t.Fatalf("%s: a wrong answer", what)
		}
	}
	rng := rand.New(rand.NewPCG(1, 0))
	// bbolt checks the first two pages itself, and falls back as after a crash.
	for page := 2 * pageSize; page < int(used); page += pageSize {
		zeroed := slices.Clone(image[:used])
		clear(zeroed[page : page+pageSize])
		try(fmt.Sprint("zeros at ", page), zeroed)
		try(fmt.Sprint("truncated at ", page), image[:page])
		for _, within := range []int{16, 64, 256, pageSize} {
			flipped, at := slices.Clone(image[:used]), page+rng.IntN(within)
			flipped[at] ^= 1 << rng.IntN(8)
			try(fmt.Sprint("seed 1, flip at ", at), flipped)
		}
	}
	try("text", []byte(strings.Repeat("not an index\n", 2000)))
	if caught < tried/3 {
		t.Fatalf("only %d of %d faults were met", caught, tried)
	}
}

func TestLostPageOfNotesIsDamage(t *testing.T) {
	w := newWriter(t, dedup.Options{SpillAt: 100})
	w.add(0, 0, 500, 1)
	w.add(1, 0, 500, 2)
	w.settle()
	must(t, w.x.ids.Update(func(tx *bolt.Tx) error { return tx.Bucket(notesBucket).Delete(pageOf(0, 200).key()) }))
	if _, err := w.x.Twins(testOrigins[0], 200, 200); !errors.Is(err, dedup.ErrDamaged) {
		t.Fatalf("got %v, want ErrDamaged", err)
	}
}
