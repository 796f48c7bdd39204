package checker

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"replicator/internal/base/wire"
)

func second(s int) time.Time { return time.Unix(int64(1_000_000+s), 0).UTC() }

// catalog has ten events of key k, each with its number as its amount.
type catalog struct{}

func (catalog) Number(id string) (uint32, bool) {
	n, err := strconv.Atoi(id)
	return uint32(n), err == nil && n < 10
}

func (catalog) AppendEvent(dst []byte, n uint32) []byte {
	return fmt.Appendf(dst, `{"id":"%d","data":{"amount":%[1]d}}`, n)
}

func (catalog) Fact(n uint32) Fact {
	return Fact{Type: "set", Subject: "k", Time: second(0), Thousandths: 1000 * int64(n)}
}

// ev is event n as a feed gives it.
func ev(n int, origin string, seq, stamp int) string {
	return fmt.Sprintf(`{"id":"%d","data":{"amount":%[1]d},"originregion":%q,"originseq":"%d","stamp":%q}`, n, origin, seq, timeText(second(stamp)))
}

// The two events of most histories: a1 accepted by a, and then b2 by b.
var a1, b2 = ev(1, "a", 1, 1), ev(2, "b", 1, 2)

var live, settled = Feed{Stream: "s"}, Feed{Stream: "s", Settled: true}

type history struct{ *Checker }

func (h history) send(region string, numbers ...uint32) *Sent {
	return h.Send(Publish{Region: region, Stream: "s", Numbers: numbers}, second(0))
}

func (h history) publish(region string, numbers ...uint32) {
	h.send(region, numbers...).Answered(wire.Receipt{Accepted: len(numbers)})
}

func (h history) both() {
	h.publish("a", 1)
	h.publish("b", 2)
}

func page(r *Reader, region string, events ...string) *Reader {
	var raw [][]byte
	for _, e := range events {
		raw = append(raw, []byte(e))
	}
	r.Begin(region).Got(raw)
	return r
}

func (h history) read(f Feed, region string, events ...string) *Reader {
	return page(h.Reader(f), region, events...)
}

func (h history) final(region string, events ...string) { h.read(settled, region, events...).Finish() }

func result(n, total string, revision uint64) []wire.WindowResult {
	return []wire.WindowResult{{
		Key: []string{"k"}, Start: second(0), End: second(10), State: wire.WindowClosed, Settled: true, Revision: revision,
		Values: wire.Values(fmt.Sprintf(`{"n":%q,"total":%q}`, n, total)),
	}}
}

func key(event string, amount int) wire.Key {
	return wire.Key{Key: "k", Event: []byte(event), Value: fmt.Appendf(nil, `{"amount":%d}`, amount), Settled: true}
}

// end gives a sound end with both events, apart from what change does to the state of b.
func (h history) end(change func(b *State)) {
	h.both()
	h.Ledger([]Order{{Saga: "g", ID: "k", InEffect: []string{"stock", "pay"}}})
	for _, region := range []string{"a", "b"} {
		h.final(region, a1, b2)
		s := State{
			Digest: wire.Digest{Events: 2, Digest: "d"}, Keys: map[string][]wire.Key{"s": {{Key: "k", Event: []byte(b2), Value: []byte(`{"amount":2}`)}}},
			Windows: map[string][]wire.WindowResult{"w": result("2", "3", 0)}, Sagas: []wire.Saga{{Saga: "g", ID: "k", State: "completed"}},
		}
		if region == "b" && change != nil {
			change(&s)
		}
		h.State(region, s)
	}
}

func judge(play func(history)) Verdicts {
	h := history{New(Config{
		Regions: []string{"a", "b"}, Catalog: catalog{}, HeapLimit: 100,
		Windows: []Window{{Name: "w", Stream: "s", Size: 10 * time.Second, Slide: 10 * time.Second}},
		Keyed:   []Keyed{{Stream: "s", Policy: "last-writer-wins", Compensated: "set"}},
		Sagas:   []Saga{{Name: "g", Stream: "s", Steps: []string{"pay", "stock"}}},
	})}
	play(h)
	return h.Verdicts()
}

func finds(t *testing.T, p Promise, words string, play func(history)) {
	t.Helper()
	if vs := judge(play); vs.Of(p).Outcome != Broken || !strings.Contains(strings.Join(vs.Of(p).Findings, "\n"), words) {
		t.Errorf("want %s broken with %q, got %v", p, words, vs.Err())
	}
}

func passes(t *testing.T, play func(history)) {
	t.Helper()
	if err := judge(play).Err(); err != nil {
		t.Error(err)
	}
}
