package rows

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestATimeIsReadOrItsAmbiguityIsNamed(t *testing.T) {
	const newYork, saoPaulo = "America/New_York", "America/Sao_Paulo"
	for _, c := range []struct{ text, format, zone, want string }{
		{"2023-11-16 18:15:46.6805900", "", "", "2023-11-16T18:15:46.68059Z"},
		{"2014-11-10T13:53:41.690+0100", "", newYork, "2014-11-10T12:53:41.69Z"},
		{"2024-01-31T10:00:00Z", "", newYork, "2024-01-31T10:00:00Z"},
		{"2024-01-31 10:00:00-03", "", "", "2024-01-31T13:00:00Z"},
		{"2024-01-31 10:00:00,5 UTC", "", "", "2024-01-31T10:00:00.5Z"},
		{"2024-01-31 10:00:00 +0000 UTC", "", "", "2024-01-31T10:00:00Z"},
		{"2024/1/31", "", "-03:00", "2024-01-31T03:00:00Z"},
		{"2024年1月31日 9:05", "", "Asia/Tokyo", "2024-01-31T00:05:00Z"},
		{"0001-01-01 00:00:01", "", "", "0001-01-01T00:00:01Z"},
		{"01.02.2024 24:00", "", "", "2024-02-02T00:00:00Z"},
		{"1/31/2024, 12:05\u202fAM", "", "", "2024-01-31T00:05:00Z"},
		{"31-Jan-24 12:05 pm", "", "", "2024-01-31T12:05:00Z"},
		{"January 2nd, 2024 at 3:04 p.m.", "", "", "2024-01-02T15:04:00Z"},
		{"Wed, 31 Jan 2024 10:00:00 GMT", "", "", "2024-01-31T10:00:00Z"},
		{"Wed Jan  3 10:00:00 EST 2024", "", newYork, "2024-01-03T15:00:00Z"},
		{"Wed Jan 31 2024 10:00:00 GMT+0100 (Central European Time)", "", "", "2024-01-31T09:00:00Z"},
		{"31/Jan/2024:10:00:00 +0100", "", "", "2024-01-31T09:00:00Z"},
		{"20240131", "", "", "2024-01-31T00:00:00Z"},
		{"20240131T101500Z", "", "", "2024-01-31T10:15:00Z"},
		{"1415624019", "", newYork, "2014-11-10T12:53:39Z"},
		{"1415624019.862", "", "", "2014-11-10T12:53:39.862Z"},
		{"1415624019862", "", "", "2014-11-10T12:53:39.862Z"},
		{"1415624019862001", "", "", "2014-11-10T12:53:39.862001Z"},
		{"1415624019862000001", "", "", "2014-11-10T12:53:39.862000001Z"},
		{"-1", "unix-ms", "", "1969-12-31T23:59:59.999Z"},
		{"45304,4270833333", "excel", "+01:00", "2024-01-13T09:15:00Z"},
		{"01/02/2024 10:00", "dmy", "", "2024-02-01T10:00:00Z"},
		{"01/02/2024 10:00", "MM/DD/YYYY", "", "2024-01-02T10:00:00Z"},
		{"13/01/24", "ymd", "", "2013-01-24T00:00:00Z"},
		{"1/2/2024 8:26", "%d/%m/%Y %H:%M", "", "2024-02-01T08:26:00Z"},
		{"01/02/2024 18:26", "dd/mm/yyyy hh:mm", "", "2024-02-01T18:26:00Z"},
		{"01/02/2024 18:26", "DD/MM/YYYY HH:MM", "", "2024-02-01T18:26:00Z"},
		{"01/02/2024 06:26 PM", "MM/dd/yyyy hh:mm a", "", "2024-01-02T18:26:00Z"},
		{"01/02/2024 18:26", "02/01/2006 15:04", "", "2024-02-01T18:26:00Z"},
		{"01/02/2024 18:26 +05:30", "%d/%m/%Y %H:%M %z", "", "2024-02-01T12:56:00Z"},
		{"01022024", "DDMMYYYY", "", "2024-02-01T00:00:00Z"},
		{"2024013110", "YYYYMMDDHH", "", "2024-01-31T10:00:00Z"},
		{"202401311015", "YYYYMMDDHHmm", "", "2024-01-31T10:15:00Z"},
		{"2024-11-03 01:30 EDT", "", newYork, "2024-11-03T05:30:00Z"},
		{"17/10/2010", "", saoPaulo, "2010-10-17T03:00:00Z"},
		{"17102010", "DDMMYYYY", saoPaulo, "2010-10-17T03:00:00Z"},
		{"40468", "excel", saoPaulo, "2010-10-17T03:00:00Z"},
		{"2023-11-05", "", "America/Havana", "2023-11-05T04:00:00Z"}, // which had midnight twice
		{"2016-12-31T23:59:60Z", "", "", "2016-12-31T23:59:59.999999999Z"},
		{"2017-01-01T05:29:60.5+05:30", "", "", "2016-12-31T23:59:59.999999999Z"},
		{"31/12/2016 21:59:60", "%d/%m/%Y %T", saoPaulo, "2016-12-31T23:59:59.999999999Z"},
		{"20161231T235960Z", "", "", "2016-12-31T23:59:59.999999999Z"},
		{"638724528000000000", "ticks", "", "2025-01-14T12:00:00Z"},
		{"133813296000000000", "filetime", newYork, "2025-01-14T12:00:00Z"},

		{"17/10/2010 00:30", "", saoPaulo, "never happened"},
		{"2011-12-30", "", "Pacific/Apia", "never happened"},
		{"2016-12-31T10:15:60Z", "", "", "not a date"},
		{"2024-11-03 01:30", "", newYork, "--repeated-hour"},
		{"2024-03-10 02:30", "", newYork, "never happened"},
		{"2024-01-31 10:00 EST", "", "", "--zone"},
		{"13/01/24", "", "", "--time-format dmy or --time-format ymd"},
		{"13/01/2024", "mdy", "", "no date in the order"},
		{"2024-02-30", "", "", "not a date"},
		{"45304.5", "", "", "--time-format excel"},
		{"2024013110", "", "", "--time-format YYYYMMDDHH,"},
		{"1.41562E+12", "", "", "rounded"},
		{"1415624019862", "unix", "", "outside the years"},
		{"10:00", "%H:%M", "", "year, month and day"},
		{"2024-01-31", "", "Mars/Olympus", "not a known zone"},
	} {
		got, err := timeOf(c.text, Mapping{TimeFormat: c.format, Zone: c.zone})
		if got != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s as %q: got %s, %v; want %s", c.text, c.format, got, err, c.want)
		}
	}
	for hour, want := range map[string]string{"first": "2024-11-03T05:30:00Z", "second": "2024-11-03T06:30:00Z"} {
		if got, err := timeOf("2024-11-03 01:30", Mapping{Zone: newYork, RepeatedHour: hour}); got != want {
			t.Errorf("%s: got %s, %v", hour, got, err)
		}
	}
}

func timeOf(text string, mapping Mapping) (string, error) {
	mapping.Type, mapping.TimeColumn = "t", "t"
	m, err := NewMapper(mapping)
	if err != nil {
		return "", err
	}
	raw, err := m.eventAlone(Row{Cells: []Cell{{Name: "t", key: "t", Text: text}}}, "1")
	if err != nil {
		return "", err
	}
	var e struct{ Time string }
	err = json.Unmarshal(raw, &e)
	return e.Time, err
}

func TestAMessageMapperReadsEachRowAlone(t *testing.T) {
	m, err := NewMessageMapper(Mapping{Type: "t", Source: "s", SubjectColumn: "user", TimeColumn: "at", Numbers: []string{"n"}})
	if err != nil {
		t.Fatal(err)
	}
	row, _ := ParseRow([]byte(`{"User": 7, "at": "13/01/2024", "n": "1.234,5"}`))
	const want = `{"specversion":"1.0","id":"topic/9","source":"s","type":"t","subject":"7","time":"2024-01-13T00:00:00Z","datacontenttype":"application/json","data":{"User":7,"at":"13/01/2024","n":1234.5}}`
	if got, err := m.Event(row, "topic/9"); string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
	// Were earlier messages to count, a restart would change the answer.
	row, _ = ParseRow([]byte(`{"at": "01/02/2024"}`))
	if got, err := m.Event(row, "topic/10"); err == nil {
		t.Errorf("an ambiguous date gave %s", got)
	}
}

func FuzzCell(f *testing.F) {
	for _, s := range []string{"1.234,5", "(R$ 1 234.5)", "12,34,567", "１２-", "-.5e+07", "2024-01-31 10:00:00.5Z", "1/2/24 3:04 pm", "1e511"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		n := parseNumber(s)
		for _, reading := range []string{n.point, n.comma} {
			if reading != "" && json.Unmarshal([]byte(reading), new(json.Number)) != nil {
				t.Errorf("%q reads as %q", s, reading)
			}
		}
		if quick, ok := parsePlainDate(s); ok {
			if slow, _ := parseAnyDate(s); quick != slow {
				t.Errorf("%q is %v the quick way, and %v the slow way", s, quick, slow)
			}
		}
		_, _ = timeOf(s, Mapping{})
	})
}

func TestASourcesMappingIsCheckedUnderItsConfigKeys(t *testing.T) {
	for name, m := range map[string]Mapping{
		"time_column": {TimeFormat: "unix"},
		`"type"`:      {Type: "a\n"},
		`"source"`:    {Source: "\x7f"},
		`"subject"`:   {Subject: strings.Repeat("x", 1025)},
	} {
		if _, err := NewMessageMapper(m); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v; want an error that names %s", err, name)
		}
	}
}
