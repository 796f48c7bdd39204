package yamlfile

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestAColonWithoutASpaceIsPartOfAWord(t *testing.T) {
	for text, want := range map[string]string{
		"peers: {eu: [127.0.0.1:7300, host:7301 ], us: host:7302}": `{"peers":{"eu":["127.0.0.1:7300","host:7301"],"us":"host:7302"}}`,
		"{a: [\n  12:30:45,\n  urn:x:y\n]}":                        `{"a":["12:30:45","urn:x:y"]}`,
		`{a: [b: 1, "c":2, {d: 3}]}`:                               `{"a":[{"b":1},{"c":2},{"d":3}]}`,
	} {
		n, err := Parse("f", []byte(text))
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got, _ := json.Marshal(n.Value()); string(got) != want {
			t.Errorf("%s reads as %s", text, got)
		}
	}
}

func TestAMissingCommaDoesNotMakeAKeyPartOfAValue(t *testing.T) {
	for _, text := range []string{
		"step: {command: charge compensation: refund}",
		"steps: [{name: pay, command: payment.charge  compensation: payment.refund, retries: 2}]",
	} {
		_, err := Parse("f", []byte(text))
		if err == nil || !strings.Contains(err.Error(), `"compensation"`) {
			t.Errorf("%s: %v; want an error that names the key", text, err)
		}
	}
	for _, text := range []string{`{a: "b c: d"}`, "{a: b c:d}", "{description: The unit: tokens}", "{a: b ? c : d}", "a: |\n  b c: d\n"} {
		if _, err := Parse("f", []byte(text)); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}
