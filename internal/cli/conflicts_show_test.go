package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"replicator/client"
)

func TestSideBySideFlagsWhatDiffers(t *testing.T) {
	long := strings.Repeat("é", 200)
	rows, err := sideBySide([]json.RawMessage{
		[]byte(`{"id":"1","type":"t","data":{"same":[{"a":1,"b":"\u0041"}],"n":9007199254740993,"to":{"city":"Lima","zip":"1"},"to.zip":null,"note":"` + long + `X"}}`),
		[]byte(`{"id":"2","type":"t","data":{"same":[{"b":"A", "a":1}],"n":9007199254740992,"to":{"city":"Oslo","zip":"1"},"note":"` + long + `Y"}}`),
	})
	if err != nil {
		t.Fatal(err)
	}
	tail := "…" + strings.Repeat("é", maxCell/3)
	want := [][]string{
		{"  type", "t", "t"},
		{"* data.n", "9007199254740993", "9007199254740992"},
		{"* data.note", tail + `X"`, tail + `Y"`},
		{"  data.same", `[{"a":1,"b":"A"}]`, `[{"a":1,"b":"A"}]`},
		{"* data.to.city", `"Lima"`, `"Oslo"`},
		{"  data.to.zip", `"1"`, `"1"`},
		{`* data["to.zip"]`, "null", "(absent)"},
	}
	if !slices.EqualFunc(rows[4:], want, slices.Equal) {
		t.Errorf("got  %q\nwant %q", rows[4:], want)
	}
}

func TestKeysAndConflictsRefuseWrongUsage(t *testing.T) {
	for line, want := range map[string]string{
		"get":                        "replicator get STREAM [KEY]",
		"get s --settled":            "--settled",
		"get s k --prefix k":         "--prefix",
		"conflicts":                  "list, show, resolve",
		"conflicts lst":              "lst",
		"conflicts list --state all": "open or resolved",
		"conflicts resolve id":       "choose",
		"conflicts resolve id --choose a --data 1": "[choose data]",
		"conflicts resolve id --source a --data 1": "--source",
		"conflicts resolve id --data {a:1}":        "--data",
	} {
		_, stderr := invoke(t, 2, strings.Fields(line)...)
		mustContain(t, stderr, want)
	}
}

func TestStatusShowsWhatIsBeingComputed(t *testing.T) {
	server := mockServer(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"region": "a", "computing": [{"rule": "streams.orders", "events": 1200, "reached": "2026-01-02T03:04:05Z"}]}`)
	})
	stdout, _ := invoke(t, 0, "status", "--server", server)
	mustContain(t, stdout, "COMPUTING", "streams.orders  1200         2026-01-02T03:04:05Z")
}

func TestAnOutcomeNamesWhoDecided(t *testing.T) {
	decided := client.Conflict{Winner: []byte(`{"id":"e1"}`), Reason: "resolution", ResolvedBy: "support"}
	mustContain(t, outcomeOf(decided), "e1 won by resolution of support")
}
