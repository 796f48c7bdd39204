package codec_test

import (
	"math"
	"reflect"
	"testing"

	"replicator/internal/base/codec"
	"replicator/vclock"
)

var a, b = vclock.Dot{Origin: vclock.Origin{Region: "a", Incarnation: 7}, Seq: 300}, vclock.Dot{Origin: vclock.Origin{Region: "b"}, Seq: 1}

func TestRecordsAreReadWholeOrNotAtAll(t *testing.T) {
	place, clock := vclock.Place{Stamp: 9, Dot: a}, vclock.Clock{a, b}
	var w codec.Writer
	w.Uint(math.MaxUint64)
	w.Int(math.MinInt64)
	w.Int(5)
	w.Bool(true)
	w.Bool(false)
	w.Bytes([]byte{0, 1})
	w.Text("são")
	w.Texts([]string{"a", ""})
	w.Texts(nil)
	w.Place(place)
	w.Clock(clock)
	want := []any{uint64(math.MaxUint64), int64(math.MinInt64), int64(5), true, false, []byte{0, 1}, "são", []string{"a", ""}, []string(nil), place, clock}
	for size := range len(w) + 2 {
		r := codec.NewReader(append(w, 0)[:size])
		got := []any{r.Uint(), r.Int(), r.Int(), r.Bool(), r.Bool(), r.Bytes(), r.Text(), r.Texts(), r.Texts(), r.Place(), r.Clock()}
		if err := r.Close(); (err == nil) != (size == len(w)) || err == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("%d of %d bytes gave %v, %v", size, len(w), got, err)
		}
	}
}

func TestMalformedFieldsFailTheRecord(t *testing.T) {
	clock := func(c ...vclock.Dot) (w codec.Writer) { w.Clock(c); return w }
	readClock := func(r *codec.Reader) { r.Clock() }
	for name, c := range map[string]struct {
		data []byte
		read func(*codec.Reader)
	}{
		"unsorted clock": {clock(b, a), readClock},
		"repeated entry": {clock(a, a), readClock},
		"zero entry":     {clock(vclock.Dot{Origin: a.Origin}), readClock},
		"huge length":    {[]byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"), func(r *codec.Reader) { r.Bytes() }},
		"overflow":       {[]byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02"), func(r *codec.Reader) { r.Uint() }},
		"negative size":  {nil, func(r *codec.Reader) { r.Raw(-1) }},
	} {
		r := codec.NewReader(c.data)
		c.read(r)
		if r.Close() == nil || r.Fixed() != 0 {
			t.Errorf("%s was read", name)
		}
	}
}
