package batch_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/google/uuid"

	"replicator/internal/base/codec"
	"replicator/internal/journal/batch"
	"replicator/internal/journal/batch/batchtest"
	"replicator/vclock"
)

func history(seed uint64, batches int) []*batch.Batch {
	return batchtest.New(batchtest.Rand(seed), batchtest.Options{Regions: 3, Batches: batches}).Batches
}

func TestABatchDecodesToWhatWasBuilt(t *testing.T) {
	origin := vclock.Origin{Region: "a", Incarnation: 9}
	events := [][]byte{[]byte("one"), {}, bytes.Repeat([]byte("three"), 1e5)}
	var p batch.Packer
	p.Add([]byte("of an earlier batch"))
	p.Pack()
	for _, e := range events {
		p.Add(e)
	}
	var held batch.Heads
	for _, b := range history(1, 20) {
		held = held.With(b)
	}
	d := batch.Draft{Kind: batch.Events, Stream: "orders", IDs: []uuid.UUID{{1}, {2}, {3}}, Body: p.Pack()}
	built, err := batch.Build(d, batch.Author{Origin: origin, Held: held, Settled: held[:1], Share: 77}, 42)
	if err != nil {
		t.Fatal(err)
	}
	b, err := batch.Decode(append(slices.Clone(built.Raw), "the next batch"...))
	if err != nil || !reflect.DeepEqual(b, built) {
		t.Fatalf("decoded %+v, %v", b, err)
	}
	last := vclock.Dot{Origin: origin, Seq: 3}
	if b.Kind != d.Kind || b.Stream != d.Stream || !slices.Equal(b.IDs, d.IDs) || b.Stamp != 42 || b.Last() != last || !slices.Equal(b.Clock(), held.Clock().With(last)) {
		t.Errorf("decoded %v of %q at %v, with clock %v", b.IDs, b.Stream, b.Place(0), b.Clock())
	}
	if head := held.With(b).Of(origin); head.Credit(held[0].Origin) != held[0].Cost+77 || head.Credit(held[1].Origin) != 77 {
		t.Errorf("wrong credit in %+v", head)
	}
	if got, err := new(batch.Unpacker).Unpack(b); err != nil || !slices.EqualFunc(got, events, bytes.Equal) {
		t.Errorf("unpacked %d events, %v", len(got), err)
	}
	for size := range b.Raw {
		if _, err := batch.Decode(b.Raw[:size]); !errors.Is(err, batch.ErrShort) {
			t.Fatalf("%d bytes gave %v", size, err)
		}
	}
}

func TestHistoriesAreChained(t *testing.T) {
	for seed := range uint64(20) {
		var heads batch.Heads
		var u batch.Unpacker
		var events, cost uint64
		made := map[vclock.Dot]*batch.Batch{}
		for _, b := range history(seed, 100) {
			if previous := heads.Of(b.Origin); b.First != previous.Seq+1 || b.Hash != batch.Chain(previous.Hash, b.Sum()) {
				t.Fatalf("seed %d: %v does not extend its chain", seed, b.Last())
			}
			for _, dep := range b.Deps {
				if c := made[dep.Dot]; c.Hash.Short() != dep.ShortHash || c.Stamp >= b.Stamp || !b.Clock().Covers(c.Clock()) || !b.Follows(dep.Dot) || c.Follows(b.Last()) {
					t.Fatalf("seed %d: %v does not follow %v", seed, b.Last(), dep)
				}
			}
			if b.Kind == batch.Events {
				got, err := u.Unpack(b)
				if err != nil || !bytes.Equal(got[b.Count-1], batchtest.Event(b.Last())) {
					t.Fatalf("seed %d: %v holds %q, %v", seed, b.Last(), got, err)
				}
			}
			shared, before := heads, slices.Clone(heads)
			heads, made[b.Last()] = heads.With(b), b
			events, cost = events+uint64(len(b.IDs)), cost+b.Cost()
			if e, c := heads.Totals(); e != events || c != cost || !reflect.DeepEqual(shared, before) {
				t.Fatalf("seed %d: wrong heads after %v", seed, b.Last())
			}
		}
	}
}

func TestEveryBitIsUnderTheHash(t *testing.T) {
	var heads batch.Heads
	for _, b := range history(2, 12) {
		previous := heads.Of(b.Origin).Hash
		for bit := range 8 * len(b.Raw) {
			raw := slices.Clone(b.Raw)
			raw[bit/8] ^= 1 << (bit % 8)
			if got, err := batch.Decode(raw); err == nil && got.Hash == batch.Chain(previous, got.Sum()) {
				t.Fatalf("bit %d of %v changed unnoticed", bit, b.Last())
			}
		}
		previous[0]++
		if b.Hash == batch.Chain(previous, b.Sum()) {
			t.Fatalf("%v fits another history", b.Last())
		}
		heads = heads.With(b)
	}
}

func TestBuildRefusesWhatCouldNotBeRead(t *testing.T) {
	id := []uuid.UUID{{1}}
	for name, d := range map[string]batch.Draft{
		"unknown kind":        {Kind: 3, Stream: "$x"},
		"no events":           {Kind: batch.Events, Stream: "s"},
		"no stream":           {Kind: batch.Events, IDs: id},
		"events in a topic":   {Kind: batch.Events, Stream: "$x", IDs: id},
		"control in a stream": {Kind: batch.Control, Stream: "s"},
		"tick with a stream":  {Stream: "s"},
		"tick with events":    {IDs: id},
		"too large unpacked":  {Kind: batch.Events, Stream: "s", IDs: id, Body: binary.AppendUvarint(nil, batch.MaxSize+1)},
	} {
		if _, err := batch.Build(d, batch.Author{Origin: vclock.Origin{Region: "a"}}, 1); err == nil {
			t.Errorf("%s was built", name)
		}
	}
}

func TestHeadsAreReadWholeOrNotAtAll(t *testing.T) {
	var heads batch.Heads
	for _, b := range history(3, 30) {
		heads = heads.With(b)
	}
	var w codec.Writer
	heads.Write(&w)
	for size := range len(w) + 1 {
		r := codec.NewReader(w[:size])
		got := batch.ReadHeads(r)
		if err := r.Close(); (err == nil) != (size == len(w)) || err == nil && !reflect.DeepEqual(got, heads) {
			t.Fatalf("%d of %d bytes gave %d heads, %v", size, len(w), len(got), err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, b := range history(4, 12) {
		f.Add(b.Raw[4:])
		f.Add(b.Raw[4 : len(b.Raw)-3])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, raw := range [][]byte{data, append(binary.BigEndian.AppendUint32(nil, uint32(4+len(data))), data...)} {
			b, err := batch.Decode(raw)
			if err != nil {
				continue
			}
			if clock := b.Clock(); !bytes.HasPrefix(raw, b.Raw) || b.First == 0 || clock.Get(b.Origin) != b.Last().Seq || !slices.Equal(vclock.Clock(nil).Merge(clock), clock) {
				t.Fatalf("decoded %+v", b)
			}
			if events, err := new(batch.Unpacker).Unpack(b); err == nil && len(events) != len(b.IDs) {
				t.Fatalf("%d events for %d identities", len(events), len(b.IDs))
			}
		}
	})
}
