// This program is built in a module of its own, and uses each library as a stranger would.
// It copies orders over a slow link, drops a repeat, adds them up, settles a conflict and undoes a saga.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"

	"replicator/chaos"
	"replicator/conflict"
	"replicator/dedup"
	"replicator/saga"
	"replicator/transport"
	"replicator/vclock"
	"replicator/windowing"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func main() {
	received := copyOverASlowLink([]string{"0.10", "0.20", "0.10", "4"})
	fmt.Println("received", received)
	amounts := dropRepeats(received)
	fmt.Println("distinct", amounts)
	fmt.Println("sum", sum(amounts))
	fmt.Println("loser", loserOfTwoWrites())
	fmt.Println("sent", abortAfterPayment())
}

func copyOverASlowLink(batches []string) (received []string) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	server := transport.Server{Pull: func(_ context.Context, _ []byte, send func([]byte) error) error {
		for _, batch := range batches {
			if err := send([]byte(batch)); err != nil {
				return err
			}
		}
		return nil
	}}
	go func() { check(server.Serve(ctx, listener)) }()

	network := chaos.NewNetwork(1)
	defer network.Close()
	address := must(network.Route("shop", "bank", listener.Addr().String))
	check(network.SetShape("shop", "bank", chaos.Shape{Delay: 5 * time.Millisecond}))
	check(transport.Client{}.Pull(ctx, address, transport.PullOptions{Failed: check}, func(batch []byte) error {
		received = append(received, string(batch))
		return nil
	}))
	return received
}

func dropRepeats(texts []string) (distinct []string) {
	dir := must(os.MkdirTemp("", "stranger"))
	defer os.RemoveAll(dir)
	set := must(dedup.Open(filepath.Join(dir, "seen.db"), dedup.Options{}))
	for _, text := range texts {
		seen := must(set.Add("orders", []uuid.UUID{uuid.NewSHA1(uuid.Nil, []byte(text))}, noon))
		if !seen[0] {
			distinct = append(distinct, text)
		}
	}
	check(set.Close())
	return distinct
}

func sum(amounts []string) string {
	table := must(windowing.NewTable(windowing.Config{Shape: windowing.Shape{Size: time.Hour}, Funcs: []windowing.Func{windowing.Sum}}))
	for _, amount := range amounts {
		check(table.Add(noon, windowing.Event{Key: "acme", Time: noon, Values: []string{amount}}))
	}
	return table.Flush()[0].Values[0]
}

func loserOfTwoWrites() string {
	var register conflict.Register
	var outcome conflict.Outcome
	var stamp vclock.Stamp
	for _, region := range []string{"paris", "tokyo"} {
		var seen vclock.Clock
		stamp = stamp.Next(noon)
		place := vclock.Place{Stamp: stamp, Dot: seen.Next(vclock.Origin{Region: region})}
		write := conflict.Write{Place: place, ID: uuid.New(), Event: fmt.Appendf(nil, `{"data":%q}`, region)}
		outcome = register.Apply(&conflict.Rule{Policy: conflict.LastWriterWins}, write, seen)
	}
	return outcome.Losses[0].Loser.Place.Origin.Region
}

func abortAfterPayment() (sent []string) {
	rule := &saga.Rule{Steps: []saga.Step{
		{Name: "pay", Command: "charge", Compensation: "refund", Timeout: time.Minute},
		{Name: "ship", Command: "send", Timeout: time.Minute},
	}}
	order, now := must(saga.Start(rule)), vclock.StampOf(noon)
	for decision, _, pending := order.Next(); pending; decision, _, pending = order.Next() {
		check(order.Record(decision, now))
		if decision.Sends() {
			sent = append(sent, rule.TypeOf(decision.Move))
			check(order.Answer(saga.Answer{To: decision.Move, Done: true, Stamp: now}))
		}
		if len(sent) == 1 {
			order.Abort(saga.Request{Reason: "cancelled"})
		}
	}
	return append(sent, string(order.State()))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
