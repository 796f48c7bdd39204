package jsonout

import (
	"encoding/json"
	"testing"
)

func TestBytesAreFixed(t *testing.T) {
	for want, o := range map[string]Object{
		`{}`:                                   nil,
		`{"n":18446744073709551615,"raw":1e2}`: Object{}.Uint("n", 1<<64-1).Raw("raw", []byte("1e2")),
		`{"none":[],"two":["a",""]}`:           Object{}.Texts("none", nil).Texts("two", []string{"a", ""}),
		`{"\"":"\\\u000a\u0000\u001f"}`:        Object{}.Text(`"`, "\\\n\x00\x1f"),
		"{\"s\":\"<&>/é😀\u2028\x7f\ufffd\"}":   Object{}.Text("s", "<&>/é😀\u2028\x7f\xff"),
	} {
		if got := o.Close(); string(got) != want || !json.Valid(got) {
			t.Errorf("got %s; want %s", got, want)
		}
	}
}

func TestTextReadsBack(t *testing.T) {
	for r := range rune(0x300) {
		var got string
		want := "a" + string(r) + "b"
		if err := json.Unmarshal(AppendText(nil, want), &got); err != nil || got != want {
			t.Errorf("%q reads back as %q, %v", want, got, err)
		}
	}
}
