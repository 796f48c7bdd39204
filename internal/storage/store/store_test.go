package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"
)

func numbered(prefix string, n int) []byte {
	return binary.BigEndian.AppendUint64([]byte(prefix), uint64(n))
}

// background runs the worker until the test ends.
func background(t testing.TB, s *Store) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- s.Run(ctx) }()
	t.Cleanup(func() {
		cancel()
		must(t, <-done)
	})
}

func TestPrefixEndIsTheLeastKeyPastThePrefix(t *testing.T) {
	for prefix, want := range map[string][]byte{"": nil, "\xff\xff": nil, "a": []byte("b"), "ab\xff": []byte("ac")} {
		if got := PrefixEnd([]byte(prefix)); !bytes.Equal(got, want) || (got == nil) != (want == nil) {
			t.Errorf("PrefixEnd(%q) = %q, want %q", prefix, got, want)
		}
	}
}

func TestSecondOpenIsRefused(t *testing.T) {
	s := openNew(t, Options{})
	if _, err := Open(s.path, Options{LockTimeout: time.Millisecond}); !errors.Is(err, ErrLocked) {
		t.Fatalf("got %v, want ErrLocked", err)
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	s := openNew(t, tiny)
	must(t, s.Close())
	db, err := bolt.Open(s.path, 0o600, nil)
	must(t, err)
	must(t, db.Update(func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Put(formatKey, appendChecksum([]byte{7}, 0)) }))
	must(t, db.Close())
	_, err = Open(s.path, tiny)
	if err == nil || errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "has format 7") {
		t.Fatalf("got %v, want a refusal of version 7", err)
	}
}

func TestLargestKeysAreKeptAndLargerOnesRefused(t *testing.T) {
	s := openNew(t, Options{})
	want := model{}
	for i := range 4 {
		key := bytes.Repeat([]byte{0xff}, MaxKey)
		key[MaxKey-1] -= byte(i)
		value := bytes.Repeat([]byte{byte(i)}, i<<20)
		s.Put(key, value)
		want[string(key)] = string(value)
		must(t, s.Sync())
	}
	quiesce(t, s)
	want.checkAll(t, s)
	s.DeleteRange(nil, nil)
	model{}.checkAll(t, s)

	s.Put(make([]byte, MaxKey+1), nil)
	if err := s.Sync(); err == nil || !strings.Contains(err.Error(), "16385") {
		t.Fatalf("a key over the limit gave %v", err)
	}
}

func TestValuesOutliveTheStore(t *testing.T) {
	s := openNew(t, tiny)
	key, value := []byte("key"), bytes.Repeat([]byte("v"), 5000)
	s.Put(key, value)
	fromMemory, _ := s.Get(key)
	must(t, s.Sync())
	fromFile, _ := s.Get(key)
	s.Put(key, bytes.ToUpper(value))
	must(t, s.Sync())
	must(t, s.Close())
	if !bytes.Equal(fromMemory, value) || !bytes.Equal(fromFile, value) {
		t.Error("a kept value changed")
	}
	if _, found := s.Get(key); found || !errors.Is(s.Err(), ErrClosed) {
		t.Errorf("Get after Close: found %t, Err %v", found, s.Err())
	}
}

func TestPanicInScanCallbackIsNotDamage(t *testing.T) {
	s := openNew(t, tiny)
	s.Put([]byte("a"), nil)
	defer func() {
		if p := recover(); p != "mine" || s.Err() != nil {
			t.Errorf("recovered %v, Err %v", p, s.Err())
		}
	}()
	s.Scan(nil, nil, func(_, _ []byte) bool { panic("mine") })
}

// Readers check that transfers keep the total, while the worker merges and the file is remapped.
func TestConcurrentReadersSeeWholeWrites(t *testing.T) {
	const accounts = 300
	s := openNew(t, tiny)
	background(t, s)
	var lock sync.RWMutex
	var readers sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer readers.Wait()
	defer stop()
	for range 3 {
		readers.Go(func() {
			for ctx.Err() == nil {
				var total uint64
				lock.RLock()
				s.Scan([]byte("a"), []byte("b"), func(k, v []byte) bool {
					if got, _ := s.Get(k); !bytes.Equal(got, v) {
						t.Errorf("%q: Scan gave %x, Get %x", k, v, got)
					}
					s.Scan(k, nil, func(_, _ []byte) bool { return false })
					total += binary.BigEndian.Uint64(v)
					return true
				})
				lock.RUnlock()
				if total != 0 {
					t.Errorf("the accounts sum to %d", total)
					return
				}
			}
		})
	}
	rng := rand.New(rand.NewPCG(1, 0))
	var balances [accounts]int
	for round := range 100 {
		lock.Lock()
		for range 20 {
			for _, amount := range []int{round, -round} {
				i := rng.IntN(accounts)
				balances[i] += amount
				s.Put(numbered("a", i), numbered("", balances[i]))
			}
		}
		s.Put(numbered("growth", round), make([]byte, 8<<10))
		s.Checkpoint()
		lock.Unlock()
	}
	lock.Lock()
	defer lock.Unlock()
	must(t, s.Sync())
	if got := s.Durable(); got != 101 {
		t.Errorf("Durable = %d, want 101", got)
	}
}
