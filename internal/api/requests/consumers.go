package requests

import (
	"context"
	"strings"

	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/brokers/bridge"
	"replicator/internal/feed/await"
	"replicator/internal/journal/consumers"
)

// Consumer returns the cursor of a named consumer.
func (h *Handler) Consumer(ctx context.Context, stream, name string, after await.After) (string, error) {
	if err := h.Waiter.AwaitCursor(ctx, after, false); err != nil {
		return "", err
	}
	cursor, _, err := h.Feeds.Consumer(consumers.ID{Stream: stream, Name: name})
	if err == nil && cursor == "" {
		err = problem.New(problem.NotFound, "stream %s has no consumer %s in %s; PUT a cursor to create it", stream, name, h.Self.Region)
	}
	return cursor, err
}

// PutConsumer sets a consumer's cursor, here at once and elsewhere when the record arrives.
func (h *Handler) PutConsumer(ctx context.Context, stream, name, cursor string, reads consumers.Filter, after await.After) error {
	id := consumers.ID{Stream: stream, Name: name}
	current, count, err := h.Feeds.Consumer(id)
	if err != nil {
		return err
	}
	if strings.HasPrefix(id.Name, bridge.ConsumerPrefix) {
		return problem.New(problem.Invalid, "%s is kept for a sink, which alone moves its cursor; choose a name that does not start with %s", id.Name, bridge.ConsumerPrefix)
	}
	if _, err := h.Waiter.ParseStreamCursor("cursor", cursor, stream); err != nil {
		return err
	}
	if size := len(strings.Join(reads.Types, ",")); size > wire.MaxConsumerTypes {
		return problem.New(problem.Invalid, "`types` has %d bytes, and a consumer keeps at most %d; name fewer, or leave it out and store the cursors of empty pages too", size, wire.MaxConsumerTypes)
	}
	if current == "" && count >= consumers.Max {
		return problem.New(problem.Invalid, "%s would be one more than the limit of %d consumers; delete one that is no longer used", name, consumers.Max)
	}
	return h.recordConsumer(ctx, id, cursor, reads, after)
}

// DeleteConsumer forgets a consumer, also one that this region has not heard of yet.
func (h *Handler) DeleteConsumer(ctx context.Context, stream, name string, after await.After) error {
	id := consumers.ID{Stream: stream, Name: name}
	current, count, err := h.Feeds.Consumer(id)
	if err != nil {
		return err
	}
	if region := h.Bridge.MayNeed(id, h.Fold.Progress().Roster.Members.Regions()); region != "" {
		return problem.New(problem.Invalid, "%s is kept for a sink of %s; take the sink out of that region's file, restart it, and delete the consumer there", name, region)
	}
	if current == "" && count >= 2*consumers.Max {
		return problem.New(problem.Busy, "too many deletions of consumers have yet to settle; try again later")
	}
	return h.recordConsumer(ctx, id, "", consumers.Filter{}, after)
}

func (h *Handler) recordConsumer(ctx context.Context, id consumers.ID, cursor string, reads consumers.Filter, after await.After) error {
	if err := h.Waiter.AwaitCursor(ctx, after, false); err != nil {
		return err
	}
	_, err := h.Writer.Record(ctx, consumers.Topic, reads.Record(id, cursor))
	return err
}
