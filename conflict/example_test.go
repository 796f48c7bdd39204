package conflict_test

import (
	"bytes"
	"fmt"
	"log"
	"slices"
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

// message is a write with the clock of what its writer had seen.
type message struct {
	conflict.Write
	seen vclock.Clock
}

// replica applies writes once their order is final.
type replica struct {
	register conflict.Register
	pending  []message
	// heard has the latest stamp from each writer.
	heard map[string]vclock.Stamp
}

func (r *replica) receive(m message) {
	r.pending = append(r.pending, m)
	slices.SortFunc(r.pending, func(a, b message) int { return a.Place.Compare(b.Place) })
	r.hear(m.Place.Origin.Region, m.Place.Stamp)
}

// hear notes that a writer will send nothing more up to a stamp.
func (r *replica) hear(region string, stamp vclock.Stamp) {
	r.heard[region] = stamp
	final := min(r.heard["paris"], r.heard["tokyo"])
	for len(r.pending) > 0 && r.pending[0].Place.Stamp <= final {
		next := r.pending[0]
		r.pending = r.pending[1:]
		outcome := r.register.Apply(&conflict.Rule{Policy: conflict.Fields}, next.Write, next.seen)
		if outcome.Refused != nil {
			log.Print(outcome.Refused)
		}
	}
}

// Two replicas get the same writes in different orders, and converge.
func Example_replicas() {
	paris := writer{origin: vclock.Origin{Region: "paris"}}
	tokyo := writer{origin: vclock.Origin{Region: "tokyo"}}
	first := message{Write: paris.write(1, `{"data":{"city":"Lyon","phone":"555-0100"}}`)}
	second := message{Write: tokyo.write(2, `{"data":{"city":"Osaka"}}`)}
	first.seen, second.seen = paris.seen, tokyo.seen

	west := replica{heard: map[string]vclock.Stamp{}}
	east := replica{heard: map[string]vclock.Stamp{}}
	west.receive(first)
	west.receive(second)
	east.receive(second)
	east.receive(first)
	// Tokyo's write waits, because Paris could still send an earlier one.
	fmt.Println(string(east.register.Value()))

	heartbeat := vclock.StampOf(time.Unix(3, 0))
	west.hear("paris", heartbeat)
	east.hear("paris", heartbeat)
	fmt.Println(string(east.register.Value()))
	fmt.Println(bytes.Equal(west.register.Encode(nil), east.register.Encode(nil)))
	// Output:
	// {"city":"Lyon","phone":"555-0100"}
	// {"city":"Osaka","phone":"555-0100"}
	// true
}
