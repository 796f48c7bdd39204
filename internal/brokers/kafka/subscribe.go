package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"replicator/internal/brokers"
)

const (
	// fetchBytes is the most that one broker sends ahead, unless a single batch is larger.
	fetchBytes = 8 << 20
	// metadataPrefix starts the metadata of our offsets, which names the topic's id: the
	// cluster drops a deleted topic's offsets only some time after it.
	metadataPrefix = "replicator topic "
)

func (t topic) offsetMetadata() string { return fmt.Sprintf("%s%x", metadataPrefix, t.id) }

// Subscribe opens a source at the subscription's committed offsets.
func (c cluster) Subscribe(ctx context.Context, subscription brokers.Subscription) (brokers.Source, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	s, err := c.newSource(ctx, subscription)
	if err != nil {
		return nil, fmt.Errorf("subscribe to topic %s: %w", subscription.Topic, err)
	}
	s.maintaining.Go(s.maintain)
	return s, nil
}

func (c cluster) newSource(ctx context.Context, subscription brokers.Subscription) (*source, error) {
	admin, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer admin.Close()
	found, err := findTopic(ctx, admin, subscription.Topic)
	if err != nil {
		return nil, err
	}
	partitions, err := found.choose(subscription.Partitions)
	if err != nil {
		return nil, err
	}
	g := group{subscription.Name, found}
	next, err := g.resume(ctx, admin, partitions)
	if err != nil {
		return nil, err
	}
	client, err := c.connect(context.Background(),
		kgo.ConsumePartitions(found.startAt(next)),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), // their offsets count towards the end
		kgo.FetchMaxBytes(fetchBytes),
		kgo.FetchMaxWait(maintainEvery/2),
	)
	if err != nil {
		return nil, err
	}
	s := &source{
		client: client, group: g, all: len(subscription.Partitions) == 0,
		identity: fmt.Sprintf("kafka/%s/%x/", found.cluster, found.id),
		next:     next, safe: maps.Clone(next), stored: maps.Clone(next), ends: offsets{},
	}
	s.life, s.fail = context.WithCancelCause(context.Background())
	return s, nil
}

func (t topic) choose(wanted []int) ([]int32, error) {
	if len(wanted) == 0 {
		return slices.Sorted(maps.Keys(t.leaders)), nil
	}
	var chosen []int32
	for _, p := range wanted {
		if p < 0 || p >= len(t.leaders) {
			return nil, fmt.Errorf("it has no partition %d; choose partitions from 0 to %d", p, len(t.leaders)-1)
		}
		chosen = append(chosen, int32(p))
	}
	slices.Sort(chosen)
	return slices.Compact(chosen), nil
}

func (t topic) startAt(next offsets) map[string]map[int32]kgo.Offset {
	partitions := map[int32]kgo.Offset{}
	for p, offset := range next {
		partitions[p] = kgo.NoResetOffset().At(offset)
	}
	return map[string]map[int32]kgo.Offset{t.name: partitions}
}

// resume finds where to go on, and commits that at once: so a loss is reported only
// once, and one that comes before the first acknowledgement is seen too.
func (g group) resume(ctx context.Context, client *kgo.Client, partitions []int32) (offsets, error) {
	stored, err := g.read(ctx, client, partitions)
	if err != nil {
		return nil, err
	}
	next, err := g.topic.bounds(ctx, client, partitions, logStart)
	if err != nil {
		return nil, err
	}
	ends, err := g.topic.bounds(ctx, client, partitions, logEnd)
	if err != nil {
		return nil, err
	}
	var losses []string
	for _, p := range partitions {
		switch at, ok := stored[p]; {
		case !ok, strings.HasPrefix(at.metadata, metadataPrefix) && at.metadata != g.topic.offsetMetadata():
		case at.offset < next[p]:
			losses = append(losses, fmt.Sprintf("offsets %d to %d of partition %d were deleted before they were acknowledged (raise the topic's retention)", at.offset, next[p]-1, p))
		case at.offset > ends[p]:
			losses = append(losses, fmt.Sprintf("partition %d was cut back from offset %d to %d (turn off unclean leader election)", p, at.offset, ends[p]))
		default:
			next[p] = at.offset
		}
	}
	if err := g.commit(ctx, client, next, g.topic.offsetMetadata()); err != nil {
		return nil, err
	}
	if len(losses) > 0 {
		return nil, fmt.Errorf("%w: %s; reading goes on from the oldest record there", brokers.ErrLost, strings.Join(losses, ", "))
	}
	return next, nil
}
