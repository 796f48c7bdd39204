package region

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"replicator/internal/base/clock"
	"replicator/internal/base/wire"
	"replicator/internal/observe/freshness"
	"replicator/vclock"
)

func (r *Region) newMeter(now func() time.Time) *freshness.Meter {
	return freshness.New(freshness.Options{
		Region: r.Name(), Journal: r.journal, Fold: r.fold, Consumers: r.consumers, Bridge: r.bridge, Alarms: r.alarms,
		Clock: r.seams.Clock, Now: now, Follows: r.Follows, Peers: r.links.Peers, WaitingFor: r.waitingFor,
		Owner: func(home string, at vclock.Stamp) string {
			roster := r.members.Expected(r.roster())
			return roster.Owner(roster.At(home, at)).Region
		},
	})
}

func (r *Region) reviewFreshness(ctx context.Context) (err error) {
	for err == nil {
		err = r.meter.Review(ctx)
		if err == nil {
			err = clock.Sleep(ctx, r.seams.Clock, freshness.ReviewEvery)
		}
	}
	return err
}

// Queues returns every queue, by stream, kind and name. A node that follows has only the fold and the consumers.
func (r *Region) Queues() ([]wire.Queue, error) {
	if err := r.running(); err != nil {
		return nil, err
	}
	all, err := r.meter.Queues(r.life)
	return all, cmp.Or(r.running(), r.watch(err))
}

// QueueQuery selects queues. An empty Stream or Kind selects all.
type QueueQuery struct {
	Stream, Kind, Page string
	Limit              int
}

// QueuePage returns one page of the queues that the caller may see.
func (r *Region) QueuePage(ctx context.Context, q QueueQuery) (page wire.Queues, _ error) {
	after, err := base64.RawURLEncoding.DecodeString(q.Page)
	if err != nil || q.Page != "" && strings.Count(string(after), "\x00") < 2 {
		return page, errPage
	}
	if err := checkLimit(q.Limit); err != nil {
		return page, err
	}
	all, err := r.Queues()
	if err != nil {
		return page, err
	}
	sees, limit := r.visibilityOf(ctx), cmp.Or(q.Limit, DefaultLimit)
	page.Queues = []wire.Queue{}
	for _, queue := range all {
		if q.Stream != "" && queue.Stream != q.Stream || q.Kind != "" && queue.Kind != q.Kind || q.Page != "" && queueKey(queue) <= string(after) {
			continue
		}
		queue, visible := wire.QueueSeenBy(queue, sees)
		if visible && len(page.Queues) == limit {
			page.Next = base64.RawURLEncoding.EncodeToString([]byte(queueKey(page.Queues[limit-1])))
			break
		} else if visible {
			page.Queues = append(page.Queues, queue)
		}
	}
	return page, nil
}

// queueKey sorts as the queues do.
func queueKey(q wire.Queue) string {
	return q.Stream + "\x00" + string(rune('0'+slices.Index(wire.QueueKinds, q.Kind))) + "\x00" + q.Name
}

// Streams returns one page of the streams that the caller may see.
func (r *Region) Streams(ctx context.Context, prefix, page string, limit int) (out wire.Streams, _ error) {
	after, err := base64.RawURLEncoding.DecodeString(page)
	if err != nil {
		return out, errPage
	}
	if err := cmp.Or(checkLimit(limit), r.running()); err != nil {
		return out, err
	}
	sees, limit := r.visibilityOf(ctx), cmp.Or(limit, DefaultLimit)
	out.Streams, err = r.meter.Streams(ctx, func(name string) bool { return name > string(after) && strings.HasPrefix(name, prefix) && sees(name) }, limit+1)
	if len(out.Streams) > limit {
		out.Streams, out.Next = out.Streams[:limit], base64.RawURLEncoding.EncodeToString([]byte(out.Streams[limit-1].Name))
	}
	return out, r.watch(err)
}

func (r *Region) withFreshness(s wire.Status) wire.Status {
	summary := r.meter.Summary()
	s.TimeInQueueSeconds, s.EventsPerSecond = summary.FoldSeconds, summary.Rates[s.Region]
	s.Behind = summary.Behind
	for i, p := range s.Peers {
		s.Peers[i].EventsPerSecond = summary.Rates[p.Region]
	}
	return s
}
