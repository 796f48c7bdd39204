package vclock_test

import (
	"fmt"
	"log"
	"time"

	"replicator/vclock"
)

// Two replicas edit a document while they are apart, find that their edits are concurrent, and merge.
func Example() {
	paris, tokyo := vclock.Origin{Region: "paris"}, vclock.Origin{Region: "tokyo"}

	var draft vclock.Clock
	draft = draft.With(draft.Next(paris))
	inParis := draft.With(draft.Next(paris))
	inTokyo := draft.With(draft.Next(tokyo))
	fmt.Println(draft.Compare(inTokyo))
	fmt.Println(inParis.Compare(inTokyo))

	merged := inParis.Merge(inTokyo)
	fmt.Println(merged.Compare(inParis), merged.Get(paris), merged.Get(tokyo))

	stored, err := merged.AppendBinary(nil)
	if err != nil {
		log.Fatal(err)
	}
	loaded, err := vclock.DecodeClock(stored)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(loaded.Compare(merged))
	// Output:
	// before
	// concurrent
	// after 2 1
	// equal
}

// A reply is stamped after its question, although the wall clock of its writer is a minute behind.
func ExampleStamp_Next() {
	noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	var asker, replier vclock.Stamp

	asker = asker.Next(noon)
	replier = max(replier, asker).Next(noon.Add(-time.Minute))
	fmt.Println(asker)
	fmt.Println(replier)
	// Output:
	// 2030-01-01T12:00:00.000000000Z
	// 2030-01-01T12:00:00.000000001Z
}
