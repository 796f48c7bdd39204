package cli

import (
	"strings"
	"testing"
)

func TestPublishShowsBothValuesOfARowThatDiffers(t *testing.T) {
	server, load := billedRegion(t)
	flags := []string{"--id-column", "id", "--time-column", "day"}
	const content = "id;day;cost;note\n1;2024-09-02;1,50;x\n2;2024-09-03;0,10;y\n"
	load(0, content, flags...)
	for _, c := range []struct {
		content   string
		flags     []string
		differing int
		want      []string
	}{
		{strings.Replace(content, "0,10", "0,15", 1), nil, 1, []string{"row 2", `"cost" is "0.15"`, `"0.10"`}},
		{"ID;Day;Cost;Note\n1;2024-09-02;1,75;x\n", nil, 1, []string{`"cost" is "1.75"`, `"1.50"`}},
		{"ID;Day;Cost;Note\n1;2024-09-02;1,50;x\n", nil, 1, []string{"column names"}},
		{"id;day;cost\n1;2024-09-02;1,50\n", nil, 1, []string{`"note"`, `"x"`}},
		{content, []string{"--zone", "Europe/Berlin"}, 2, []string{`"2024-09-01T22:00:00Z"`, `"2024-09-02T00:00:00Z"`}},
	} {
		s, stderr := load(0, c.content, append(c.flags, flags...)...)
		if s.Accepted != 0 || s.Differing != c.differing {
			t.Errorf("%q gives %+v", c.content, s)
		}
		_, note, _ := strings.Cut(stderr, "differing:")
		mustContain(t, note, c.want...)
	}
	wantBill(t, server, "2024-09=1.6")
}
