package yamlfile

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"testing"
)

func TestValueKeepsTextApartFromNumbers(t *testing.T) {
	n, err := Parse("f", []byte(`[1, "1", !!str 1, +.5, 1., -1e400, 007, 0x1F, no, True, 'true', ~]`))
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := json.Marshal(n.Value()); string(got) != `[1,"1","1",0.5,1,-1e400,"007","0x1F","no",true,"true",null]` {
		t.Errorf("got %s", got)
	}
}

func TestFormatReadsBack(t *testing.T) {
	const seed = 1
	random := rand.New(rand.NewPCG(seed, 0))
	pieces := []string{
		"a", "1", "5s", "e3", "null", "no", "<<", "---", "$", "_", ".", "-", ":", " ", "#", ",", "[", "{", "&", "*", "?", "|", "'", `"`, `\`,
		"\n", "\r", "\t", "\x00", "\a", "\v", "\x7f", "\u0085", "\u00a0", "\u2028", "\ufeff", "é", "😀", "\U000e0001",
	}
	text := func() (s string) {
		for range random.IntN(4) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	var value func(depth int) any
	value = func(depth int) any {
		list, object := []any{}, map[string]any{}
		for range random.IntN(min(depth, 3) + 1) {
			list, object[text()] = append(list, value(depth-1)), value(depth-1)
		}
		return []any{list, object, object, text(), text(), nil, true, json.Number("-1.5e30")}[random.IntN(8)]
	}
	for range 3000 {
		want := map[string]any{text(): value(3)}
		written, _ := json.Marshal(want)
		n, err := Parse("f", written)
		if err != nil {
			t.Fatalf("seed %d: %s: %v", seed, written, err)
		}
		yaml := Format(n)
		n, err = Parse("f", yaml)
		if err != nil || !reflect.DeepEqual(n.Value(), want) {
			t.Fatalf("seed %d: %s does not read back from\n%s%v", seed, written, yaml, err)
		}
	}
}
