package store

import (
	"encoding/binary"
	"runtime"
	"testing"
)

// scattered overwrites key with the nth of a fixed series of random keys.
func scattered(key *[20]byte, n int) []byte {
	copy(key[:], "key/")
	x := uint64(n+1) * 0x9e3779b97f4a7c15
	x = (x ^ x>>31) * 0xbf58476d1ce4e5b9
	binary.BigEndian.PutUint64(key[4:], x)
	binary.BigEndian.PutUint64(key[12:], uint64(n))
	return key[:]
}

// fill writes n keys as the fold would, with the background work done in line.
func fill(b *testing.B, s *Store, n int) {
	var key [20]byte
	value := make([]byte, 100)
	for i := range n {
		s.Put(scattered(&key, i), value)
		if s.Dirty() >= 16<<20 {
			s.Checkpoint()
			quiesce(b, s)
		}
	}
}

// BenchmarkPut includes checkpoints and merges, but not fsync.
func BenchmarkPut(b *testing.B) {
	s := openNew(b, Options{NoSync: true})
	b.ResetTimer()
	fill(b, s, b.N)
	b.StopTimer()
	runtime.GC()
	var mem runtime.MemStats
	runtime.ReadMemStats(&mem)
	b.ReportMetric(float64(mem.HeapAlloc)/(1<<20), "heap-MiB")
	b.ReportMetric(float64(fileBytes(b, s))/float64(b.N), "file-B/key")
}

func BenchmarkMillionKeys(b *testing.B) {
	const keys = 1_000_000
	s := openNew(b, Options{NoSync: true})
	fill(b, s, keys)
	var key [20]byte
	first := func(_, _ []byte) bool { return false }
	b.Run("GetPresent", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			if _, found := s.Get(scattered(&key, i*7919%keys)); !found {
				b.Fatal("lost a key")
			}
		}
	})
	b.Run("GetAbsent", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			if _, found := s.Get(scattered(&key, keys+i)); found {
				b.Fatal("invented a key")
			}
		}
	})
	b.Run("Seek", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			s.Scan(scattered(&key, i), nil, first)
		}
	})
	b.Run("PutThenSeek", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			s.Put(scattered(&key, keys+i), key[:])
			s.Scan(scattered(&key, i), nil, first)
		}
	})
	must(b, s.Sync())
	b.Run("SmallCheckpoint", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			s.Put([]byte("position"), scattered(&key, i))
			must(b, s.Sync())
		}
	})
	must(b, s.Close())
	b.Run("Open", func(b *testing.B) {
		for b.Loop() {
			reopened, err := Open(s.path, s.opts)
			must(b, err)
			must(b, reopened.Close())
		}
	})
}
