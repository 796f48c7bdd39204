package cli

import (
	"context"
	"fmt"
	"time"

	"replicator/client"
	"replicator/internal/rules"
)

// A boundFlag is a timeFlag that remembers whether it was given a date alone.
type boundFlag struct {
	timeFlag
	isDate bool
}

func (f *boundFlag) Set(text string) error {
	f.isDate = len(text) == len(time.DateOnly)
	return f.timeFlag.Set(text)
}

// localStart returns the start of the rule's window that begins on the flag's date in the rule's own zone.
// It reports false if there is none, or if the rules cannot be read.
func (f *boundFlag) localStart(ctx context.Context, c *client.Client, rule string) (time.Time, bool) {
	if !f.isDate {
		return time.Time{}, false
	}
	ctx, cancel := context.WithTimeout(ctx, askFor)
	defer cancel()
	inForce, err := c.Rules(ctx)
	if err != nil {
		return time.Time{}, false
	}
	parsed, err := rules.Parse("the rules in force", inForce.Document, rules.Options{InForce: true})
	if err != nil {
		return time.Time{}, false
	}
	calendar, ok := calendarsOf(parsed)[rule]
	if !ok {
		return time.Time{}, false
	}
	date := time.Time(f.timeFlag)
	start := calendar.startOfDate(date).In(calendar.zone)
	return start, start.Format(time.DateOnly) == date.Format(time.DateOnly)
}

// zoneNote warns of a date whose window starts before its midnight in UTC, as east of Greenwich.
// That window is then on the other side of the bound than a reader expects. Otherwise it is empty.
func (f *boundFlag) zoneNote(ctx context.Context, c *client.Client, rule, flag string) string {
	start, ok := f.localStart(ctx, c, rule)
	if !ok || !start.Before(time.Time(f.timeFlag)) {
		return ""
	}
	return fmt.Sprintf("Zone: %s %s is midnight in UTC, which is after the start of that date's window in %s. For that start, write %[1]s %[4]s.",
		flag, start.Format(time.DateOnly), start.Location(), start.Format(time.RFC3339))
}
