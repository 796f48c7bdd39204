package windowing

import (
	"reflect"
	"testing"
	"time"
	_ "time/tzdata"
)

// zoneOf returns a zone as another region gets it.
func zoneOf(t *testing.T, name string) (*Zone, *time.Location) {
	t.Helper()
	loc, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	recorded := NewZone(loc)
	z := new(Zone)
	err = z.UnmarshalBinary(encoded(recorded))
	if err != nil || !reflect.DeepEqual(z, recorded) {
		t.Fatalf("%s does not survive its encoding: %v", name, err)
	}
	return z, loc
}

func TestDaysOfDaylightSavingHave23And25Hours(t *testing.T) {
	z, loc := zoneOf(t, "America/New_York")
	s, hours := Shape{Unit: Day, Zone: z}, map[string]int{}
	for at := time.Date(2024, 1, 1, 0, 0, 0, 0, loc); at.Year() == 2024; at = at.Add(time.Hour) {
		hours[s.Pane(TimeOf(at)).Start.Std().In(loc).Format(time.DateTime)]++
	}
	if short, long := hours["2024-03-10 00:00:00"], hours["2024-11-03 00:00:00"]; short != 23 || long != 25 || len(hours) != 366 {
		t.Errorf("got %d and %d hours, and %d days", short, long, len(hours))
	}
}

func TestADayWhoseMidnightIsSkippedOrRepeatedHasOneStart(t *testing.T) {
	for _, c := range [][4]string{
		{"America/Sao_Paulo", "2018-11-04T12:00:00Z", "2018-11-04T03:00:00Z", "2018-11-05T02:00:00Z"}, // no midnight
		{"America/Sao_Paulo", "2018-02-18T02:30:00Z", "2018-02-17T02:00:00Z", "2018-02-18T03:00:00Z"},
		{"Pacific/Apia", "2011-12-30T09:59:59Z", "2011-12-29T10:00:00Z", "2011-12-30T10:00:00Z"}, // no 30 December
		{"Pacific/Apia", "2011-12-30T10:00:00Z", "2011-12-30T10:00:00Z", "2011-12-31T10:00:00Z"},
		{"Australia/Lord_Howe", "2024-10-06T00:00:00Z", "2024-10-05T13:30:00Z", "2024-10-06T13:00:00Z"},
		{"America/Havana", "2024-11-03T05:30:00Z", "2024-11-03T04:00:00Z", "2024-11-04T05:00:00Z"},   // two midnights
		{"America/St_Johns", "2006-10-29T03:00:00Z", "2006-10-29T02:30:00Z", "2006-10-30T03:30:00Z"}, // 00:01 back to 23:01
	} {
		z, _ := zoneOf(t, c[0])
		at, _ := time.Parse(time.RFC3339, c[1])
		if got := z.period(Day, 0, TimeOf(at)); got.Start.String() != c[2] || got.End.String() != c[3] {
			t.Errorf("%v: got %v", c, got)
		}
	}
}

func TestCalendarsAgreeWithPackageTime(t *testing.T) {
	r := seeded(t)
	for _, name := range []string{
		"UTC", "America/New_York", "America/Sao_Paulo", "America/Santiago", "Pacific/Apia", "Australia/Lord_Howe",
		"Asia/Kathmandu", "Africa/Casablanca", "Europe/Dublin", "Asia/Gaza", "America/Nuuk", "Pacific/Kiritimati",
	} {
		z, loc := zoneOf(t, name)
		for i, at := range z.changes {
			_, before := time.Unix(at-1, 0).In(loc).Zone()
			if _, after := time.Unix(at, 0).In(loc).Zone(); int64(before) != z.offsets[i] || int64(after) != z.offsets[i+1] {
				t.Fatalf("%s has no such change at %v", name, time.Unix(at, 0).UTC())
			}
		}
		for range 2000 {
			years := [][2]int{{1, 2}, {1900, 140}, {2036, 60}, {2495, 10}, {2895, 10}, {9999, 1}, {1, 9999}}[r.IntN(7)]
			at := time.Date(years[0]+r.IntN(years[1]), 1, 1, 0, 0, r.IntN(366*secondsPerDay), 0, time.UTC)
			if len(z.changes) > 0 && r.IntN(3) == 0 {
				at = time.Unix(z.changes[r.IntN(len(z.changes))]+r.Int64N(3)*cycle+r.Int64N(7200)-3600, 0)
			}
			for _, unit := range []Unit{Day, Week, Month, Quarter, Year} {
				label := func(at Time) [3]int {
					local := at.Std().In(loc)
					year, week := local.ISOWeek()
					return map[Unit][3]int{
						Day: {local.Year(), local.YearDay()}, Week: {year, week}, Month: {local.Year(), int(local.Month())}, Year: {local.Year()},
						Quarter: {local.Year(), int(local.Month()-1) / 3},
					}[unit]
				}
				p, want := z.period(unit, 0, TimeOf(at)), label(TimeOf(at))
				if label(p.Start) != want || label(p.End.Add(-1)) != want || label(p.Start.Add(-1)) == want || label(p.End) == want ||
					z.period(unit, 0, p.Start) != p || z.period(unit, 0, p.End).Start != p.End {
					t.Fatalf("%s: the %s of %v is %v", name, unit, at.In(loc), p)
				}
			}
		}
	}
}

func TestChangesLessThanAnHourApartAreRecorded(t *testing.T) {
	// A TZif file with no table, whose rule puts clocks ahead for half an hour a year.
	header := "TZif2" + string(make([]byte, 15+16)) + "\x00\x00\x00\x01\x00\x00\x00\x04"
	block := "\x00\x00\x00\x00\x00\x00AAA\x00"
	loc, err := time.LoadLocationFromTZData("brief", []byte(header+block+header+block+"\nAAA0BBB,J100/0,J100/1:30\n"))
	if err != nil {
		t.Fatal(err)
	}
	z := NewZone(loc)
	i := z.index(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC).Unix())
	if got := z.changes[i+1] - z.changes[i]; got != 1800 {
		t.Errorf("the changes are %d s apart", got)
	}
}

func TestDamagedZonesAreRefused(t *testing.T) {
	for _, data := range [][]byte{
		nil, {0, 2},
		encoded(&Zone{offsets: []int64{1 << 60}}),
		encoded(&Zone{changes: []int64{9, 5}, offsets: []int64{0, 1, 2}}),
		encoded(&Zone{changes: []int64{1 << 62}, offsets: []int64{0, 1}}),
	} {
		if err := new(Zone).UnmarshalBinary(data); err == nil {
			t.Errorf("%x decodes", data)
		}
	}
}
