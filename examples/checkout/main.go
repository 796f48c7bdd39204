// Command checkout is the payment, stock or shipping worker of a saga that
// leaves each order fully done or fully undone. README.md explains why.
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

	"replicator/client"
)

func main() {
	server := flag.String("server", cmp.Or(os.Getenv("REPLICATOR_SERVER"), "127.0.0.1:7100"), "`URL` of the worker's region")
	flag.Parse()
	role := map[string]func(ledger) client.Worker{"payments": payments, "stock": stock, "shipping": shipping}[flag.Arg(0)]
	if role == nil || flag.NArg() != 2 {
		fmt.Fprintln(os.Stderr, "usage: checkout [--server URL] payments|stock|shipping LEDGER-FILE")
		os.Exit(2)
	}
	if err := run(*server, role, ledger(flag.Arg(1))); err != nil {
		fmt.Fprintln(os.Stderr, "checkout:", err)
		os.Exit(1)
	}
}

func run(server string, role func(ledger) client.Worker, l ledger) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if _, err := l.load(); err != nil {
		return fmt.Errorf("reading the ledger: %w", err)
	}
	c, err := client.New(strings.Split(server, ","), client.WithCA(os.Getenv("REPLICATOR_CA")), client.WithToken(os.Getenv("REPLICATOR_TOKEN")),
		client.WithRetryHook(func(err error) { slog.Warn("retrying", "error", err) }))
	if err != nil {
		return err
	}
	defer c.Close()
	err = c.Work(ctx, role(l))
	if ctx.Err() == nil {
		return err
	}
	return nil
}
