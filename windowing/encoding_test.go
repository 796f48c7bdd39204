package windowing

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/vclock"
)

// throughJSON passes v by value, for which encoding/json finds the fewest methods.
func throughJSON[T any](t *testing.T, v T) (read T) {
	t.Helper()
	text, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(text, &read); err != nil {
		t.Fatal(err)
	}
	return read
}

func TestStateSurvivesJSON(t *testing.T) {
	type state struct {
		Config Config
		Zone   Zone
		Span   Span
		Last   Aggregate
	}
	zone, _ := zoneOf(t, "America/New_York")
	want := state{
		Config: Config{Shape: Shape{Unit: Month, Zone: zone}, Timing: Timing{Lateness: Unlimited}, Funcs: allFuncs, Regions: []string{"a"}},
		Zone:   *zone, Span: Span{TimeOf(time.Time{}), TimeOf(noon).Add(1)}, Last: Aggregate{Func: Last},
	}
	want.Last.Add(Value{present: true, text: "x"}, TimeOf(noon))
	if got := throughJSON(t, want); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestWhatJSONCannotHoldIsAnError(t *testing.T) {
	for _, v := range []any{Earliest, Latest, Table{}, Watermark{}, &Watermark{}} {
		if text, err := json.Marshal(v); err == nil {
			t.Errorf("a %T gives %s", v, text)
		}
	}
	for _, text := range []string{`{}`, `""`, `"Europe/Paris"`} {
		for _, into := range []any{new(Zone), new(Time), new(Aggregate), new(Table)} {
			if json.Unmarshal([]byte(text), into) == nil {
				t.Errorf("%s is read as a %T", text, into)
			}
		}
	}
}

func TestARestoredTableKeepsItsIdleLimits(t *testing.T) {
	table := newTable(t, Config{Shape: Shape{Size: time.Minute}, Timing: Timing{IdleAfter: time.Minute}})
	mustAdd(t, table, noon, Event{})
	table.Watermark().SetIdleLimits(map[string]vclock.Stamp{"": vclock.StampOf(noon)}, time.Hour)
	if got := throughJSON(t, table).Advance(noon.Add(time.Hour)); got != nil {
		t.Errorf("%v closes past the limit", got)
	}
}

func TestADamagedTableIsRefusedOrStillWorks(t *testing.T) {
	table := newTable(t, Config{Shape: Shape{Gap: time.Minute}, Timing: Timing{IdleAfter: time.Minute, Lateness: time.Hour}, Funcs: allFuncs})
	event := Event{Values: slices.Repeat([]string{"1.5"}, len(allFuncs))}
	for _, after := range []time.Duration{0, 5 * time.Minute, 5 * time.Minute} {
		table.Flush()
		mustAdd(t, table, noon.Add(after), event)
	}
	saved := encoded(table)
	if table.UnmarshalBinary(saved[:len(saved)-1]) == nil || !bytes.Equal(encoded(table), saved) {
		t.Error("data that is cut short is taken, or changes the table")
	}
	for i := range saved {
		damaged, read := bytes.Clone(saved), new(Table)
		damaged[i] ^= 2
		if read.UnmarshalBinary(saved[:i]) == nil {
			t.Errorf("the first %d of %d bytes are taken", i, len(saved))
		}
		if read.UnmarshalBinary(damaged) == nil {
			_ = read.Add(noon, event)
			read.Advance(noon.Add(24 * time.Hour))
		}
	}
}

func TestALateEventsErrorNamesTheWindowAndTheWatermark(t *testing.T) {
	table := newTable(t, Config{Shape: Shape{Size: time.Hour}})
	now := noon.Add(150 * time.Minute)
	mustAdd(t, table, now, Event{})
	err := table.Add(now, Event{Time: noon.Add(time.Minute)})
	for _, want := range []string{"T12:00:00Z", "T13:00:00Z", "T14:30:00Z"} {
		if !errors.Is(err, ErrLate) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want ErrLate with %s", err, want)
		}
	}
}

func TestOldEventsKeepNoRegionFromBeingIdle(t *testing.T) {
	table := newTable(t, Config{Shape: Shape{Size: time.Hour}, Timing: Timing{IdleAfter: time.Minute, Lateness: Unlimited}})
	mustAdd(t, table, noon, Event{})
	mustAdd(t, table, noon.Add(59*time.Second), Event{Time: noon.Add(-time.Second)})
	if got := table.Watermark().Regions(vclock.StampOf(noon.Add(time.Minute))); !got[0].Idle {
		t.Errorf("got %+v", got)
	}
}
