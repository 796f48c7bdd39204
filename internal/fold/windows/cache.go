package windows

import "hash/maphash"

// The seed keeps chosen keys from colliding. No result depends on it.
var cacheSeed = maphash.MakeSeed()

// cache holds decoded windows by name. With many keys, most of the time for an event goes
// on cache misses. Unlike a map, this table can prefetch several names at once.
type cache struct {
	// slots is a power of two long, and at most half used. A name keeps its slot for good.
	slots []cached
	used  int
	// bytes is the size of the windows and their keys.
	bytes int
	// loaded keeps the compiler from dropping the loads of warm.
	loaded uint64
}

type cached struct {
	hash   uint64
	name   string
	window *window
}

func newCache() cache { return cache{slots: make([]cached, 16)} }

func hashName(name []byte) uint64 { return maphash.Bytes(cacheSeed, name) }

func (c *cache) at(i uint64) *cached { return &c.slots[i&uint64(len(c.slots)-1)] }

// find returns the slot of a name, which is never empty, or else the free one where it belongs.
func (c *cache) find(name []byte, hash uint64) *cached {
	for i := hash; ; i++ {
		if s := c.at(i); s.name == "" || s.hash == hash && s.name == string(name) {
			return s
		}
	}
}

func (c *cache) get(name []byte) *window { return c.find(name, hashName(name)).window }

func (c *cache) remove(name []byte) { c.find(name, hashName(name)).window = nil }

// set returns the cache's own copy of the name.
func (c *cache) set(name []byte, w *window) string {
	if 2*c.used >= len(c.slots) {
		c.grow()
	}
	hash := hashName(name)
	s := c.find(name, hash)
	if s.name == "" {
		s.hash, s.name = hash, string(name)
		c.used++
	}
	s.window = w
	return s.name
}

func (c *cache) grow() {
	old := c.slots
	c.slots = make([]cached, 2*len(old))
	for _, s := range old {
		if s.name != "" {
			i := s.hash
			for c.at(i).name != "" {
				i++
			}
			*c.at(i) = s
		}
	}
}

// warm loads the windows with these hashes into the processor's cache, and changes nothing.
// Each loop follows one more pointer, so that its loads are all in flight together.
func (c *cache) warm(hashes []uint64) {
	var sum uint64
	for _, hash := range hashes {
		sum += c.at(hash).hash
	}
	found := make([]*window, 0, readAhead)
	for _, hash := range hashes {
		s := c.at(hash)
		if s.hash != hash {
			s = c.at(hash + 1)
		}
		if w := s.window; w != nil {
			sum += uint64(s.name[0]) + w.events + w.last.at.Seq + w.revision + uint64(len(w.frozen))
			found = append(found, w)
		}
	}
	for _, w := range found {
		for i := range w.aggregates {
			sum += uint64(w.aggregates[i].Func)
		}
	}
	c.loaded = sum
}
