package raftlog

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hashicorp/raft"

	"replicator/internal/storage/disk"
	"replicator/internal/storage/disk/memdisk"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func entry(index, term uint64) *raft.Log {
	return &raft.Log{Index: index, Term: term, Data: bytes.Repeat([]byte{byte(index + term)}, int(index%7)*10)}
}

func TestTheLogMatchesAModel(t *testing.T) {
	const seed = 1
	random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
	l, err := Open(disk.OS{}, dir, 200)
	must(t, err)
	terms, first, next := map[uint64]uint64{}, uint64(1), uint64(1)
	for term := range uint64(200) {
		at := first + random.Uint64N(next-first+1)
		switch random.IntN(10) {
		case 0:
			must(t, l.DeleteRange(at, next-1))
			next = at
		case 1:
			must(t, l.DeleteRange(0, at-1))
			first = at
		case 2:
			must(t, l.Close())
			l, err = Open(disk.OS{}, dir, 200)
			must(t, err)
		case 3: // as after a snapshot
			first, next = next+5, next+5
			fallthrough
		default:
			must(t, l.StoreLogs([]*raft.Log{entry(next, term), entry(next+1, term)}))
			terms[next], terms[next+1], next = term, term, next+2
		}
		var got raft.Log
		for i := first; i < next; i++ {
			if err := l.GetLog(i, &got); err != nil || got.Term != terms[i] || !bytes.Equal(got.Data, entry(i, terms[i]).Data) {
				t.Fatalf("seed %d, step %d: entry %d is %+v (%v)", seed, term, i, got, err)
			}
		}
		if err := l.GetLog(next, &got); !errors.Is(err, raft.ErrLogNotFound) {
			t.Fatalf("seed %d, step %d: entry %d is past the end, and gave %v", seed, term, next, err)
		}
	}
	must(t, l.Close())
}

func TestEveryFlippedBitIsFoundAndATornWriteIsTruncated(t *testing.T) {
	dir := t.TempDir()
	l, err := Open(disk.OS{}, dir, 1<<20)
	must(t, err)
	must(t, l.StoreLogs([]*raft.Log{entry(1, 1), entry(2, 1)}))
	must(t, l.Close())
	path := l.path(1)
	sound, err := os.ReadFile(path)
	must(t, err)
	for i := range sound {
		flipped := bytes.Clone(sound)
		flipped[i] ^= 1
		must(t, os.WriteFile(path, flipped, 0o600))
		if _, err := Open(disk.OS{}, dir, 1<<20); err == nil || !strings.Contains(err.Error(), path+" at offset") {
			t.Fatalf("a flip in byte %d: %v", i, err)
		}
	}
	must(t, os.WriteFile(path, appendRecord(sound, entry(3, 1))[:len(sound)+20], 0o600))
	l, err = Open(disk.OS{}, dir, 1<<20)
	must(t, err)
	defer l.Close()
	if last, _ := l.LastIndex(); last != 2 {
		t.Errorf("the log ends at %d", last)
	}
}

func TestTheStateKeepsItsServerOnlyOnceItHasATerm(t *testing.T) {
	dir := t.TempDir()
	for i, want := range []string{"a", "b", "b"} {
		s, err := OpenState(disk.OS{}, dir, string(rune('a'+i)))
		must(t, err)
		if s.Server() != want {
			t.Errorf("start %d: the server is %s", i, s.Server())
		}
		must(t, s.SetUint64([]byte("term"), uint64(i)))
	}
	path := filepath.Join(dir, stateFile)
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, bytes.Replace(data, []byte(`"b"`), []byte(`"c"`), 1), 0o600))
	if _, err := OpenState(disk.OS{}, dir, "d"); err == nil || !strings.Contains(err.Error(), "damaged in "+path) {
		t.Errorf("a changed file: %v", err)
	}
}

func TestAnEntryThatFailedToSyncIsDurableOnceARestartHasTakenIt(t *testing.T) {
	for seed := range uint64(20) {
		fs := memdisk.New(1 << 20)
		l, err := Open(fs, "raft", 1<<20)
		must(t, err)
		must(t, l.StoreLog(entry(1, 1)))
		fs.Inject(func(op, _ string) error {
			if op == "sync" {
				return syscall.EIO
			}
			return nil
		})
		if err := l.StoreLog(entry(2, 1)); !errors.Is(err, syscall.EIO) {
			t.Fatalf("the failing append gave %v", err)
		}
		fs.Inject(nil)

		// The process starts again, finds the entry in the system's cache, and may tell a leader that it has it.
		l, err = Open(fs, "raft", 1<<20)
		must(t, err)
		taken, _ := l.LastIndex()
		l, err = Open(fs.Crash(rand.New(rand.NewPCG(seed, 0))), "raft", 1<<20)
		must(t, err)
		if kept, _ := l.LastIndex(); taken != 2 || kept != taken {
			t.Fatalf("seed %d: the log ended at %d after a restart, and at %d after a loss of power", seed, taken, kept)
		}
	}
}
