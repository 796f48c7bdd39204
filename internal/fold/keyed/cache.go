package keyed

import (
	"bytes"
	"slices"

	"replicator/internal/fold/task"
)

// A register that is much larger than the write to it stays in memory, so that it is read once
// for many writes, and stored once in a step. Any other is read and stored for each write.
const (
	// A register is large if its events have more than smallRegister bytes beyond twice those of the write.
	smallRegister = 1 << 10
	// cacheBytes is the size past which a register leaves the cache after its last write of a batch.
	cacheBytes = 8 << 20
	// cachedWrite is about what a write in force takes beyond its event.
	cachedWrite = 256
)

type cache struct {
	byKey map[string]*cached
	bytes int
	// used lists the registers that this step has opened.
	used []*cached
}

type cached struct {
	stored
	key   string
	bytes int
	// dirty is set while the store lacks a change. inUse is set while used lists the register,
	// and charged once the step has counted its size.
	dirty, inUse, charged bool
}

// open returns the register of c's key, which t.key names, and its place in the cache if it has one.
// The work that it counts does not depend on what the cache held before the step.
func (t *Task) open(c *Change) (s stored, kept *cached, err error) {
	kept = t.cache.byKey[string(c.Key)]
	if kept != nil {
		s = kept.stored
	} else {
		s, err = load(t.store, t.stream, t.key)
	}
	writes, size := Measure(&s.Register)
	at, deleted := s.Tombstone()
	// Tidy may or may not have forgotten an old deletion.
	isLarge := size > smallRegister+2*len(c.Write.Event) && (!deleted || at.Stamp >= t.step.horizon)
	if err != nil || kept == nil && !isLarge {
		return s, nil, err
	}
	if kept == nil {
		kept = t.cache.add(c.Key)
	}
	if !kept.inUse {
		kept.inUse = true
		t.cache.used = append(t.cache.used, kept)
	}
	if isLarge {
		t.charge(writes * workPerWrite)
	}
	// A stranded write is compared with the values that it yields to.
	if isLarge && (!kept.charged || c.copies != nil) {
		kept.charged = true
		t.charge(min(size, stepWork/2)) // a step has room for further writes to the largest register
	}
	c.Write.Event = bytes.Clone(c.Write.Event) // the register may outlast the batch
	return s, kept, nil
}

func (c *cache) add(key []byte) *cached {
	if c.byKey == nil {
		c.byKey = map[string]*cached{}
	}
	kept := &cached{key: string(key)}
	c.byKey[kept.key] = kept
	return kept
}

func (c *cache) update(kept *cached, s stored, changed bool) {
	writes, size := Measure(&s.Register)
	c.bytes -= kept.bytes
	kept.bytes = len(kept.key) + writes*cachedWrite + 2*size // parsed fields are a second copy
	c.bytes += kept.bytes
	kept.stored = s
	kept.dirty = kept.dirty || changed
}

func (t *Task) flush(kept *cached) {
	if kept.dirty {
		t.save(append(slices.Clip(t.prefix), kept.key...), &kept.stored)
	}
	kept.dirty = false
}

// writeBack ends a step, after which the store has every change.
func (t *Task) writeBack() {
	for _, kept := range t.cache.used {
		t.flush(kept)
		kept.inUse, kept.charged = false, false
	}
	t.cache.used = nil
	if t.cache.bytes > 2*cacheBytes {
		t.cache = cache{}
	}
}

func (t *Task) evict(key []byte) {
	if kept := t.cache.byKey[string(key)]; kept != nil {
		t.flush(kept)
		delete(t.cache.byKey, kept.key)
		t.cache.bytes -= kept.bytes
		kept.stored = stored{}
	}
}

// lastWrites returns the index of the last write to each key.
func lastWrites(changes []task.Change) map[string]int {
	last := map[string]int{}
	for i := range changes {
		last[string(changes[i].Event.Subject())] = i
	}
	return last
}

// Cached implements task.Task.
func (t *Task) Cached() int { return t.cache.bytes }
