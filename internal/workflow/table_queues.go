package workflow

import (
	"replicator/internal/base/codec"
	"replicator/internal/workflow/sagaevent"
	"replicator/vclock"
)

func queueKey(queue byte, at vclock.Stamp) codec.Writer {
	key := codec.Writer{queue}
	key.Stamp(at)
	return key
}

func (t *table) enqueue(queue byte, at vclock.Stamp, ref sagaevent.Ref) {
	t.store.Put(appendRef(queueKey(queue, at), ref), nil)
}

// dequeue removes and returns the first entries of a queue that are before a stamp.
func (t *table) dequeue(queue byte, before vclock.Stamp, limit int) (refs []sagaevent.Ref) {
	from, last := queueKey(queue, 0), []byte(nil)
	t.store.Scan(from, queueKey(queue, before), func(key, _ []byte) bool {
		refs = append(refs, readRef(key[len(from):]))
		last = append(last[:0], key...)
		return len(refs) < limit
	})
	if last != nil {
		t.store.DeleteRange(from, append(last, 0))
	}
	return refs
}
