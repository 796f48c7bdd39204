package store

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"testing"
)

// filled returns a closed store, its content and its file.
func filled(t *testing.T) (*Store, model, []byte) {
	s := openNew(t, Options{NoSync: true, BlockSize: 256, SegmentSize: 6000})
	want := model{}
	for i := range 400 {
		key, value := fmt.Sprintf("key%04d", i*7%400), strings.Repeat(fmt.Sprintf("<%d>", i), 20)
		s.Put([]byte(key), []byte(value))
		want[key] = value
		if i%200 == 199 {
			must(t, s.Sync())
		}
	}
	must(t, s.Close())
	image, err := os.ReadFile(s.path)
	must(t, err)
	return s, want, image[:s.file.size]
}

func wantDamage(t *testing.T, err error, path string) {
	t.Helper()
	if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), path) {
		t.Fatalf("got %v, want ErrDamaged naming the file", err)
	}
}

func TestDamageIsNeverData(t *testing.T) {
	s, want, image := filled(t)
	rng := rand.New(rand.NewPCG(1, 0))
	page, noticed := s.file.pageSize, 0
	for trial := range 600 {
		// The first two pages are bbolt's commit records: see the package comment.
		broken, at := bytes.Clone(image), 2*page+rng.IntN(len(image)-2*page)
		switch trial % 3 {
		case 0:
			broken[at] ^= 1 << rng.IntN(8)
		case 1:
			clear(broken[at/page*page:][:page])
		case 2:
			broken = broken[:at]
		}
		must(t, os.WriteFile(s.path, broken, 0o600))
		if err := readAll(t, s.path, want); err != nil {
			wantDamage(t, err, s.path)
			noticed++
		}
	}
	if noticed < 400 {
		t.Errorf("only %d trials hit anything", noticed)
	}
}

// readAll fails the test if the store is wrong without saying so.
func readAll(t *testing.T, path string, want model) error {
	s, err := Open(path, Options{NoSync: true, MapSize: 1 << 20})
	if err != nil {
		return err
	}
	defer s.Close()
	for key, value := range want {
		if got, found := s.Get([]byte(key)); found && string(got) != value || !found && s.Err() == nil {
			t.Fatalf("Get(%s) = %q, %t", key, got, found)
		}
	}
	seen := 0
	s.Scan(nil, nil, func(k, v []byte) bool {
		seen++
		if want[string(k)] != string(v) {
			t.Fatalf("Scan gave %q = %q", k, v)
		}
		return true
	})
	if seen != len(want) && s.Err() == nil {
		t.Fatalf("Scan gave %d keys of %d", seen, len(want))
	}
	return s.Err()
}

func TestNothingIsWrittenAfterDamage(t *testing.T) {
	s, _, image := filled(t)
	image = bytes.ReplaceAll(image, []byte("<1><1>"), []byte("<2><2>"))
	must(t, os.WriteFile(s.path, image, 0o600))
	s = openAt(t, s.path, tiny)
	s.Put([]byte("frozen"), nil)
	s.Checkpoint()
	if value, found := s.Get([]byte("key0007")); found {
		t.Fatalf("found %q", value)
	}
	s.Put([]byte("later"), nil)
	for _, err := range []error{s.Err(), s.Sync(), s.Run(t.Context()), s.Close()} {
		wantDamage(t, err, s.path)
	}
	after, err := os.ReadFile(s.path)
	must(t, err)
	if s.Durable() != 0 || !bytes.Equal(after, image) {
		t.Error("a checkpoint was written")
	}
}

func TestFaultIsDamage(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a mapped file cannot be truncated")
	}
	s, _, _ := filled(t)
	s = openAt(t, s.path, tiny)
	must(t, os.Truncate(s.path, int64(2*s.file.pageSize)))
	s.Scan(nil, nil, func(k, _ []byte) bool {
		t.Errorf("found %q", k)
		return true
	})
	wantDamage(t, s.Err(), s.path)
}

func TestOtherFileIsLeftAlone(t *testing.T) {
	path, text := t.TempDir()+"/notes.txt", bytes.Repeat([]byte("notes\n"), 5000)
	must(t, os.WriteFile(path, text, 0o600))
	_, err := Open(path, tiny)
	wantDamage(t, err, path)
	if after, _ := os.ReadFile(path); !bytes.Equal(after, text) {
		t.Error("the file was changed")
	}
}

func TestDamagedPageLengthIsNotFreed(t *testing.T) {
	s, _, image := filled(t)
	const overflowField = 12 // of a bbolt page header
	page := bytes.Index(image, []byte("<1><1>")) / s.file.pageSize * s.file.pageSize
	for !bytes.HasPrefix(image[page+32:], segmentKey) {
		page -= s.file.pageSize
	}
	image[page+overflowField+2]++
	must(t, os.WriteFile(s.path, image, 0o600))
	s = openAt(t, s.path, tiny)
	s.DeleteRange(nil, nil)
	err := s.Sync()
	wantDamage(t, err, s.path)
	if !strings.Contains(err.Error(), "wrong length") {
		t.Errorf("got %v", err)
	}
}
