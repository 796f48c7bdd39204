package windows

import (
	"bytes"
	"strings"
	"testing"

	"replicator/internal/base/codec"
	"replicator/windowing"
)

func TestATallyIsWrittenAsPlainFieldsWhateverItsSize(t *testing.T) {
	for size := range 300 {
		value, err := windowing.Last.ParseJSON([]byte(`"` + strings.Repeat("x", size) + `"`))
		if err != nil {
			t.Fatal(err)
		}
		sum := tally{events: 1, aggregates: []windowing.Aggregate{{Func: windowing.Last}, {Func: windowing.Count}}}
		sum.aggregates[0].Add(value, windowing.Time{})

		var got codec.Writer
		sum.write(&got)
		want := codec.Writer(appendSpan(nil, sum.Span))
		want.Uint(sum.events)
		want.Len(len(sum.aggregates))
		for _, a := range sum.aggregates {
			encoded, _ := a.AppendBinary(nil)
			want.Bytes(encoded)
		}
		if !bytes.Equal(got, want) {
			t.Fatalf("with a text of %d bytes it is %x, want %x", size, got, want)
		}
	}
}
