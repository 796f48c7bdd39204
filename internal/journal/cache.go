package journal

import (
	"container/list"
	"sync"

	"replicator/internal/journal/batch"
)

// The caches hold what was written or read last, so that the fold, the links
// and the feeds that keep up never read the disk.
const (
	blockCacheBytes = 16 << 20
	indexCacheBytes = 4 << 20
)

type blockKey struct {
	segment uint64
	block   int
}

func blockWeight(b block, batches []*batch.Batch) int { return int(b.to-b.from) + 384*len(batches) }

func indexWeight(blocks []block) int { return 256 * len(blocks) }

// cache keeps the most recently used values, up to a total weight. It always
// keeps the latest, however heavy.
type cache[K comparable, V any] struct {
	mu      sync.Mutex
	room    int
	order   list.List
	entries map[K]*list.Element
}

type cached[K comparable, V any] struct {
	key    K
	value  V
	weight int
}

func newCache[K comparable, V any](room int) *cache[K, V] {
	return &cache[K, V]{room: room, entries: map[K]*list.Element{}}
}

func (c *cache[K, V]) get(key K) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries[key]
	if !ok {
		return value, false
	}
	c.order.MoveToFront(e)
	return e.Value.(cached[K, V]).value, true
}

func (c *cache[K, V]) put(key K, value V, weight int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[key] != nil {
		return
	}
	c.entries[key] = c.order.PushFront(cached[K, V]{key, value, weight})
	for c.room -= weight; c.room < 0 && c.order.Len() > 1; {
		oldest := c.order.Remove(c.order.Back()).(cached[K, V])
		delete(c.entries, oldest.key)
		c.room += oldest.weight
	}
}
