package windowing

import (
	"cmp"
	"container/heap"
)

const noTimer = -1

// timers is a heap of the windows that have yet to be closed or forgotten, the first due on top.
type timers []*window

func (h *timers) set(w *window, due Time) {
	w.due = due
	if w.timer == noTimer {
		heap.Push(h, w)
	} else {
		heap.Fix(h, w.timer)
	}
}

func (h *timers) stop(w *window) {
	if w.timer != noTimer {
		heap.Remove(h, w.timer)
	}
}

func compareTimers(a, b *window) int { return cmp.Or(a.due.Compare(b.due), cmp.Compare(a.key, b.key)) }

func (h timers) Len() int { return len(h) }

func (h timers) Less(i, j int) bool { return compareTimers(h[i], h[j]) < 0 }

func (h timers) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].timer, h[j].timer = i, j
}

func (h *timers) Push(x any) {
	w := x.(*window)
	w.timer = len(*h)
	*h = append(*h, w)
}

func (h *timers) Pop() any {
	last := len(*h) - 1
	w := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	w.timer = noTimer
	return w
}
