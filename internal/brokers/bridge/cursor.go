package bridge

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"

	"replicator/internal/config"
	"replicator/internal/fold/derived"
	"replicator/internal/journal"
	"replicator/internal/journal/consumers"
	"replicator/internal/mesh/retention"
	"replicator/vclock"
)

// ConsumerPrefix begins the names of the consumers that hold the cursors of sinks.
const ConsumerPrefix = "sys.sink."

func orderOf(cfg config.Sink) journal.Order {
	switch {
	case derived.Is(cfg.Stream):
		return journal.Derived
	case cfg.Settled:
		return journal.Settled
	}
	return journal.Live
}

// consumerOf names a sink's consumer. The name does not depend on the broker's address, which
// may change. It does depend on the order, since a cursor of one order means nothing in another.
func consumerOf(region, kind string, cfg config.Sink) consumers.ID {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %d", region, kind, cfg.Topic, cfg.Stream, orderOf(cfg)))
	return consumers.ID{Stream: cfg.Stream, Name: fmt.Sprintf("%s%x", consumersOf(region), sum[:8])}
}

func consumersOf(region string) string { return fmt.Sprintf("%s%.32s.", ConsumerPrefix, region) }

// MayNeed returns the member whose sink may still need a consumer, or "". Only a region
// itself knows which sinks it has.
func (b *Bridge) MayNeed(id consumers.ID, members []string) (region string) {
	if slices.ContainsFunc(b.sinks, func(s *sink) bool { return s.consumer == id }) {
		return b.opts.Self.Region
	}
	for _, member := range members {
		if member != b.opts.Self.Region && consumersOf(member) == id.Name[:strings.LastIndex(id.Name, ".")+1] {
			return member
		}
	}
	return ""
}

// producer is shared by a region's nodes. Its incarnation keeps apart the regions of one
// name in two meshes, which would otherwise fence each other.
func (s *sink) producer() string {
	return fmt.Sprintf("replicator-%s-%016x", s.consumer.Name[len(ConsumerPrefix):], s.opts.Self.Incarnation)
}

// committed returns the cursor that a restart would go on from, which covers nothing if there is none.
func (s *sink) committed() (journal.Cursor, error) {
	text, _, err := s.opts.Consumers.Get(s.consumer)
	if err != nil || text == "" {
		return journal.Cursor{}, err
	}
	return journal.ParseCursor(text)
}

// furthest returns a cursor that covers every valid one of those given, or "".
func (s *sink) furthest(texts ...string) (furthest string) {
	all := journal.Cursor{Order: orderOf(s.Sink), Stream: journal.StreamTag(s.Stream)}
	for _, text := range texts {
		if c, err := s.opts.ParseCursor(s.Stream, text); err == nil && c.Order == all.Order {
			all.Clock, all.Position = all.Clock.Merge(c.Clock), max(all.Position, c.Position)
			furthest = all.String()
		}
	}
	return furthest
}

// Holds returns a hold for each sink of the journal, on what it has yet to send and on all beyond held.
func (b *Bridge) Holds(held vclock.Clock) (holds []retention.Hold, _ error) {
	for _, s := range b.sinks {
		if derived.Is(s.Stream) {
			continue
		}
		c, err := s.committed()
		if err != nil {
			return nil, err
		}
		// All before the first unsent batch may go, so a quiet stream holds nothing back.
		r := b.opts.Journal.NewReader(c.Clock.Merge(b.opts.Journal.Trimmed().Clock()), journal.Query{Stream: s.Stream})
		if _, err := r.Next(); err != nil {
			return nil, err
		}
		holds = append(holds, retention.Beyond("the sink to "+s.Topic, held.Meet(r.Passed())))
	}
	return holds, nil
}

// Sent returns the position up to which every sink of a derived stream has sent it.
func (b *Bridge) Sent(stream string) (uint64, error) {
	sent := uint64(math.MaxUint64)
	for _, s := range b.sinks {
		if s.Stream == stream {
			c, err := s.committed()
			if err != nil {
				return 0, err
			}
			sent = min(sent, c.Position)
		}
	}
	return sent, nil
}
