package windowing_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"replicator/windowing"
)

// Two regions meter what each customer spends in a minute. The minute closes once both
// have moved past it, is revised by a late event, and in the end takes no more.
func Example() {
	table, err := windowing.NewTable(windowing.Config{
		Shape:   windowing.Shape{Size: time.Minute},
		Timing:  windowing.Timing{OutOfOrder: 5 * time.Second, IdleAfter: time.Minute, Lateness: time.Hour},
		Funcs:   []windowing.Func{windowing.Sum},
		Regions: []string{"lima", "oslo"},
	})
	if err != nil {
		log.Fatal(err)
	}
	clock := func(text string) time.Time {
		t, _ := time.Parse(time.DateTime, "2026-03-01 "+text)
		return t
	}
	for _, e := range []struct{ arrived, region, happened, amount string }{
		{"12:00:10", "lima", "12:00:10", "0.10"},
		{"12:00:41", "oslo", "12:00:40", "0.20"},
		{"12:01:08", "lima", "12:01:07", "5"}, // oslo may still have events of the first minute
		{"12:01:20", "oslo", "12:01:20", "7"},
		{"12:01:30", "oslo", "12:00:59", "0.05"},
		{"14:00:00", "lima", "12:00:30", "9"}, // both regions have long been idle
	} {
		now := clock(e.arrived)
		err := table.Add(now, windowing.Event{Region: e.region, Key: "acme", Time: clock(e.happened), Values: []string{e.amount}})
		if errors.Is(err, windowing.ErrLate) {
			fmt.Printf("%s the event of %s is too late\n", e.arrived, e.happened)
		} else if err != nil {
			log.Fatal(err)
		}
		for _, r := range table.Advance(now) {
			fmt.Printf("%s %s spent %s from %s (revision %d)\n", e.arrived, r.Key, r.Values[0], r.Start.Format("15:04"), r.Revision)
		}
	}
	// Output:
	// 12:01:20 acme spent 0.3 from 12:00 (revision 0)
	// 12:01:30 acme spent 0.35 from 12:00 (revision 1)
	// 14:00:00 the event of 12:00:30 is too late
	// 14:00:00 acme spent 12 from 12:01 (revision 0)
}

// A log of page views is split into visits. It is in no order, so no window is ever sealed.
func ExampleTable_Flush() {
	table, err := windowing.NewTable(windowing.Config{
		Shape:  windowing.Shape{Gap: 30 * time.Minute},
		Timing: windowing.Timing{Lateness: windowing.Unlimited},
		Funcs:  []windowing.Func{windowing.Distinct},
	})
	if err != nil {
		log.Fatal(err)
	}
	nine := time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
	for minute, page := range map[time.Duration]string{0: "/", 20: "/pricing", 40: "/", 180: "/docs"} {
		view := windowing.Event{Key: "ana", Time: nine.Add(minute * time.Minute), Values: []string{page}}
		if err := table.Add(time.Now(), view); err != nil {
			log.Fatal(err)
		}
	}
	for _, r := range table.Flush() {
		fmt.Printf("%s to %s: views %d, pages %s\n", r.Start.Format("15:04"), r.End.Format("15:04"), r.Events, r.Values[0])
	}
	// Output:
	// 09:00 to 10:10: views 3, pages 2
	// 12:00 to 12:30: views 1, pages 1
}

// A calendar window follows local time, so the day on which the clocks go forward is short.
func ExampleShape_Pane() {
	newYork, err := time.LoadLocation("America/New_York")
	if err != nil {
		log.Fatal(err)
	}
	days := windowing.Shape{Unit: windowing.Day, Zone: windowing.NewZone(newYork)}
	day := days.Pane(windowing.TimeOf(time.Date(2024, 3, 10, 12, 0, 0, 0, newYork)))
	fmt.Println(day.Start, day.End.Std().Sub(day.Start.Std()))
	// Output: 2024-03-10T05:00:00Z 23h0m0s
}
