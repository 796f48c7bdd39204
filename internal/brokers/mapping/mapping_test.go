package mapping_test

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"replicator/internal/brokers"
	"replicator/internal/brokers/mapping"
	"replicator/internal/event"
)

func TestWhatRulesSee(t *testing.T) {
	const (
		// The id of the identity "topic/0/1".
		plain = `"id":"48235d25-ced1-55b9-93d7-47d7309c4772","source":"replicator/broker","type":"message",`
		noon  = `"time":"2026-03-01T12:00:00Z"`
	)
	columns := mapping.Options{Type: "t", Source: "s", SubjectColumn: "Customer ID", TimeColumn: "at", IDColumns: []string{"n"}, Zone: "-03:00", TimeFormat: "dmy", Numbers: []string{"sum"}}
	for _, c := range []struct {
		opts mapping.Options
		in   brokers.Message
		want string
	}{
		{in: brokers.Message{Key: []byte("k"), Payload: []byte(" {\"a\":\n 1}\n")}, want: plain + `"subject":"k",` + noon + `,"data":{"a":1}`},
		{in: brokers.Message{Payload: []byte("hi\n"), Time: stored.Add(time.Millisecond)}, want: plain + `"time":"2026-03-01T12:00:00.001Z","datacontenttype":"text/plain","data":"hi\n"`},
		{in: brokers.Message{Key: []byte{0, 1}, Payload: []byte{0}}, want: plain + `"subject":"base64:AAE=",` + noon + `,"datacontenttype":"application/octet-stream","data_base64":"AA=="`},
		{in: brokers.Message{Properties: properties("ce_type", "stray")}, want: plain + noon},
		{in: brokers.Message{Payload: []byte(`{"a":{"specversion":1}}`)}, want: plain + noon + `,"data":{"a":{"specversion":1}}`},
		{
			columns, brokers.Message{Key: []byte("k"), Payload: []byte(`{"n": 7, "customer_id": "c", "at": "01/03/2026 09:00", "sum": "1.234,50"}`)},
			`"id":"7","source":"s","type":"t","subject":"c",` + noon + `,"datacontenttype":"application/json","data":{"n":7,"customer_id":"c","at":"01/03/2026 09:00","sum":1234.50}`,
		},
		{columns, brokers.Message{Key: []byte("gone")}, `"id":"48235d25-ced1-55b9-93d7-47d7309c4772","source":"s","type":"t","subject":"gone",` + noon},
		{in: brokers.Message{Payload: []byte(`{},"homeregion":"b"`)}, want: plain + noon + `,"datacontenttype":"text/plain","data":"{},\"homeregion\":\"b\""`},
		{columns, brokers.Message{Key: []byte("k"), Payload: []byte(`{"specversion":"1.0","id":"1","source":"x","type":"y"}`)}, `"id":"1","source":"x","type":"y"`},
		{
			in:   brokers.Message{Payload: []byte("[1]"), Properties: properties("ce_specversion", "1.0", "ce-id", "%41", "ce_source", "x", "ce_type", "y", "content-type", "application/json")},
			want: `"id":"%41","source":"x","type":"y","datacontenttype":"application/json","data":[1]`,
		},
	} {
		got, _, _ := strings.Cut(string(trip(t, mapper(t, c.opts), c.in).Raw), `,"brokermessage"`)
		if want := `{"specversion":"1.0",` + c.want; got != want {
			t.Errorf("%q\n got %s\nwant %s", c.in, got, want)
		}
	}
}

func TestALeapSecondStaysInDecember(t *testing.T) {
	const leap = "2016-12-31T23:59:60Z"
	m := mapper(t, mapping.Options{TimeColumn: "at"})
	for _, in := range []brokers.Message{
		{Payload: []byte(`{"at":"` + leap + `"}`)},
		{Payload: []byte(`{"specversion":"1.0","id":"1","source":"x","type":"y","time":"` + leap + `"}`)},
		// A broker's own clock has no leap second, and the message keeps the time that it came with.
		{Time: time.Date(2017, 1, 1, 0, 0, 0, 0, time.UTC), Properties: properties("ce_specversion", "1.0", "ce_id", "1", "ce_source", "x", "ce_type", "y", "ce_time", leap)},
	} {
		e := trip(t, m, in)
		if at, _ := e.Instant(); at.Format(time.RFC3339Nano) != "2016-12-31T23:59:59.999999999Z" {
			t.Errorf("%q happened at %v", in, at)
		}
	}
}

func TestBadMessagesSayWhy(t *testing.T) {
	binary := properties("ce_specversion", "1.0", "ce_id", "1", "ce_source", "s", "ce_type", "t")
	m := mapper(t, mapping.Options{TimeColumn: "at"})
	for want, in := range map[string]brokers.Message{
		`"id" is missing`:              {Payload: []byte(`{"specversion":"1.0"}`)},
		`"specversion" is missing`:     {Properties: binary[1:]},
		`"id" appears twice`:           {Properties: append(properties("ce-id", "2"), binary...)},
		"ce_data is not an attribute":  {Properties: append(properties("ce_data", "2"), binary...)},
		"is not JSON":                  {Payload: []byte(`1,"id":"2"`), Properties: append(properties("content-type", "application/json"), binary...)},
		"structured form":              {Properties: properties("content-type", "application/cloudevents+json")},
		"must be a JSON object":        {Payload: []byte("text")},
		`time_column "at": no such`:    {Payload: []byte(`{"a":1}`)},
		"; pass time_format dmy or ti": {Payload: []byte(`{"at":"01/03/2026"}`)},
	} {
		if _, err := m.ToEvent(delivery(in)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v; want %s", in, err, want)
		}
	}
	for _, in := range []brokers.Message{{Payload: make([]byte, event.MaxSize+1)}, {Payload: make([]byte, event.MaxSize-9)}, {Key: make([]byte, event.MaxSize)}} {
		if _, err := mapper(t, mapping.Options{}).ToEvent(delivery(in)); !errors.Is(err, event.ErrTooLarge) {
			t.Errorf("a key of %d bytes and a payload of %d give %v", len(in.Key), len(in.Payload), err)
		}
	}
	for want, opts := range map[string]mapping.Options{`zone "Mars"`: {Zone: "Mars"}, `"type" holds U+000A`: {Type: "a\n"}} {
		if _, err := mapping.New(opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v; want %s", opts, err, want)
		}
	}
}

func TestOtherEventsGoOutStructured(t *testing.T) {
	taken := trip(t, mapper(t, mapping.Options{}), brokers.Message{Key: []byte("old"), Payload: []byte("1")})
	for _, rest := range []string{
		`"data":1`, `"brokermessage":7`, `"brokermessage":""`, `"brokermessage":"%%"`,
		`"data":2,"brokermessage":` + string(taken.Attribute(mapping.Attribute)), // copied by an application
		`"data":{"event":` + string(deliver(taken.Raw)) + `}`,                    // quoted by a derived event
	} {
		delivered := deliver(fmt.Appendf(nil, `{"specversion":"1.0","id":"1","source":"s","type":"t","subject":"k",%s}`, rest))
		got := mapping.ToMessage(delivered)
		want := brokers.Message{Key: []byte("k"), Payload: delivered, Properties: properties(
			"content-type", "application/cloudevents+json; charset=UTF-8", "replicator-id", "1", "replicator-source", "s", "replicator-origin", "a",
			"replicator-mark", string(got.Properties[len(got.Properties)-1].Value))}
		if !reflect.DeepEqual(got, want) || !mapping.IsOurs(got) {
			t.Errorf("got %q\nwant %q", got, want)
		}
	}
}

func TestIDsAreUUIDsOfTheIdentity(t *testing.T) {
	m, space := mapper(t, mapping.Options{}), uuid.MustParse("b7d0c1e4-52a9-4f36-8d17-6e3a90f4c25b")
	for size := 1; size < 2000; size += 37 {
		identity := strings.Repeat("i", size)
		e, err := m.ToEvent(brokers.Delivery{Identity: identity})
		if want := uuid.NewSHA1(space, []byte(identity)).String(); err != nil || string(e.ID()) != want {
			t.Fatalf("an identity of %d bytes gives %s, %v; want %s", size, e.ID(), err, want)
		}
	}
}

func TestANestedOriginIsNotTheEvents(t *testing.T) {
	out := mapping.ToMessage([]byte(`{"id":"1","source":"s","originregion":"a","data":{"n":1,"originregion":"b"}}`))
	if origin := out.Properties[3]; origin.Name != mapping.OriginProperty || string(origin.Value) != "a" {
		t.Errorf("the properties are %q", out.Properties)
	}
}

func TestInheritedTagsDoNotMakeAMessageOurs(t *testing.T) {
	in := mapping.Tag(brokers.Message{Payload: []byte("read")}, []byte("old"), []byte("s"), []byte("b"))
	in.Payload = []byte("written")
	if mapping.IsOurs(in) || mapping.IsOurs(brokers.Message{}) {
		t.Fatal("another's message is taken for ours")
	}
	e, err := mapper(t, mapping.Options{}).ToEvent(delivery(in))
	if err != nil {
		t.Fatal(err)
	}
	if out := mapping.ToMessage(deliver(e.Raw)); len(out.Properties) != 4 || !bytes.Equal(out.Properties[0].Value, e.ID()) {
		t.Errorf("the properties are %q", out.Properties)
	}
}
