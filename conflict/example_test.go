package conflict_test

import (
	"fmt"
	"log"
	"time"

	"github.com/google/uuid"

	"replicator/conflict"
	"replicator/vclock"
)

// writer makes writes as a replica would.
type writer struct {
	origin vclock.Origin
	seen   vclock.Clock
}

func (w *writer) write(second int64, event string) conflict.Write {
	dot := w.seen.Next(w.origin)
	w.seen = w.seen.With(dot)
	place := vclock.Place{Stamp: vclock.StampOf(time.Unix(second, 0)), Dot: dot}
	return conflict.Write{Place: place, ID: uuid.New(), Event: []byte(event)}
}

// Two replicas edit a customer while they are apart. Their fields are merged, and one edit of the city loses.
func Example() {
	paris := writer{origin: vclock.Origin{Region: "paris"}}
	tokyo := writer{origin: vclock.Origin{Region: "tokyo"}}
	rule := &conflict.Rule{Policy: conflict.Fields}
	var customer conflict.Register

	first := paris.write(1, `{"data":{"city":"Lyon","phone":"555-0100"}}`)
	customer.Apply(rule, first, paris.seen)
	second := tokyo.write(2, `{"data":{"city":"Osaka","plan":"gold"}}`)
	outcome := customer.Apply(rule, second, tokyo.seen)

	for _, loss := range outcome.Losses {
		fmt.Println(loss.Loser.Place.Origin.Region, "lost", loss.Fields, "to", loss.Winner.Place.Origin.Region)
	}
	loaded, err := conflict.Decode(customer.Encode(nil), nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(loaded.Value()))
	// Output:
	// paris lost [city] to tokyo
	// {"city":"Osaka","phone":"555-0100","plan":"gold"}
}

// Under Manual, concurrent writes wait for a person. Here each event is just the value that it writes.
func ExampleRegister_Resolve() {
	paris := writer{origin: vclock.Origin{Region: "paris"}}
	tokyo := writer{origin: vclock.Origin{Region: "tokyo"}}
	rule := &conflict.Rule{Policy: conflict.Manual}
	price := conflict.New(&conflict.Format{Data: func(event []byte) []byte { return event }})

	low, high := paris.write(1, "90"), tokyo.write(2, "120")
	price.Apply(rule, low, paris.seen)
	price.Apply(rule, high, tokyo.seen)
	fmt.Println(len(price.Siblings()), "siblings")

	decision := conflict.Decision{Seen: []vclock.Dot{low.Place.Dot, high.Place.Dot}, Chosen: low.ID}
	outcome := price.Resolve(rule, paris.write(3, string(low.Event)), decision)
	fmt.Printf("%s stands, and %s lost\n", price.Value(), outcome.Losses[0].Loser.Event)
	// Output:
	// 2 siblings
	// 90 stands, and 120 lost
}
