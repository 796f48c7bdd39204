package windowing

import (
	"testing"
	"time"
)

func TestACalendarBeginsOnItsFirstDay(t *testing.T) {
	for _, c := range []struct {
		zone           string
		unit           Unit
		day            int
		at, start, end string
	}{
		{"America/Sao_Paulo", Month, 17, "2026-01-17T02:59:59Z", "2025-12-17T03:00:00Z", "2026-01-17T03:00:00Z"},
		{"America/Sao_Paulo", Month, 17, "2026-01-17T03:00:00Z", "2026-01-17T03:00:00Z", "2026-02-17T03:00:00Z"},
		{"UTC", Month, 31, "2026-02-27T00:00:00Z", "2026-01-31T00:00:00Z", "2026-02-28T00:00:00Z"},
		{"UTC", Month, 31, "2026-03-30T00:00:00Z", "2026-02-28T00:00:00Z", "2026-03-31T00:00:00Z"},
		{"UTC", Month, 30, "2028-03-01T00:00:00Z", "2028-02-29T00:00:00Z", "2028-03-30T00:00:00Z"},
		{"UTC", Quarter, 31, "2026-04-29T00:00:00Z", "2026-01-31T00:00:00Z", "2026-04-30T00:00:00Z"},
		{"Europe/Berlin", Quarter, 0, "2026-03-31T22:00:00Z", "2026-03-31T22:00:00Z", "2026-06-30T22:00:00Z"},
		{"UTC", Year, 6, "2026-01-05T00:00:00Z", "2025-01-06T00:00:00Z", "2026-01-06T00:00:00Z"},
		{"UTC", Week, 7, "2026-01-03T12:00:00Z", "2025-12-28T00:00:00Z", "2026-01-04T00:00:00Z"},
		{"UTC", Week, 7, "2026-01-04T12:00:00Z", "2026-01-04T00:00:00Z", "2026-01-11T00:00:00Z"},
		{"Asia/Kathmandu", Hour, 0, "2026-01-01T00:00:00Z", "2025-12-31T23:15:00Z", "2026-01-01T00:15:00Z"},
		// The clocks show 02:30 twice.
		{"Europe/Berlin", Hour, 0, "2026-10-25T00:30:00Z", "2026-10-25T00:00:00Z", "2026-10-25T01:00:00Z"},
		{"Europe/Berlin", Hour, 0, "2026-10-25T01:30:00Z", "2026-10-25T01:00:00Z", "2026-10-25T02:00:00Z"},
		// They go from 02:00 to 02:30.
		{"Australia/Lord_Howe", Hour, 0, "2026-10-03T15:40:00Z", "2026-10-03T15:30:00Z", "2026-10-03T16:00:00Z"},
	} {
		z, _ := zoneOf(t, c.zone)
		at, _ := time.Parse(time.RFC3339, c.at)
		shape := Shape{Unit: c.unit, Zone: z, FirstDay: c.day}
		if got := shape.Pane(TimeOf(at)); shape.Check() != nil || got.Start.String() != c.start || got.End.String() != c.end {
			t.Errorf("%v gives %v", c, got)
		}
	}
}

func TestTheWindowsOfACalendarNeitherOverlapNorLeaveAGap(t *testing.T) {
	r := seeded(t)
	for _, name := range []string{"UTC", "America/Sao_Paulo", "Pacific/Apia", "Australia/Lord_Howe", "Asia/Gaza"} {
		z, _ := zoneOf(t, name)
		for range 3000 {
			unit := []Unit{Hour, Day, Week, Month, Quarter, Year}[r.IntN(6)]
			shape := Shape{Unit: unit, Zone: z, FirstDay: r.IntN(firstDays[unit] + 1)}
			at := Time{sec: r.Int64N(100 * 365 * secondsPerDay)}
			if len(z.changes) > 0 && r.IntN(2) == 0 {
				at.sec = z.changes[r.IntN(len(z.changes))] + r.Int64N(7200) - 3600
			}
			p := shape.Pane(at)
			holds := !at.Before(p.Start) && at.Before(p.End)
			if !holds || shape.Pane(p.Start) != p || shape.Pane(p.End.Add(-1)) != p || shape.Pane(p.End).Start != p.End {
				t.Fatalf("%s: the %s from day %d that holds %v is %v", name, unit, shape.FirstDay, at, p)
			}
		}
	}
}
