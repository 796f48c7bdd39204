package transport_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"strconv"

	"replicator/transport"
)

// A log is copied over a link that breaks. The receiver asks for what follows the batches
// that it has, so none is lost or repeated.
func Example() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}

	entries := []string{"order placed", "card charged", "parcel shipped"}
	server := transport.Server{Pull: func(_ context.Context, request []byte, send func([]byte) error) error {
		from, err := strconv.Atoi(string(request))
		if err != nil || from < 0 || from > len(entries) {
			return transport.Refuse("the log has no position %q", request)
		}
		for i := from; i < len(entries); i++ {
			if i == from+2 {
				return errors.New("the disk is busy")
			}
			if err := send([]byte(entries[i])); err != nil {
				return err
			}
		}
		return nil // a log that grows would wait here for more
	}}
	go func() {
		if err := server.Serve(ctx, listener); err != nil {
			log.Fatal(err)
		}
	}()

	copied := 0
	opts := transport.PullOptions{
		Request: func() []byte { return []byte(strconv.Itoa(copied)) },
		Limits:  transport.Limits{BytesPerSecond: 1 << 20, EventsPerSecond: 1000},
		Failed:  func(err error) { fmt.Println("trying again:", err) },
	}
	err = transport.Client{}.Pull(ctx, listener.Addr().String(), opts, func(batch []byte) error {
		fmt.Printf("%d: %s\n", copied, batch)
		copied++
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 0: order placed
	// 1: card charged
	// trying again: the disk is busy
	// 2: parcel shipped
}
