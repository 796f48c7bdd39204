package fileimport

import (
	"encoding/binary"
	"fmt"
	"os"
)

// A ledger maps keys to numbers above zero, exactly and in bounded memory. The
// first keys stay on the heap. The rest go to hash tables in a temporary file,
// each four times the last, so that nothing is ever moved.
type ledger struct {
	memory   map[key]uint64
	inMemory int
	file     *os.File
	levels   []level
}

type level struct{ offset, slots, used int64 }

const (
	ledgerInMemory = 1 << 19
	slotSize       = 24 // a key, then its number; all zeros if free
	slotsPerRead   = 16
)

func newLedger(inMemory int) *ledger {
	return &ledger{memory: map[key]uint64{}, inMemory: inMemory}
}

// update stores change(old) under k and returns old, which is 0 for a new key.
func (l *ledger) update(k key, change func(old uint64) uint64) (uint64, error) {
	if old, ok := l.memory[k]; ok || len(l.memory) < l.inMemory {
		l.memory[k] = change(old)
		return old, nil
	}
	old, err := l.updateFile(k, change)
	if err != nil {
		return 0, fmt.Errorf("keeping track of repeated rows: %w; set TMPDIR to a directory with free space", err)
	}
	return old, nil
}

func (l *ledger) updateFile(k key, change func(old uint64) uint64) (old uint64, err error) {
	if n := len(l.levels); n == 0 || l.levels[n-1].used*2 >= l.levels[n-1].slots {
		if err := l.grow(); err != nil {
			return 0, err
		}
	}
	var at int64
	for _, lv := range l.levels {
		at, old, err = l.probe(lv, k)
		if err != nil {
			return 0, err
		}
		if old != 0 {
			break
		}
	}
	if old == 0 {
		l.levels[len(l.levels)-1].used++
	}
	_, err = l.file.WriteAt(binary.LittleEndian.AppendUint64(k[:], change(old)), at)
	return old, err
}

// probe returns the offset of k's slot in a level, or of the free one that it would take.
func (l *ledger) probe(lv level, k key) (int64, uint64, error) {
	var buffer [slotsPerRead * slotSize]byte
	for slot := int64(binary.LittleEndian.Uint64(k[:]) % uint64(lv.slots)); ; slot %= lv.slots {
		run := buffer[:min(slotsPerRead, lv.slots-slot)*slotSize]
		if _, err := l.file.ReadAt(run, lv.offset+slot*slotSize); err != nil {
			return 0, 0, err
		}
		for ; len(run) > 0; run, slot = run[slotSize:], slot+1 {
			if value := binary.LittleEndian.Uint64(run[len(k):]); value == 0 || key(run) == k {
				return lv.offset + slot*slotSize, value, nil
			}
		}
	}
}

func (l *ledger) grow() (err error) {
	next := level{slots: int64(l.inMemory) * 8}
	if n := len(l.levels); n > 0 {
		last := l.levels[n-1]
		next = level{offset: last.offset + last.slots*slotSize, slots: last.slots * 4}
	} else {
		l.file, err = scratchFile()
		if err != nil {
			return err
		}
	}
	l.levels = append(l.levels, next)
	return l.file.Truncate(next.offset + next.slots*slotSize)
}

func (l *ledger) close() {
	if l.file != nil {
		discard(l.file)
	}
}

// scratchFile is unlinked at once where the system allows it, so that even a
// killed run leaves none of the user's data behind.
func scratchFile() (*os.File, error) {
	f, err := os.CreateTemp("", "replicator-publish-")
	if err == nil {
		_ = os.Remove(f.Name())
	}
	return f, err
}

func discard(scratch *os.File) {
	_ = scratch.Close()
	_ = os.Remove(scratch.Name())
}
