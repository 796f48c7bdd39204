package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"replicator/client"
	"replicator/internal/base/alarm"
)

// awaySummary says who is away, what goes on and what waits.
func awaySummary(s client.Status) [][]string {
	if len(s.Away) == 0 {
		return nil
	}
	present := slices.DeleteFunc(slices.Clone(s.Members), func(m string) bool { return slices.Contains(s.Away, m) })
	goesOn := "publishes, live reads and sagas"
	waits := "ack=all, trimming, and windows and joins without `wait_for: present`"
	if slices.ContainsFunc(s.Alarms, func(a client.Alarm) bool { return a.Code == string(alarm.NotSettling) }) {
		waits = "settling, and so every window and join; ack=all and trimming"
	} else {
		goesOn += "; settling, by " + strings.Join(present, ", ")
	}
	return [][]string{
		{"Away:", strings.Join(s.Away, ", ")},
		{"Goes on:", goesOn},
		{"Waits:", waits},
	}
}

// absenceRows shows each member's latest absence, and what its late events have changed.
func absenceRows(s client.Status) [][]string {
	rows := [][]string{{"LAST AWAY", "SINCE", "UNTIL", "LATE EVENTS", "KEYS CHANGED", "RESULTS CHANGED"}}
	for _, a := range s.Absences {
		until := "it has caught up"
		if a.Until != nil {
			until = a.Until.UTC().Format(time.RFC3339)
		} else if a.Held {
			until = "`region resume`"
		}
		counts := []string{fmt.Sprint(a.LateEvents), fmt.Sprint(a.ChangedKeys), fmt.Sprint(a.ChangedResults)}
		if s.Limited {
			counts = []string{"-", "-", "-"}
		}
		rows = append(rows, append([]string{a.Region, a.Since.UTC().Format(time.RFC3339), until}, counts...))
	}
	return rows
}
