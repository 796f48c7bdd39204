// Package demo tells the product's story on three real regions in one
// process. Each claim that it prints as "ok" was checked through the public
// API, and the first that fails ends it with an error.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

const (
	saoPaulo  = "sao-paulo"
	virginia  = "virginia"
	frankfurt = "frankfurt"

	// chapterLimit turns a chapter that hangs into a failed check.
	chapterLimit = 25 * time.Second
)

var regions = []string{saoPaulo, virginia, frankfurt}

// A chapter goes on from the state in which the one before it left the mesh.
type chapter struct {
	title string
	tell  func(context.Context, *story) error
}

var chapters = []chapter{
	{"Every region takes writes", tellWrites},
	{"Frankfurt is cut off, and both sides carry on", tellOutage},
	{"The network heals", tellHealing},
	{"All regions agree", tellAgreement},
	{"Two regions change one order", tellConflict},
	{"One invoice from three regions", tellBilling},
	{"A cancelled order never ships", tellCheckout},
}

// Options change how the demo ends.
type Options struct {
	// Keep leaves the regions up after the story, with traffic, until the context ends.
	Keep bool
}

// Run tells the story on out, and leaves nothing behind.
func Run(ctx context.Context, out io.Writer, opts Options) (err error) {
	dir, err := os.MkdirTemp("", "replicator-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	mesh, err := Start(dir, opts.Keep)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, mesh.Close()) }()

	s := &story{out: out, mesh: mesh.local, clients: mesh.clients}
	fmt.Fprintln(out, "Three regions are running, each with its own journal on disk.")
	for _, region := range regions {
		s.say("%-10s %s", region, mesh.URL(region))
	}
	for i, c := range chapters {
		fmt.Fprintf(out, "\n%d. %s\n", i+1, c.title)
		chapterCtx, cancel := context.WithTimeout(ctx, chapterLimit)
		err := c.tell(chapterCtx, s)
		cancel()
		if err != nil {
			return fmt.Errorf("chapter %d, %q: %w", i+1, c.title, err)
		}
	}
	fmt.Fprintf(out, "\nAll %d checks passed.\n", s.checks)
	if opts.Keep {
		return s.stay(ctx, mesh)
	}
	return nil
}

// stay runs the traffic until the context ends.
func (s *story) stay(ctx context.Context, mesh *Mesh) error {
	// Only this goroutine prints. A job warns at most once, and one that finds no room is dropped.
	warnings := make(chan error, 16)
	stop, err := mesh.StartTraffic(ctx, func(err error) {
		select {
		case warnings <- err:
		default:
		}
	})
	if err != nil {
		if ctx.Err() != nil {
			return nil // Ctrl-C is how this is meant to end
		}
		return err
	}
	defer stop()
	fmt.Fprintf(s.out, "\nThe regions stay up until Ctrl-C, with traffic for %.0f hours. Each has a dashboard, where you can cut it off and heal it:\n", trafficLimit.Hours())
	for _, region := range regions {
		s.say("%-10s %s/", region, mesh.URL(region))
	}
	fmt.Fprintln(s.out, "The consumer lake-writer stalls every two minutes, on purpose, and a few conflicts wait for your review.")
	fmt.Fprintf(s.out, "Or try: replicator status --watch --server %s\n", mesh.URL(frankfurt))
	for {
		select {
		case err := <-warnings:
			fmt.Fprintln(s.out, "Warning:", err)
		case <-ctx.Done():
			return nil
		}
	}
}
