package region

import (
	"cmp"
	"context"
	"strings"

	"replicator/internal/base/problem"
	"replicator/internal/base/wire"
	"replicator/internal/brokers/bridge"
	"replicator/internal/journal/consumers"
)

// Consumer returns the cursor of a named consumer.
func (r *Region) Consumer(ctx context.Context, stream, name string, after After) (string, error) {
	if err := r.await(ctx, after, false); err != nil {
		return "", err
	}
	cursor, _, err := r.lookUpConsumer(consumers.ID{Stream: stream, Name: name})
	if err == nil && cursor == "" {
		err = problem.New(problem.NotFound, "stream %s has no consumer %s in %s; PUT a cursor to create it", stream, name, r.dir.Self.Region)
	}
	return cursor, err
}

// PutConsumer sets a consumer's cursor, here at once and elsewhere when the record arrives.
func (r *Region) PutConsumer(ctx context.Context, stream, name, cursor string, reads consumers.Filter, after After) error {
	id := consumers.ID{Stream: stream, Name: name}
	current, count, err := r.lookUpConsumer(id)
	if err != nil {
		return err
	}
	if strings.HasPrefix(id.Name, bridge.ConsumerPrefix) {
		return problem.New(problem.Invalid, "%s is kept for a sink, which alone moves its cursor; choose a name that does not start with %s", id.Name, bridge.ConsumerPrefix)
	}
	if _, err := r.parseStreamCursor("cursor", cursor, stream); err != nil {
		return err
	}
	if size := len(strings.Join(reads.Types, ",")); size > wire.MaxConsumerTypes {
		return problem.New(problem.Invalid, "`types` has %d bytes, and a consumer keeps at most %d; name fewer, or leave it out and store the cursors of empty pages too", size, wire.MaxConsumerTypes)
	}
	if current == "" && count >= consumers.Max {
		return problem.New(problem.Invalid, "%s would be one more than the limit of %d consumers; delete one that is no longer used", name, consumers.Max)
	}
	return r.recordConsumer(ctx, id, cursor, reads, after)
}

// DeleteConsumer forgets a consumer, also one that this region has not heard of yet.
func (r *Region) DeleteConsumer(ctx context.Context, stream, name string, after After) error {
	id := consumers.ID{Stream: stream, Name: name}
	current, count, err := r.lookUpConsumer(id)
	if err != nil {
		return err
	}
	if region := r.bridge.MayNeed(id, r.fold.Progress().Roster.Members.Regions()); region != "" {
		return problem.New(problem.Invalid, "%s is kept for a sink of %s; take the sink out of that region's file, restart it, and delete the consumer there", name, region)
	}
	if current == "" && count >= 2*consumers.Max {
		return problem.New(problem.Busy, "too many deletions of consumers have yet to settle; try again later")
	}
	return r.recordConsumer(ctx, id, "", consumers.Filter{}, after)
}

func (r *Region) recordConsumer(ctx context.Context, id consumers.ID, cursor string, reads consumers.Filter, after After) error {
	if err := r.await(ctx, after, false); err != nil {
		return err
	}
	_, err := r.writer.Record(ctx, consumers.Topic, reads.Record(id, cursor))
	return err
}

func (r *Region) lookUpConsumer(id consumers.ID) (cursor string, count int, err error) {
	if err := cmp.Or(checkName("stream", id.Stream), checkName("consumer", id.Name)); err != nil {
		return "", 0, err
	}
	cursor, count, err = r.consumers.Get(id)
	return cursor, count, r.watch(err)
}
