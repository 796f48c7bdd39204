package metrics

import (
	"cmp"
	"maps"
	"slices"

	"replicator/internal/api/requests"
	"replicator/internal/base/tally"
	"replicator/internal/base/wire"
)

// maxQueues bounds the series of each metric about queues.
const maxQueues = 1000

var (
	timeInQueue   = gauge("time_in_queue_seconds", "The age of the oldest event that has not been taken, or 0.", "stream", "consumer")
	breachRatio   = gauge("freshness_breach_ratio", "Time in queue divided by the stream's freshness target.", "stream", "consumer")
	target        = gauge("freshness_target_seconds", "A stream's freshness target.", "stream")
	omittedQueues = gauge("omitted_queues", "Queues that have no series of their time in queue, since there are too many.")

	openConflicts = gauge("open_conflicts", "Conflicts that wait for review.", "stream")
	stuckSagas    = gauge("stuck_sagas", "Sagas that wait for a person.")
	diskFree      = gauge("disk_free_bytes", "What the region may still use of its disk.")
	diskSize      = gauge("disk_size_bytes", "The size of the region's disk, or max_disk if that is less.")
)

func (s *scrape) addCensus(c requests.Census, v requests.Vitals) {
	s.add(stuckSagas, float64(c.StuckSagas))
	s.add(diskFree, float64(max(0, c.DiskFree)))
	s.add(diskSize, float64(c.DiskTotal))

	var keyed []string
	for _, name := range slices.Sorted(maps.Keys(v.Rules.Streams)) {
		if v.Rules.Streams[name].Conflicts != nil {
			keyed = append(keyed, name)
		}
	}
	for _, name := range first(tally.MaxNames, keyed, func(a, b string) int { return c.OpenConflicts[b] - c.OpenConflicts[a] }) {
		s.add(openConflicts, float64(c.OpenConflicts[name]), name)
	}

	s.addQueues(c.Queues)
}

// addQueues keeps the worst by each measure, so that no alert misses what is left out.
func (s *scrape) addQueues(all []wire.Queue) {
	s.add(omittedQueues, float64(max(0, len(all)-maxQueues)))
	for _, q := range first(maxQueues, all, func(a, b wire.Queue) int {
		return cmp.Or(cmp.Compare(oneIf(a.Stream != ""), oneIf(b.Stream != "")), cmp.Compare(b.TimeInQueueSeconds, a.TimeInQueueSeconds))
	}) {
		s.add(timeInQueue, q.TimeInQueueSeconds, q.Stream, consumerOf(q))
	}
	targets := map[string]float64{}
	targeted := slices.DeleteFunc(slices.Clone(all), func(q wire.Queue) bool { return q.BreachRatio == nil })
	for _, q := range first(maxQueues, targeted, func(a, b wire.Queue) int { return cmp.Compare(*b.BreachRatio, *a.BreachRatio) }) {
		s.add(breachRatio, *q.BreachRatio, q.Stream, consumerOf(q))
		targets[q.Stream] = q.TargetSeconds
	}
	for stream, seconds := range targets {
		s.add(target, seconds, stream)
	}
}

// consumerOf sets the region's own queues apart with a colon, which no consumer's name has.
func consumerOf(q wire.Queue) string {
	if q.Kind == wire.QueueConsumer {
		return q.Name
	}
	return q.Kind + ":" + q.Name
}
