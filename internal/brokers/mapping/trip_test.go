package mapping_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"replicator/internal/brokers"
	"replicator/internal/brokers/mapping"
	"replicator/internal/event"
	"replicator/internal/test/testenv"
	"replicator/vclock"
)

var (
	stored = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	place  = vclock.Place{Stamp: vclock.StampOf(stored.Add(time.Hour)), Dot: vclock.Dot{Origin: vclock.Origin{Region: "a"}, Seq: 7}}
)

func mapper(t testing.TB, opts mapping.Options) *mapping.Mapper {
	t.Helper()
	m, err := mapping.New(opts)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func properties(pairs ...string) (all []brokers.Property) {
	for pair := range slices.Chunk(pairs, 2) {
		all = append(all, brokers.Property{Name: pair[0], Value: []byte(pair[1])})
	}
	return all
}

func delivery(m brokers.Message) brokers.Delivery {
	return brokers.Delivery{Message: m, Identity: "topic/0/1", Stored: stored}
}

func deliver(raw []byte) []byte { return event.AppendDelivered(nil, raw, place) }

// trip requires that a message gives a valid event, and comes out as it went in.
func trip(t *testing.T, m *mapping.Mapper, in brokers.Message) event.Event {
	t.Helper()
	e, err := m.ToEvent(delivery(in))
	if err != nil {
		t.Fatalf("%q: %v", in, err)
	}
	if parsed, err := event.Parse(e.Raw); err != nil || !reflect.DeepEqual(parsed, e) {
		t.Fatalf("%q gives %s, which parses otherwise: %v", in, e.Raw, err)
	}
	// A stranded event is stored again as it would be delivered.
	for _, delivered := range [][]byte{deliver(e.Raw), deliver(deliver(e.Raw))} {
		out := mapping.ToMessage(delivered)
		clear(delivered)
		if !mapping.IsOurs(out) {
			t.Fatalf("%q is not marked", out)
		}
		out.Properties = slices.DeleteFunc(out.Properties, mapping.IsTag)
		if len(out.Properties) == 0 {
			out.Properties = nil
		}
		if !reflect.DeepEqual(out, in) {
			t.Fatalf("by way of %s\n got %#v\nwant %#v", e.Raw, out, in)
		}
	}
	return e
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func noise(r *rand.Rand) []byte {
	b := make([]byte, pick(r, 0, 1, 8, 40, 900, 1100))
	for i := range b {
		b[i] = byte(r.Uint32())
	}
	return pick(r, nil, b, b, []byte("k"), []byte(`é "\`), []byte("a\nb"), []byte("\uffff"), bytes.Repeat([]byte("k"), len(b)))
}

// spaced puts white space wherever the text has a '~'.
func spaced(r *rand.Rand, text string) []byte {
	out, spaces := []byte(pick(r, "", "", "", "\ufeff")), pick(r, []string{""}, []string{"", " "}, []string{"", " ", "\n  ", "\r\n\t"})
	for part := range strings.SplitSeq("~"+text, "~") {
		out = append(append(out, part...), pick(r, spaces...)...)
	}
	return out
}

func randomMessage(r *rand.Rand) brokers.Message {
	m := brokers.Message{Key: noise(r), Time: pick(r, time.Time{}, stored, stored.Add(time.Duration(r.Int64N(1e18))), time.Unix(0, 0).UTC(), stored.AddDate(9000, 0, 0))}
	data := pick(r, `{~"a"~:~[~1.50~,~"x  \u00e9\n"~]~,~"brokermessage":"AA"~}`, `null`, `"text"`, `-0`, `[~]`)
	switch r.IntN(4) {
	case 0:
		m.Payload = pick(r, noise(r), noise(r), spaced(r, ""), []byte("\"\xff\""), []byte(strings.Repeat("[", 200)+strings.Repeat("]", 200)))
		m.Properties = pick(r, nil, properties("content-type", pick(r, "application/json", "text/plain", "\x00", "application/cloudevents+avro")))
	case 1:
		m.Payload = spaced(r, data)
	case 2:
		extra := pick(r, "", `"time":null~,`, `"time":"2026-03-01T13:00:00+01:00",`, `"subject":"k",`, `"stamp"~:~"x",~"originregion":"b",`, `"brokermessage":"AQ",`, `"broker\u006dessage":null,`)
		m.Payload = spaced(r, `{~`+extra+`"specversion"~:~"1.0"~,~"id":"1","source":"s",~"data":~`+data+`~,"type":"t"~}`)
		m.Properties = pick(r, nil, properties("Content-Type", "Application/CloudEvents+json; charset=UTF-8"))
	default:
		ce := pick(r, "ce_", "ce-")
		m.Payload = pick(r, noise(r), spaced(r, data))
		m.Properties = properties(ce+"id", "1", ce+"type", "t", ce+"source", "s", ce+"specversion", "1.0", ce+pick(r, "subject", "stamp", "brokermessage", "other"), "k")
		m.Properties = append(m.Properties, pick(r, nil, properties("content-type", pick(r, "text/xml", "application/avro")))...)
	}
	for range r.IntN(4) {
		m.Properties = append(m.Properties, brokers.Property{Name: pick(r, "trace", "trace", "", string(noise(r))), Value: noise(r)})
	}
	return m
}

func TestMessagesSurviveTheTrip(t *testing.T) {
	mappers := []*mapping.Mapper{mapper(t, mapping.Options{}), mapper(t, mapping.Options{Type: "t", Source: "s", Subject: "k"})}
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			for range 1000 {
				trip(t, pick(r, mappers...), randomMessage(r))
			}
		})
	}
}

// The first five bytes stay, so that the checksum fits and the rest is read.
func TestADamagedEnvelopeStillGivesATaggedMessage(t *testing.T) {
	r, m := rand.New(rand.NewPCG(1, 0)), mapper(t, mapping.Options{})
	for range 3000 {
		e, err := m.ToEvent(delivery(randomMessage(r)))
		if err != nil {
			t.Fatal(err)
		}
		text := bytes.Trim(e.Attribute(mapping.Attribute), `"`)
		envelope, _ := base64.RawStdEncoding.AppendDecode(nil, text)
		envelope[5+r.IntN(len(envelope)-5)] = byte(r.Uint32())
		envelope = envelope[:pick(r, len(envelope), r.IntN(len(envelope)))]
		raw := bytes.Replace(e.Raw, text, base64.RawStdEncoding.AppendEncode(nil, envelope), 1)
		if out := mapping.ToMessage(deliver(raw)); !mapping.IsOurs(out) || len(out.Payload) > len(deliver(raw)) {
			t.Fatalf("%s gives %q", raw, out)
		}
	}
}

func TestConformance(t *testing.T) {
	m := mapper(t, mapping.Options{})
	for name, valid := range map[string]bool{"valid/events/valid-events.json": true, "invalid/events/invalid-events.json": false} {
		file, err := os.ReadFile(testenv.Shared(t, "data/cloudevents/"+name))
		if err != nil {
			t.Fatal(err)
		}
		var suite struct {
			Tests []struct{ Event json.RawMessage }
		}
		if err := json.Unmarshal(file, &suite); err != nil || len(suite.Tests) == 0 {
			t.Fatalf("%s has %d tests: %v", name, len(suite.Tests), err)
		}
		for _, c := range suite.Tests {
			in := brokers.Message{Payload: c.Event, Properties: properties("content-type", "application/cloudevents+json")}
			if !valid {
				if _, err := m.ToEvent(delivery(in)); err == nil {
					t.Errorf("%s was taken", c.Event)
				}
			} else if e := trip(t, m, in); e.Identity() != event.View(c.Event).Identity() {
				t.Errorf("%s became %s", c.Event, e.Raw)
			}
		}
	}
}

func BenchmarkTrip(b *testing.B) {
	const data = `{"at":"2026-03-01T12:00:00Z","customer":"c-1041","model":"large","context_tokens":4808,"generated_tokens":10}`
	for _, c := range []struct {
		name string
		opts mapping.Options
		in   brokers.Message
	}{
		{"plain", mapping.Options{}, brokers.Message{Payload: []byte(data)}},
		{"columns", mapping.Options{SubjectColumn: "customer", TimeColumn: "at"}, brokers.Message{Payload: []byte(data)}},
		{"structured", mapping.Options{}, brokers.Message{Payload: []byte(`{"specversion":"1.0","id":"1","source":"s","type":"t","data":` + data + `}`)}},
		{"binary", mapping.Options{}, brokers.Message{Payload: []byte(data), Properties: properties("ce_specversion", "1.0", "ce_id", "1", "ce_source", "s", "ce_type", "t")}},
	} {
		c.in.Key, c.in.Time = []byte("c-1041"), stored
		m := mapper(b, c.opts)
		e, err := m.ToEvent(delivery(c.in))
		if err != nil {
			b.Fatal(err)
		}
		b.Run(c.name+"/in", func(b *testing.B) {
			for b.Loop() {
				_, _ = m.ToEvent(delivery(c.in))
			}
		})
		b.Run(c.name+"/out", func(b *testing.B) {
			delivered := deliver(e.Raw)
			for b.Loop() {
				mapping.ToMessage(delivered)
			}
		})
	}
}
