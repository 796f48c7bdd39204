package windows

import (
	"cmp"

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

func (t *table) timerKey(at timer) []byte {
	return append(task.AppendTime(t.timers, at.end), at.key...)
}

func (t *table) arm(at timer) {
	t.store.Put(t.timerKey(at), nil)
	t.nextTimer = t.nextTimer.Min(at.end)
}

func (t *table) scanTimers(fn func(timer) bool) {
	t.store.Scan(t.timers, store.PrefixEnd(t.timers), func(full, _ []byte) bool {
		full = full[len(t.timers):]
		return fn(timer{task.DecodeTime(full), string(full[task.TimeSize:])})
	})
}

func (t *table) findNextTimer() {
	t.nextTimer = windowing.Latest
	t.scanTimers(func(at timer) bool {
		t.nextTimer = at.end
		return false
	})
}

// dueTimers returns the first timers that the watermark has reached, at most closeAtOnce.
func (t *table) dueTimers(watermark windowing.Time) (due []timer) {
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
func (t *table) disarm(first []timer) {
	if len(first) > 0 {
		t.store.DeleteRange(t.timers, append(t.timerKey(first[len(first)-1]), 0))
	}
	t.findNextTimer()
}
