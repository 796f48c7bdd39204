package windows

import (
	"cmp"
	"slices"

	"replicator/internal/fold/task"
	"replicator/internal/storage/store"
	"replicator/windowing"
)

// timer names a window that is to be closed.
type timer struct {
	end windowing.Time
	key string
}

func (a timer) compare(b timer) int { return cmp.Or(a.end.Compare(b.end), cmp.Compare(a.key, b.key)) }

// timerQueue is timers in the store, by end and key.
type timerQueue struct {
	store  *store.Store
	timers []byte
	// nextTimer is no later than the first, and is windowing.Latest only if there is none.
	nextTimer windowing.Time
}

func loadTimers(state *store.Store, prefix []byte) timerQueue {
	t := timerQueue{store: state, timers: slices.Clip(prefix)}
	t.findNextTimer()
	return t
}

func (t *timerQueue) timerKey(at timer) []byte {
	return append(task.AppendTime(t.timers, at.end), at.key...)
}

func (t *timerQueue) arm(at timer) {
	t.store.Put(t.timerKey(at), nil)
	t.nextTimer = t.nextTimer.Min(at.end)
}

func (t *timerQueue) cancel(at timer) { t.store.Delete(t.timerKey(at)) }

func (t *timerQueue) scanTimers(fn func(timer) bool) {
	t.store.Scan(t.timers, store.PrefixEnd(t.timers), func(full, _ []byte) bool {
		full = full[len(t.timers):]
		return fn(timer{task.DecodeTime(full), string(full[task.TimeSize:])})
	})
}

func (t *timerQueue) findNextTimer() {
	t.nextTimer = windowing.Latest
	t.scanTimers(func(at timer) bool {
		t.nextTimer = at.end
		return false
	})
}

// dueTimers returns the first timers that the watermark has reached, at most closeAtOnce.
func (t *timerQueue) dueTimers(watermark windowing.Time) (due []timer) {
	t.scanTimers(func(at timer) bool {
		if watermark.Before(at.end) {
			return false
		}
		due = append(due, at)
		return len(due) < closeAtOnce
	})
	return due
}

// disarm removes the first timers.
func (t *timerQueue) disarm(first []timer) {
	if len(first) > 0 {
		t.store.DeleteRange(t.timers, append(t.timerKey(first[len(first)-1]), 0))
	}
	t.findNextTimer()
}
