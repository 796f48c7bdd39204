package windows

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"replicator/internal/fold/task"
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

func (t *table) setPrefix(key []byte, w *window) []byte {
	return slices.Clip(task.AppendTime(append(t.distinct, key...), w.set))
}

func (t *table) hasDistinct(key []byte, w *window, value string) bool {
	_, found := t.store.Get(append(t.setPrefix(key, w), value...))
	return found
}

func (t *table) addDistinct(key []byte, w *window, value string) {
	if !t.hasDistinct(key, w, value) {
		t.store.Put(append(t.setPrefix(key, w), value...), nil)
		w.aggregates[value[0]].CountDistinct()
	}
}

// eachDistinct calls fn for a window's distinct values. fn may write.
func (t *table) eachDistinct(key []byte, w *window, fn func(value string)) {
	const atOnce = 4096
	prefix := t.setPrefix(key, w)
	for from := prefix; from != nil; {
		var values []string
		start := from
		from = nil
		t.store.Scan(start, store.PrefixEnd(prefix), func(full, _ []byte) bool {
			if len(values) == atOnce {
				from = bytes.Clone(full)
				return false
			}
			values = append(values, string(full[len(prefix):]))
			return true
		})
		for _, value := range values {
			fn(value)
		}
	}
}
