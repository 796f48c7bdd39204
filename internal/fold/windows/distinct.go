package windows

import (
	"crypto/sha256"
	"slices"

	"replicator/internal/fold/task"
	"replicator/internal/rules"
	"replicator/internal/storage/store"
	"replicator/windowing"
)

// A window can have too many distinct values to hold in memory, so each is a key in the
// store. The window itself holds only their count.

// eachDistinct calls fn for the value of each distinct aggregate. The value is given as it is
// stored: after a byte with its aggregate's index, and replaced by its SHA-256 if it is long.
func (s *sampler) eachDistinct(fn func(value string)) {
	for i := range s.rule.Aggregates {
		if text, present := s.values[i].Text(); present && s.rule.Aggregates[i].Func == windowing.Distinct {
			if len(text) >= sha256.Size {
				sum := sha256.Sum256([]byte(text))
				text = string(sum[:])
			}
			fn(string([]byte{byte(i)}) + text)
		}
	}
}

func (t *table) setPrefix(key []byte, set windowing.Time) []byte {
	return slices.Clip(task.AppendTime(append(t.distinct, key...), set))
}

func (t *table) hasDistinct(key []byte, w *window, value string) bool {
	_, found := t.store.Get(append(t.setPrefix(key, w.set), value...))
	return found
}

func (t *Task) addDistinct(key []byte, w *window, value string) {
	t.spent.bytes += len(key) + len(value) + recordBytes
	if !t.table.hasDistinct(key, w, value) {
		t.Store.Put(append(t.table.setPrefix(key, w.set), value...), nil)
		w.aggregates[value[0]].CountDistinct()
	}
}

func (t *Task) countsDistinct() bool {
	return slices.ContainsFunc(t.rule.Aggregates, func(a rules.Aggregate) bool { return a.Func == windowing.Distinct })
}

// scanDistinct calls fn for the values of a set until it returns false. fn must not write to the fold's store.
func (t *table) scanDistinct(set []byte, fn func(value string) bool) {
	t.store.Scan(set, store.PrefixEnd(set), func(full, _ []byte) bool { return fn(string(full[len(set):])) })
}

// drainDistinct takes the values out of a set, and gives each to fn, until the step is full.
func (t *Task) drainDistinct(set []byte, fn func(value string)) (empty bool) {
	const atOnce = 64
	for !t.takingIsFull() {
		var values []string
		t.table.scanDistinct(set, func(value string) bool {
			values = append(values, value)
			return len(values) < atOnce
		})
		for _, value := range values {
			t.spent.bytes += recordBytes
			fn(value)
		}
		if len(values) < atOnce {
			for _, value := range values {
				t.Store.Delete(append(set, value...))
			}
			return true
		}
		t.Store.DeleteRange(set, append(append(set, values[atOnce-1]...), 0))
	}
	return false
}
