package dedup_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"
	bolt "go.etcd.io/bbolt"

	"replicator/dedup"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A service skips the payments that are delivered again, also after a restart,
// and remembers each for a day.
func Example() {
	dir, err := os.MkdirTemp("", "dedup")
	check(err)
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "seen.db")
	a, b, c := uuid.New(), uuid.New(), uuid.New()
	monday := time.Date(2030, 1, 7, 9, 0, 0, 0, time.UTC)

	set, err := dedup.Open(path, dedup.Options{})
	check(err)
	seen, err := set.Add("payments", []uuid.UUID{a, b, a}, monday)
	check(err)
	fmt.Println("first delivery:", seen)
	check(set.Close())

	set, err = dedup.Open(path, dedup.Options{})
	check(err)
	defer set.Close()
	seen, err = set.Add("payments", []uuid.UUID{b, c}, monday.Add(12*time.Hour))
	check(err)
	check(set.Sync())
	fmt.Println("after a restart:", seen)

	now := monday.Add(30 * time.Hour)
	set.Expire(now.Add(-24 * time.Hour))
	seen, err = set.Seen("payments", []uuid.UUID{a, b, c})
	check(err)
	fmt.Println("the next day:", seen)
	// Output:
	// first delivery: [false false true]
	// after a restart: [true false]
	// the next day: [false false true]
}

// A consumer keeps the offset of each message with its id, and stores where to
// resume in the same transaction as the ids.
func ExampleIndex() {
	dir, err := os.MkdirTemp("", "dedup")
	check(err)
	defer os.RemoveAll(dir)
	own := []byte("consumer")
	index, err := dedup.OpenIndex(filepath.Join(dir, "seen.db"), dedup.Options{}, func(tx *bolt.Tx) error {
		_, err := tx.CreateBucket(own)
		return err
	})
	check(err)
	defer index.Close()

	ids := []uuid.UUID{uuid.New(), uuid.New(), uuid.New()} // at offsets 40 to 42
	_, err = index.Put("orders", ids, dedup.Record{Time: time.Now().UnixNano(), Value: 40}, 1)
	check(err)
	n, _ := index.Buffered()
	index.Freeze(n)
	for done := false; !done; {
		done, err = index.Flush(func(tx *bolt.Tx) error { return tx.Bucket(own).Put([]byte("resume"), []byte("43")) })
		check(err)
	}

	matches, err := index.Find("orders", ids[1:2])
	check(err)
	fmt.Println("first seen at offset", matches[0].Value)
	check(index.View(func(tx *bolt.Tx) error {
		fmt.Printf("resume at %s\n", tx.Bucket(own).Get([]byte("resume")))
		return nil
	}))
	// Output:
	// first seen at offset 41
	// resume at 43
}
