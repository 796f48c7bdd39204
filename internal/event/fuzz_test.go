package event_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"replicator/internal/event"
)

// FuzzParse holds what Parse, View and AppendDelivered make of any bytes
// against encoding/json.
func FuzzParse(f *testing.F) {
	for in := range cases {
		f.Add([]byte(in))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		view := event.View(raw)
		view.Identity()
		view.Time()
		delivered := event.AppendDelivered(nil, raw, place)
		parsed, err := event.Parse(raw)
		if err != nil {
			return
		}
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(raw, &fields); err != nil || !utf8.Valid(raw) {
			t.Fatalf("accepted what is not JSON in UTF-8: %v", err)
		}
		checkFields(t, parsed, fields)
		checkFields(t, view, fields)

		want := decode(t, raw)
		want["originregion"], want["originseq"], want["stamp"] = "lima", "1099511627776", place.Stamp.String()
		if want["time"] == nil {
			want["time"] = want["stamp"]
		}
		if !reflect.DeepEqual(decode(t, delivered), want) || bytes.ContainsAny(delivered, "\r\n") {
			t.Fatalf("delivered %s, want %v on one line", delivered, want)
		}
		if _, err := event.Parse(delivered); err != nil && len(delivered) <= event.MaxSize {
			t.Fatalf("delivered %s, which is invalid: %v", delivered, err)
		}
	})
}

// FuzzData shows that Parse refuses no valid JSON as data, and accepts no other.
func FuzzData(f *testing.F) {
	for in := range cases {
		f.Add(in)
	}
	f.Fuzz(func(t *testing.T, data string) {
		raw := []byte(with(`"data":[` + data + `]`))
		if len(raw) > event.MaxSize || strings.Count(data, "[")+strings.Count(data, "{") > event.MaxDepth-2 {
			return
		}
		e, err := event.Parse(raw)
		accepted := err == nil && string(e.Data()) == "["+data+"]"
		if valid := json.Valid([]byte("["+data+"]")) && utf8.ValidString(data); accepted != valid {
			t.Fatalf("valid is %v, but Parse gives %v", valid, err)
		}
	})
}

func checkFields(t *testing.T, e event.Event, fields map[string]json.RawMessage) {
	t.Helper()
	for name, want := range fields {
		if got := e.Attribute(name); !bytes.Equal(got, want) {
			t.Fatalf("Attribute(%q) = %s, want %s", name, got, want)
		}
	}
	if !bytes.Equal(e.Data(), fields["data"]) {
		t.Fatalf("Data() = %s, want %s", e.Data(), fields["data"])
	}
	all := decode(t, e.Raw)
	for name, got := range map[string][]byte{"id": e.ID(), "source": e.Source(), "type": e.Type(), "subject": e.Subject(), "homeregion": e.Home()} {
		if want, set := all[name].(string); string(got) != want || set != (got != nil) {
			t.Fatalf("%s is %q, want %q", name, got, want)
		}
	}
	got, ok := e.Time()
	written, set := all["time"].(string)
	if ok != set {
		t.Fatalf("Time() reports %v for %q", ok, written)
	}
	if set && written[17:19] != "60" {
		if want, err := time.Parse(time.RFC3339, strings.ToUpper(written)); err != nil || !got.Equal(want) {
			t.Fatalf("Time() = %v, want %v (%v)", got, want, err)
		}
	}
}

func decode(t *testing.T, raw []byte) (fields map[string]any) {
	t.Helper()
	d := json.NewDecoder(bytes.NewReader(raw))
	d.UseNumber()
	if err := d.Decode(&fields); err != nil {
		t.Fatalf("%s: %v", raw, err)
	}
	return fields
}
