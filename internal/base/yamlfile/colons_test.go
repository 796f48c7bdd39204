package yamlfile

import (
	"encoding/json"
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
