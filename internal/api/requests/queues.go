package requests

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"

	"replicator/internal/base/wire"
	"replicator/internal/feed"
)

// Queues returns every queue, by stream, kind and name. A node that follows has only the fold and the consumers.
func (h *Handler) Queues() ([]wire.Queue, error) {
	if err := h.Waiter.Running(); err != nil {
		return nil, err
	}
	all, err := h.Meter.Queues(h.Waiter.Life)
	return all, cmp.Or(h.Waiter.Running(), h.StopIfDamaged(err))
}

// QueueQuery selects queues. An empty Stream or Kind selects all.
type QueueQuery struct {
	Stream, Kind, Page string
	Limit              int
}

// QueuePage returns one page of the queues that the caller may see.
func (h *Handler) QueuePage(ctx context.Context, q QueueQuery) (page wire.Queues, _ error) {
	after, err := base64.RawURLEncoding.DecodeString(q.Page)
	if err != nil || q.Page != "" && strings.Count(string(after), "\x00") < 2 {
		return page, errPage
	}
	if err := feed.CheckLimit(q.Limit); err != nil {
		return page, err
	}
	all, err := h.Queues()
	if err != nil {
		return page, err
	}
	sees, limit := h.visibilityOf(ctx), cmp.Or(q.Limit, feed.DefaultLimit)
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
func (h *Handler) Streams(ctx context.Context, prefix, page string, limit int) (out wire.Streams, _ error) {
	after, err := base64.RawURLEncoding.DecodeString(page)
	if err != nil {
		return out, errPage
	}
	if err := cmp.Or(feed.CheckLimit(limit), h.Waiter.Running()); err != nil {
		return out, err
	}
	sees, limit := h.visibilityOf(ctx), cmp.Or(limit, feed.DefaultLimit)
	out.Streams, err = h.Meter.Streams(ctx, func(name string) bool { return name > string(after) && strings.HasPrefix(name, prefix) && sees(name) }, limit+1)
	if len(out.Streams) > limit {
		out.Streams, out.Next = out.Streams[:limit], base64.RawURLEncoding.EncodeToString([]byte(out.Streams[limit-1].Name))
	}
	return out, h.StopIfDamaged(err)
}
