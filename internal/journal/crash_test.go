package journal

import (
	"errors"
	"fmt"
	"syscall"
	"testing"

	"replicator/internal/journal/batch/batchtest"
	"replicator/internal/storage/disk"
	"replicator/internal/storage/disk/memdisk"
)

// crashRun writes one history through a series of processes, each of which ends
// at a random operation: by a power cut, or by an error from the disk. It notes
// in hit where they ended.
func crashRun(seed uint64, wrap func(disk.FS) disk.FS, hit map[string]bool) error {
	rng := batchtest.Rand(seed)
	all, fs := history(rng, 120), memdisk.New(1<<30)
	// durable batches were acknowledged or seen. The commit in doubt ends at tried.
	var durable, tried, trimmed, mayTrim int
	for durable < len(all) {
		phase, left, struck, booted := "open", rng.IntN(8<<rng.IntN(5)), false, fs
		booted.Inject(func(op, _ string) error {
			if phase == "check" {
				return nil
			}
			left--
			if left != -1 {
				return nil
			}
			struck = true
			if rng.IntN(2) == 0 {
				hit["crash "+phase+" "+op], fs = true, booted.Crash(rng)
				return nil
			}
			hit["error "+phase+" "+op] = true
			return syscall.EIO
		})
		j, err := Open(Options{FS: wrap(booted), Dir: dir, SegmentSize: 3000})
		if err == nil && fs == booted {
			phase = "check"
			held, gone := covered(all, j.Heads()), covered(all, j.Trimmed())
			if held != durable && held != tried || gone < trimmed || gone > mayTrim {
				return fmt.Errorf("holds batches %d to %d; want %d..%d to %d or %d", gone, held, trimmed, mayTrim, durable, tried)
			}
			if err := holds(j, all[:held]); err != nil {
				return err
			}
			durable, tried, trimmed = held, held, gone
		}
		for err == nil && durable < len(all) && fs == booted {
			if n := rng.IntN(20); n == 0 {
				phase = "close"
				err = j.Close()
				break
			} else if n < 4 {
				phase, mayTrim = "trim", max(mayTrim, rng.IntN(durable+1))
				err = trim(j, all[:mayTrim])
				trimmed = covered(all, j.Trimmed())
				continue
			}
			phase, tried = "append", min(len(all), durable+1+rng.IntN(6))
			err = j.Append(all[durable:tried])
			if err == nil {
				durable = tried
			} else if j.Append(all[durable:tried]) == nil || covered(all, j.Heads()) != durable {
				return errors.New("a failed commit is visible, or the journal went on after it")
			}
		}
		if err != nil && !struck {
			return err
		}
		if rng.IntN(3) == 0 {
			fs = fs.Crash(rng)
		}
	}
	j, err := Open(Options{FS: fs.Crash(rng), Dir: dir})
	if err != nil {
		return err
	}
	return holds(j, all)
}

func TestCrashesAndErrorsLoseNothingAcknowledged(t *testing.T) {
	hit := map[string]bool{}
	for seed := range uint64(300) {
		if err := crashRun(seed, func(fs disk.FS) disk.FS { return fs }, hit); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
	for phase, ops := range map[string][]string{
		"open":   {"mkdirall", "syncdir", "list", "open", "size", "readat", "remove", "create", "writeat", "truncate", "sync", "rename"},
		"append": {"writeat", "sync", "truncate", "create", "rename", "syncdir", "open"},
		"trim":   {"open", "readat", "create", "writeat", "sync", "rename", "syncdir", "remove"},
		"close":  {"sync"},
	} {
		for _, op := range ops {
			if at := phase + " " + op; !hit["crash "+at] || !hit["error "+at] {
				t.Errorf("no seed tried both faults at %s", at)
			}
		}
	}
}

type (
	noSync     struct{ disk.FS }
	noSyncFile struct{ disk.File }
	noSyncDir  struct{ disk.FS }
)

func (fs noSync) Open(path string) (disk.File, error) {
	f, err := fs.FS.Open(path)
	return noSyncFile{f}, err
}
func (noSyncFile) Sync() error         { return nil }
func (noSyncDir) SyncDir(string) error { return nil }

func TestTheCrashTestNoticesMissingSyncs(t *testing.T) {
	for name, wrap := range map[string]func(disk.FS) disk.FS{
		"Sync":    func(fs disk.FS) disk.FS { return noSync{fs} },
		"SyncDir": func(fs disk.FS) disk.FS { return noSyncDir{fs} },
	} {
		failed := 0
		for seed := range uint64(20) {
			if crashRun(seed, wrap, map[string]bool{}) != nil {
				failed++
			}
		}
		if failed < 15 {
			t.Errorf("only %d of 20 seeds fail when %s does nothing", failed, name)
		}
	}
}

// After a failed sync the commit can still be read from the kernel's cache,
// though no later sync will write it.
func TestACommitWhoseSyncFailedLeavesNoHole(t *testing.T) {
	rng := batchtest.Rand(1)
	all, fs := history(rng, 30), memdisk.New(1<<30)
	j := open(t, fs, 0)
	fill(t, j, all[:10], 10)
	fs.Inject(func(op, _ string) error { return map[string]error{"sync": syscall.EIO}[op] })
	first := j.Append(all[10:20])
	fs.Inject(nil)
	if again := j.Append(all[10:20]); !errors.Is(first, syscall.EIO) || !errors.Is(again, syscall.EIO) {
		t.Fatalf("got %v, then %v", first, again)
	}
	must(t, errors.Join(holds(j, all[:10]), j.Close()))
	j = open(t, fs, 0)
	fill(t, j, all[covered(all, j.Heads()):], 10)
	must(t, holds(open(t, fs.Crash(rng), 0), all))
}
