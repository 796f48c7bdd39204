// Package webhook posts the events of a stream to an HTTP service. Each webhook is the built-in worker
// of a group, which keeps its order, counts its failures, and stores its dead letters.
//
// An event is taken in worker.go, sent in post.go, judged in breaker.go, and given back in deliver.go.
package webhook

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"replicator/internal/base/alarm"
	"replicator/internal/base/clock"
	"replicator/internal/base/wire"
	"replicator/internal/event"
	"replicator/internal/feed/groups"
	"replicator/internal/journal/ingest"
)

// reviewEvery is how often the region's groups are searched for one that has lost its webhook.
const reviewEvery = 2 * time.Second

// Options is what the webhooks work with.
type Options struct {
	Endpoints []*Endpoint
	Groups    *groups.Manager
	Writer    *ingest.Writer
	Clock     clock.Clock
	Alarms    *alarm.Board
	// Writable returns why the region takes no events, and Check why a stream does not take one.
	Writable func() error
	Check    func(stream string, e event.Event) error
}

// Webhooks is safe for concurrent use. Every node has one, and the node that leads runs it.
type Webhooks struct {
	opts    Options
	workers []*worker
}

// New returns webhooks that post only in Run.
func New(opts Options) *Webhooks {
	h := &Webhooks{opts: opts}
	for _, e := range opts.Endpoints {
		h.workers = append(h.workers, &worker{Endpoint: e, opts: &h.opts, id: e.groupID()})
	}
	return h
}

// Run works until ctx ends. A failure raises an alarm, and never stops the region.
func (h *Webhooks) Run(ctx context.Context) error {
	var running sync.WaitGroup
	for _, w := range h.workers {
		running.Go(func() { w.run(ctx) })
	}
	for clock.Sleep(ctx, h.opts.Clock, reviewEvery) == nil {
		h.reportOrphans()
	}
	running.Wait()
	return nil
}

// reportOrphans raises an alarm for the groups of webhooks that have left the file, or that only a removed region had.
func (h *Webhooks) reportOrphans() {
	ids, err := h.opts.Groups.List()
	if err != nil {
		return
	}
	var orphans []string
	for _, id := range ids {
		isServed := slices.ContainsFunc(h.workers, func(w *worker) bool { return w.id == id })
		if strings.HasPrefix(id.Name, groups.WebhookPrefix) && !isServed {
			orphans = append(orphans, id.Name+" of "+id.Stream)
		}
	}
	detail := ""
	if len(orphans) > 0 {
		detail = fmt.Sprintf("nothing posts the events of group %s; add the webhook to this region's file, or delete the group", strings.Join(orphans, ", or "))
	}
	h.opts.Alarms.Set(alarm.WebhookBlocked, "", detail)
}

// Status describes the webhooks, in the order of the region's file.
func (h *Webhooks) Status() (all []wire.Webhook) {
	for _, w := range h.workers {
		all = append(all, wire.Webhook{
			Name: w.Name, Stream: w.Stream, Endpoint: w.Origin(), Group: w.id.Name,
			State: w.state(), Delivered: w.delivered.Load(), Failed: w.failed.Load(),
		})
	}
	return all
}
