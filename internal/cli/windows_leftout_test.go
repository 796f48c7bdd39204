package cli

import (
	"strings"
	"testing"

	"replicator/client"
)

func TestWindowsAndStatusShowWhatARuleLeftOut(t *testing.T) {
	out, unread := client.LeftOut{Rejected: 27, Late: 31}, []string{"data.cost"}
	var status strings.Builder
	if err := printStatus(&status, client.Status{Watermarks: []client.Watermark{{Rule: "windows.w", LeftOut: &out, Unread: unread}}}); err != nil {
		t.Fatal(err)
	}
	notes := new(windowCounts).notes(client.Windows{LeftOut: out, Unread: unread})
	for _, shown := range []string{status.String(), strings.Join(notes, " ")} {
		for _, want := range []string{"27", "31", "data.cost"} {
			if !strings.Contains(shown, want) {
				t.Errorf("%s is not in %q", want, shown)
			}
		}
	}
}
