package sim

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"replicator/internal/storage/disk/memdisk"
)

// The stores are real bbolt files. A commit writes free pages and syncs them, and then does the same with one of the
// two commit records that begin the file. So what a crash leaves of a commit is what it leaves of those records.
const (
	stateWrite, stateSync = "state write", "state sync"
	// checksumAt is where the checksum of a commit record begins.
	checksumAt = 72
)

// commitState makes a commit of a store, unless the disk fails before it, or while it is synced.
func (n *node) commitState(path string, bytes int, commit func() error) error {
	err := n.diskFault(stateWrite, path)
	if err == nil {
		err = n.takeRoom(path, int64(bytes))
	}
	if err != nil {
		n.w.counts.StateFaults++
		return err
	}
	before, err := commitRecords(path)
	if err != nil {
		return err
	}
	if err := commit(); err != nil {
		return err
	}
	if err := n.diskFault(stateSync, path); err != nil {
		n.w.counts.StateFaults++
		if n.unsynced[path] == nil {
			n.unsynced[path] = before
		}
		return err
	}
	delete(n.unsynced, path)
	return nil
}

// takeRoom lets a store compete with the journal for a disk that is nearly full. It gives nothing back.
func (n *node) takeRoom(path string, bytes int64) error {
	if n.disk.squeezes == 0 || bytes == 0 {
		return nil
	}
	if n.fs.Used()+bytes > n.disk.capacity {
		n.w.note("%s of %s has no room for %d bytes", filepath.Base(path), n.name, bytes)
		return syscall.ENOSPC
	}
	n.squeeze(n.disk.capacity - bytes)
	return nil
}

func commitRecords(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	records := make([]byte, 2*os.Getpagesize())
	_, err = f.ReadAt(records, 0)
	return records, errors.Join(err, f.Close())
}

// loseUnsynced keeps, loses or tears each commit that was not synced. The files must be closed.
func (n *node) loseUnsynced() {
	w := n.w
	for _, path := range slices.Sorted(maps.Keys(n.unsynced)) {
		if w.oneIn(4) {
			continue
		}
		written := pick(w.chance, 0, w.IntN(checksumAt+1))
		w.note("%s of %s keeps %d bytes of its last commit record", filepath.Base(path), n.name, written)
		if err := tear(path, n.unsynced[path], written); !errors.Is(err, fs.ErrNotExist) {
			w.fail(err)
		}
	}
	clear(n.unsynced)
}

// tear puts the earlier commit records back, but for the bytes that were written of each.
func tear(path string, before []byte, written int) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	page := len(before) / 2
	_, first := f.WriteAt(before[written:page], int64(written))
	_, second := f.WriteAt(before[page+written:], int64(page+written))
	return errors.Join(first, second, f.Close())
}

func (n *node) armState(failure error, op string) {
	n.disk.failure, n.disk.op, n.disk.left = failure, op, n.w.IntN(4)
}

// failState makes one write or fsync of a store fail.
func (w *world) failState() {
	w.anyNode().armState(pick(w.chance, syscall.EIO, syscall.ENOSPC), pick(w.chance, stateWrite, stateSync))
}

// tearState switches the power off in the middle of a checkpoint or a merge.
func (w *world) tearState() { w.anyNode().armState(memdisk.ErrCrashed, stateSync) }

// failStateThenPower loses a checkpoint that was in the page cache when the process after a failed fsync started.
func (w *world) failStateThenPower() {
	n := w.anyNode()
	n.armState(syscall.EIO, stateSync)
	for !w.healed && (n.disk.failure != nil || n.region == nil) {
		w.yield()
	}
	w.hold(w.span(time.Second, 3*time.Second))
	w.note("%s loses power", n.name)
	n.losePower()
}

// failIndex stops the dedup index, as a failed write of its file does.
func (w *world) failIndex() {
	if n := w.anyNode(); n.region != nil {
		w.note("the dedup index of %s fails", n.name)
		n.region.Dir.Index.Fail(syscall.EIO)
	}
}
