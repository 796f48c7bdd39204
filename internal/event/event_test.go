package event_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"replicator/internal/event"
	"replicator/vclock"
)

const typical = `{"specversion":"1.0","id":"0b0e7c7e-5d0c-4f0a-9d55-3f6a1c2b7e90","source":"/gateway/sao-paulo","type":"llm.request","subject":"customer-0042","time":"2023-11-16T18:15:46.680590Z","data":{"ContextTokens":374,"GeneratedTokens":44,"model":"large-v2"}}`

var place = vclock.Place{
	Stamp: 1700000000_000000120,
	Dot:   vclock.Dot{Origin: vclock.Origin{Region: "lima", Incarnation: 9}, Seq: 1 << 40},
}

func identity(source, id string) uuid.UUID {
	return event.View([]byte(`{"source":"` + source + `","id":"` + id + `"}`)).Identity()
}

func TestIdentityIsTheUUIDOrFollowsFromSourceAndID(t *testing.T) {
	const id = "0b0e7c7e-5d0c-4f0a-9d55-3f6a1c2b7e90"
	for _, spelling := range []string{id, strings.ToUpper(id), `\u0030` + id[1:]} {
		if got := identity("any", spelling); got.String() != id {
			t.Errorf("the identity of %s is %s", spelling, got)
		}
	}
	space := uuid.MustParse("5c1f3a0e-7b64-4d29-9e8a-2f6d41c7b903")
	for _, other := range []string{"1", "urn:uuid:" + id, strings.ReplaceAll(id, "-", ""), "x" + id[1:], strings.Repeat("x", 1000)} {
		if got, want := identity("/s", other), uuid.NewSHA1(space, []byte("\x00\x00\x00\x02/s"+other)); got != want {
			t.Errorf("the identity of %s is %s, want %s", other, got, want)
		}
	}
	if identity("ab", "c") == identity("a", "bc") {
		t.Error("moving a letter from source to id keeps the identity")
	}
}

func TestAnIDIsAUUIDExactlyWhenTheLibraryReadsOne(t *testing.T) {
	const valid = "0123abcd-4567-89ef-ABCD-EF0123456789"
	for i := range len(valid) {
		for c := range 256 {
			id := []byte(valid)
			id[i] = byte(c)
			got := event.View([]byte(`{"id":"` + string(id) + `"}`)).Identity()
			// A derived identity depends on the source, and a given one does not.
			derived := got != event.View([]byte(`{"source":"s","id":"`+string(id)+`"}`)).Identity()
			if want, err := uuid.ParseBytes(id); derived != (err != nil) || !derived && got != want {
				t.Fatalf("%q has the identity %s; the library gives %s, %v", id, got, want, err)
			}
		}
	}
}

func TestLeapSecondIsTheNextSecond(t *testing.T) {
	got, ok := event.View([]byte(with(`"time":"2016-12-31t20:59:60.5-03:00"`))).Time()
	if want := time.Date(2017, 1, 1, 0, 0, 0, 5e8, time.UTC); !ok || got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestViewAppliesNoRules(t *testing.T) {
	e := event.View([]byte(`{"Odd_Name":{"id":"no"},"id":"","homeregion":"Not A Name","subject":"\u0001"}`))
	if e.ID() == nil || len(e.ID()) != 0 || string(e.Home()) != "Not A Name" || string(e.Subject()) != "\x01" {
		t.Errorf("id %q, home %q, subject %q", e.ID(), e.Home(), e.Subject())
	}
}

func TestDeliveryAddsTheOriginAndDropsLineBreaks(t *testing.T) {
	const ours = `"originregion":"lima","originseq":"1099511627776","stamp":"2023-11-14T22:13:20.000000120Z"`
	for in, want := range map[string]string{
		typical: strings.TrimSuffix(typical, "}") + "," + ours + "}",
		"{\"stamp\":1,\r\n \"data\": [\r\n  1.10,\n\t\" a \"\n],\"time\":null}": `{"data": [1.10," a "],` + ours + `,"time":"2023-11-14T22:13:20.000000120Z"}`,
	} {
		if got := event.AppendDelivered([]byte(">"), []byte(in), place); string(got) != ">"+want {
			t.Errorf("got  %s\nwant >%s", got, want)
		}
	}
}

func TestANameIsWhatThePatternSays(t *testing.T) {
	for name, valid := range map[string]bool{
		"a": true, "0a.b_c-": true, strings.Repeat("a", 63): true,
		"": false, "-a": false, "..": false, "aB": false, "a/b": false, "é": false, strings.Repeat("a", 64): false,
	} {
		if err := event.CheckName("stream", name); (err == nil) != valid {
			t.Errorf("CheckName(%q) = %v", name, err)
		}
		if regexp.MustCompile(event.NamePattern).MatchString(name) != valid {
			t.Errorf("NamePattern disagrees about %q", name)
		}
	}
}

func TestStreamsThatTheReplicatorWritesAreReserved(t *testing.T) {
	for stream, want := range map[string]bool{
		event.RejectedStream: true, "window.usage": true, "join.paid": true, "saga.order": true,
		"sys": false, "windows.usage": false, "my.saga.order": false,
	} {
		if got := event.IsReserved(stream); got != want {
			t.Errorf("IsReserved(%q) = %v", stream, got)
		}
	}
}

func TestHotPathDoesNotAllocate(t *testing.T) {
	dst := make([]byte, 0, 1024)
	for _, in := range []string{typical, with(`"subject":"São Paulo","sourcerow":12,"datacontenttype":"application/json","time":"2024-01-31T00:00:00+05:30"`)} {
		raw := []byte(in)
		if n := testing.AllocsPerRun(10, func() {
			e, err := event.Parse(raw)
			if err != nil || e.Identity() != event.View(raw).Identity() {
				t.Errorf("%s: the identities differ, or: %v", raw, err)
			}
			event.AppendDelivered(dst, raw, place)
		}); n != 0 {
			t.Errorf("%v allocations for %s", n, raw)
		}
	}
}

func BenchmarkEvent(b *testing.B) {
	raw, dst := []byte(typical), make([]byte, 0, 1024)
	e, named := event.View(raw), event.View([]byte(with(`"data":1`)))
	run := func(name string, f func()) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				f()
			}
		})
	}
	run("Parse", func() { e, _ = event.Parse(raw) })
	run("View", func() { e = event.View(raw) })
	run("IdentityGiven", func() { e.Identity() })
	run("IdentityDerived", func() { named.Identity() })
	run("AppendDelivered", func() { dst = event.AppendDelivered(dst[:0], raw, place) })
}
