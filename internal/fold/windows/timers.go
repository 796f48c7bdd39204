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

// firstTimers removes and returns up to limit timers that the watermark has reached.
func (t *table) firstTimers(watermark windowing.Time, limit int) (due []timer) {
	t.nextTimer = windowing.Latest
	t.store.Scan(t.timers, store.PrefixEnd(t.timers), func(full, _ []byte) bool {
		full = full[len(t.timers):]
		at := timer{task.DecodeTime(full), string(full[task.TimeSize:])}
		if len(due) == limit || watermark.Before(at.end) {
			t.nextTimer = at.end
			return false
		}
		due = append(due, at)
		return true
	})
	if len(due) > 0 {
		t.store.DeleteRange(t.timers, append(t.timerKey(due[len(due)-1]), 0))
	}
	return due
}
