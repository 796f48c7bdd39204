// Package demo tells the product's story on three real regions in one
// process. Each claim that it prints as "ok" was checked through the public
// API, and the first that fails ends it with an error.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"replicator/client"
	"replicator/internal/localmesh"
	"replicator/internal/node"
)

const (
	saoPaulo  = "sao-paulo"
	virginia  = "virginia"
	frankfurt = "frankfurt"

	// linkRate is low so that a catch-up lasts long enough to watch.
	linkRate = 4000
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
	{"Frankfurt is cut off, and carries on", tellOutage},
	{"The network heals", tellHealing},
	{"All regions agree", tellAgreement},
	{"Two regions change one order", tellConflict},
	{"One invoice from three regions", tellBilling},
	{"A checkout fails halfway, and is undone", tellCheckout},
}

// Options change how the demo ends.
type Options struct {
	// Keep leaves the regions up after the story, until the context ends.
	Keep bool
}

// Run tells the story on out, and leaves nothing behind.
func Run(ctx context.Context, out io.Writer, opts Options) (err error) {
	dir, err := os.MkdirTemp("", "replicator-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	mesh, err := localmesh.Start(localmesh.Options{
		Dir: dir, Regions: regions, Log: slog.New(slog.DiscardHandler),
		Tune: func(o *node.Options) { o.Config.Links.MaxEventsPerSecond = linkRate },
	})
	if err != nil {
		return fmt.Errorf("starting the regions: %w", err)
	}
	defer func() { err = errors.Join(err, mesh.Close()) }()

	s := &story{out: out, mesh: mesh, clients: map[string]*client.Client{}}
	fmt.Fprintln(out, "Three regions are running, each with its own journal on disk.")
	for _, region := range regions {
		if s.clients[region], err = client.New([]string{mesh.URL(region)}); err != nil {
			return err
		}
		defer s.clients[region].Close()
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
		fmt.Fprintf(out, "The regions stay up until Ctrl-C. Try: replicator tail %s --server %s\n", orders, mesh.URL(frankfurt))
		<-ctx.Done()
	}
	return nil
}
