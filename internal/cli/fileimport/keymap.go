package fileimport

import (
	"encoding/binary"
	"fmt"
	"os"

	"replicator/internal/event/rows"
)

// A keyMap maps keys to numbers above zero, exactly and in bounded memory. The
// first keys stay on the heap. The rest go to hash tables in a temporary file,
// each four times the last, so that nothing is ever moved.
type keyMap struct {
	memory   map[rows.Key]uint64
	inMemory int
	file     *os.File
	levels   []level
}

type level struct{ offset, slots, used int64 }

const (
	keyMapInMemory = 1 << 19
	slotSize       = 24 // a key, then its number; all zeros if free
	slotsPerRead   = 16
)

func newKeyMap(inMemory int) *keyMap {
	return &keyMap{memory: map[rows.Key]uint64{}, inMemory: inMemory}
}

// update stores change(old) under k and returns old, which is 0 for a new key.
func (m *keyMap) update(k rows.Key, change func(old uint64) uint64) (uint64, error) {
	if old, ok := m.memory[k]; ok || len(m.memory) < m.inMemory {
		m.memory[k] = change(old)
		return old, nil
	}
	old, err := m.updateFile(k, change)
	if err != nil {
		return 0, fmt.Errorf("keeping track of repeated rows: %w; set TMPDIR to a directory with free space", err)
	}
	return old, nil
}

// get returns a key's number, or 0.
func (m *keyMap) get(k rows.Key) (uint64, error) {
	if n := m.memory[k]; n != 0 {
		return n, nil
	}
	for _, lv := range m.levels {
		if _, n, err := m.probe(lv, k); err != nil || n != 0 {
			return n, err
		}
	}
	return 0, nil
}

func (m *keyMap) updateFile(k rows.Key, change func(old uint64) uint64) (old uint64, err error) {
	if n := len(m.levels); n == 0 || m.levels[n-1].used*2 >= m.levels[n-1].slots {
		if err := m.grow(); err != nil {
			return 0, err
		}
	}
	var at int64
	for _, lv := range m.levels {
		at, old, err = m.probe(lv, k)
		if err != nil {
			return 0, err
		}
		if old != 0 {
			break
		}
	}
	if old == 0 {
		m.levels[len(m.levels)-1].used++
	}
	_, err = m.file.WriteAt(binary.LittleEndian.AppendUint64(k[:], change(old)), at)
	return old, err
}

// probe returns the offset of k's slot in a level, or of the free one that it would take.
func (m *keyMap) probe(lv level, k rows.Key) (int64, uint64, error) {
	var buffer [slotsPerRead * slotSize]byte
	for slot := int64(binary.LittleEndian.Uint64(k[:]) % uint64(lv.slots)); ; slot %= lv.slots {
		run := buffer[:min(slotsPerRead, lv.slots-slot)*slotSize]
		if _, err := m.file.ReadAt(run, lv.offset+slot*slotSize); err != nil {
			return 0, 0, err
		}
		for ; len(run) > 0; run, slot = run[slotSize:], slot+1 {
			if value := binary.LittleEndian.Uint64(run[len(k):]); value == 0 || rows.Key(run) == k {
				return lv.offset + slot*slotSize, value, nil
			}
		}
	}
}

func (m *keyMap) grow() (err error) {
	next := level{slots: int64(m.inMemory) * 8}
	if n := len(m.levels); n > 0 {
		last := m.levels[n-1]
		next = level{offset: last.offset + last.slots*slotSize, slots: last.slots * 4}
	} else {
		m.file, err = scratchFile()
		if err != nil {
			return err
		}
	}
	m.levels = append(m.levels, next)
	return m.file.Truncate(next.offset + next.slots*slotSize)
}

func (m *keyMap) close() {
	if m.file != nil {
		discard(m.file)
	}
}
