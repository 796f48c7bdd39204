// Command orders is a shipping worker that never ships a cancelled order and
// never ships twice. Run one beside each region. README.md explains why it is right.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"replicator/client"
)

func main() {
	server := flag.String("server", cmp.Or(os.Getenv("REPLICATOR_SERVER"), "127.0.0.1:7100"), "`URL` of this warehouse's region")
	labels := flag.String("labels", "labels", "`directory` that gets a label for each parcel")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(*server, *labels); err != nil {
		fmt.Fprintln(os.Stderr, "orders:", err)
		os.Exit(1)
	}
}

func run(server, labels string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := os.MkdirAll(labels, 0o750); err != nil {
		return err
	}
	// One server only: failing over to another region would take on that region's orders.
	if strings.Contains(server, ",") {
		return fmt.Errorf("%q lists several servers; pass --server with one of this warehouse's region", server)
	}
	c, err := client.New([]string{server}, client.WithCA(os.Getenv("REPLICATOR_CA")), client.WithToken(os.Getenv("REPLICATOR_TOKEN")),
		client.WithRetryHook(func(err error) { slog.Warn("retrying", "error", err) }))
	if err != nil {
		return err
	}
	defer c.Close()
	w := worker{client: c, ship: carrier(labels).ship, log: slog.Default(), patience: 10 * time.Second}
	err = w.run(ctx)
	if ctx.Err() == nil {
		return err
	}
	return nil
}
