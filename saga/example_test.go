package saga_test

import (
	"fmt"
	"log"
	"time"

	"replicator/saga"
	"replicator/vclock"
)

// A trip is booked in three steps. The hotel never answers, so it is cancelled in case
// it was booked, and then the card is refunded.
func Example() {
	rule := &saga.Rule{Steps: []saga.Step{
		{Name: "card", Command: "charge", Compensation: "refund", Timeout: time.Minute},
		{Name: "hotel", Command: "book", Compensation: "cancel", Timeout: time.Minute, Retries: 1},
		{Name: "ticket", Command: "issue", Timeout: time.Minute},
	}}
	trip, err := saga.Start(rule)
	if err != nil {
		log.Fatal(err)
	}
	now := vclock.StampOf(time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC))
	for {
		decision, due, pending := trip.Next()
		if !pending {
			break
		}
		now = max(now, due) // a real program waits until then, or until an answer comes
		if err := trip.Record(decision, now); err != nil {
			log.Fatal(err)
		}
		if !decision.Sends() {
			continue
		}
		message := rule.TypeOf(decision.Move)
		fmt.Printf("%s %s %q\n", now.Time().Format("15:04"), message, decision.Reason)
		if message == "book" {
			continue
		}
		if err := trip.Answer(saga.Answer{To: decision.Move, Done: true, Stamp: now}); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(trip.State())
	// Output:
	// 12:00 charge ""
	// 12:00 book ""
	// 12:01 book "hotel timed out"
	// 12:02 cancel "hotel timed out"
	// 12:02 refund ""
	// compensated
}
