package freshness

import (
	"slices"
	"time"

	"replicator/internal/base/wire"
	"replicator/internal/journal/batch"
	"replicator/vclock"
)

// lateAfter is the lag from which a link that delivers counts against every stream. Which
// streams its waiting events belong to is not known until they have come.
const lateAfter = 2 * time.Second

// arrival is a peer's newest batch, by whichever way it came, and when that was first seen here.
type arrival struct{ stamp, seenAt vclock.Stamp }

func (m *Meter) readLinks() {
	held, earlier := m.opts.Journal.Heads(), m.arrivals
	m.links, m.lateLinks, m.arrivals = nil, nil, map[string]arrival{}
	for _, p := range m.opts.Peers() {
		last := earlier[p.Region]
		if stamp := newestOf(held, p.Region); stamp != last.stamp {
			last = arrival{stamp, m.now}
		}
		whole, ofStreams := linkQueues(p, last, m.now)
		if p.State == wire.PeerDown && m.isMissing(p.Region) {
			whole, ofStreams = ofAway(whole), ofAway(ofStreams)
		}
		m.links, m.lateLinks, m.arrivals[p.Region] = append(m.links, whole), append(m.lateLinks, ofStreams), last
	}
}

// ofAway keeps the queue's time, since a stream lacks an away member's events although the others settle.
func ofAway(q wire.Queue) wire.Queue {
	if q.Why != "" {
		q.Why += "; it is away, so settling does not wait for it"
	}
	return q
}

func newestOf(held batch.Heads, region string) (stamp vclock.Stamp) {
	for _, h := range held {
		if h.Origin.Region == region {
			stamp = max(stamp, h.Stamp)
		}
	}
	return stamp
}

// linkQueues returns the link as a whole, and as it counts against streams. A peer's batches come in order,
// with a tick each second, so the newest that a third region has relayed bounds the age of all that is missing.
func linkQueues(p wire.Peer, last arrival, now vclock.Stamp) (whole, ofStreams wire.Queue) {
	whole = wire.Queue{Kind: wire.QueueLink, Name: p.Region, TimeInQueueSeconds: p.LagSeconds, SecondsLeft: p.SecondsLeft, Why: whyOfLink(p)}
	empty, late := wire.Queue{Kind: wire.QueueLink, Name: p.Region}, lateAfter.Seconds()
	// A stamp from a clock that is ahead is no younger than its arrival.
	missing := age(now, min(last.stamp, last.seenAt))
	switch {
	case p.State == wire.PeerUp && p.LagSeconds < late:
		return whole, empty
	case p.State != wire.PeerDown || last.stamp == 0 || missing+late > p.LagSeconds:
		return whole, whole
	case missing < late:
		whole.Why += ", but another region relays its events"
		return whole, empty
	}
	ofStreams = whole
	ofStreams.TimeInQueueSeconds, ofStreams.Why = missing, whole.Why+", and no region has relayed anything newer"
	return whole, ofStreams
}

// untilHeard is how long the links from some peers need to catch up, or nil unless all that are behind gain.
// Settling stands still until then, so its own pace gives no estimate.
func untilHeard(links []wire.Queue, peers []string) (longest *float64) {
	for _, peer := range peers {
		i := slices.IndexFunc(links, func(q wire.Queue) bool { return q.Name == peer })
		switch {
		case i >= 0 && links[i].TimeInQueueSeconds < lateAfter.Seconds():
			// Under traffic, a peer whose link is sound is awaited too.
		case i < 0 || links[i].SecondsLeft == nil:
			return nil
		case longest == nil || *links[i].SecondsLeft > *longest:
			longest = links[i].SecondsLeft
		}
	}
	return longest
}
