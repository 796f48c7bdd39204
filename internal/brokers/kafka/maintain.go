package kafka

import (
	"context"
	"maps"
	"slices"
	"time"
)

const (
	maintainEvery = time.Second
	// renewEvery keeps an idle subscription's offsets from expiring.
	renewEvery = 10 * time.Minute
)

// maintain does what a source needs while no record arrives. Its failure fails Fetch, since
// the client would wait silently for a cluster that is down.
func (s *source) maintain() {
	ticker := time.NewTicker(maintainEvery)
	defer ticker.Stop()
	var before offsets
	for round := time.Duration(1); ; round++ {
		select {
		case <-s.life.Done():
			return
		case <-ticker.C:
		}
		ctx, cancel := context.WithTimeout(s.life, requestTimeout)
		now, _, err := s.refresh(ctx)
		if err == nil {
			before = s.passEmpty(ctx, now, before)
			err = s.commit(ctx, round%(renewEvery/maintainEvery) == 0)
		}
		cancel()
		if err != nil {
			s.fail(err)
		}
	}
}

// refresh starts on the partitions that were added, and returns all that are being read.
func (s *source) refresh(ctx context.Context) (topic, []int32, error) {
	now, err := describe(ctx, s.client, s.group.topic.name, false)
	if err != nil {
		return now, nil, err
	}
	if now.id != s.group.topic.id {
		return now, nil, errRecreated
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	added := offsets{}
	for p := range now.leaders {
		if _, known := s.next[p]; s.all && !known {
			added[p], s.next[p], s.safe[p] = 0, 0, 0
		}
	}
	if len(added) > 0 {
		s.client.AddConsumePartitions(now.startAt(added))
	}
	return now, slices.Sorted(maps.Keys(s.next)), nil
}

// passEmpty looks at each partition that has not advanced since `before` and is not at its
// end: compaction may have left no record there. It returns every partition's next offset.
func (s *source) passEmpty(ctx context.Context, now topic, before offsets) offsets {
	s.mu.Lock()
	next, ends := maps.Clone(s.next), maps.Clone(s.ends)
	s.mu.Unlock()
	for p, from := range before {
		if next[p] != from || from >= ends[p] {
			continue
		}
		// A leader may be moving. The next round asks again, and Fetch reports what lasts.
		if to, err := now.skipEmpty(ctx, s.client, p, from); err == nil {
			s.mu.Lock()
			s.pass(p, to)
			s.mu.Unlock()
		}
	}
	return next
}
