package cli

import (
	"cmp"
	"fmt"
	"slices"

	"replicator/client"
	"replicator/internal/base/alarm"
	"replicator/internal/base/wire"
)

// behindRows says what is behind, by how long, why, and when it will be over.
func behindRows(s client.Status) [][]string {
	rows := [][]string{{"BEHIND", "STREAM", "BY", "TARGET", "OVER IN", "WHY"}}
	for _, q := range s.Behind {
		target, left := "-", "not gaining"
		if q.BreachRatio != nil {
			target = fmt.Sprintf("%s (%.1fx)", formatSeconds(q.TargetSeconds), *q.BreachRatio)
		}
		if q.SecondsLeft != nil {
			left = formatSeconds(*q.SecondsLeft)
		} else if s.Limited && q.Kind == wire.QueueLink {
			left = "-"
		}
		rows = append(rows, []string{q.Kind + " " + q.Name, cmp.Or(q.Stream, "(all)"), formatSeconds(q.TimeInQueueSeconds), target, left, q.Why})
	}
	return rows
}

func describeBehind(s client.Status) string {
	switch {
	case s.MoreBehind > 0:
		return fmt.Sprintf("%d, of which %d are below; /v1/queues has all", len(s.Behind)+s.MoreBehind, len(s.Behind))
	case len(s.Behind) > 0:
		return fmt.Sprint(len(s.Behind))
	case slices.ContainsFunc(s.Alarms, func(a client.Alarm) bool { return a.Code == string(alarm.NoLeader) }):
		return "not known: the leader measures the links, sources and sinks"
	}
	return "nothing"
}
