package repocheck

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func fixture(imports, declarations string) source {
	text := "package p\n"
	for path := range strings.FieldsSeq(imports) {
		text += "import \"" + path + "\"\n"
	}
	return typeCheck(module+"internal/p", map[string]string{"p.go": text + declarations})
}

func TestEachRuleOfPurityCanFail(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ imports, body, rule string }{
		{"os", `os.ReadFile("x")`, "disk"},
		{"net", `net.Pipe()`, "network"},
		{"", `go f(m)`, "goroutine"},
		{"sync", `new(sync.WaitGroup).Go(func() {})`, "goroutine"},
		{"time", `now := time.Now; now()`, "clock"},
		{"time", `<-time.After(1)`, "clock"},
		{"time", `time.Time{}.Local()`, "clock"},
		{"replicator/internal/base/clock", `var c clock.Clock; c.Wall()`, "clock"},
		{"math/rand/v2", `rand.Int()`, "randomness"},
		{"github.com/google/uuid", `uuid.New()`, "randomness"},
		{"", `x := 0.1; _ = x`, "float"},
		{"time", `_ = int(time.Hour.Seconds())`, "float"},
		{"", `for range m {}`, "map-order"},
		{"", `type named map[int]int; for range (named{}) {}`, "map-order"},
		{"maps slices", `_ = slices.Collect(maps.Keys(m))`, "map-order"},
		{"maps slices", `for range slices.Sorted(maps.Keys(m)) {}`, ""},
		{"time", `_ = time.Unix(1e9, 0).After(time.Time{})`, ""},
		{"github.com/google/uuid", `uuid.NewSHA1(uuid.Nil, nil)`, ""},
	} {
		got := slices.Sorted(maps.Keys(impurities(fixture(c.imports, "func f(m map[string]int) {"+c.body+"}"))))
		if strings.TrimPrefix(strings.Join(got, ", "), "p.f ") != c.rule {
			t.Errorf("%s breaks %q, want %q", c.body, got, c.rule)
		}
	}
	if got := uncheckedImports(fixture("replicator/internal/storage/disk", "var _ disk.FS")); !slices.Equal(got, []string{"storage/disk"}) {
		t.Errorf("the unchecked imports are %q, want disk", got)
	}
}

func TestOnlyAReasonThatFitsExcuses(t *testing.T) {
	for reasons, want := range map[string]int{
		"p.f map-order: a sum":                   0,
		"":                                       1,
		"p.f map-order:":                         1,
		"p.f map-order: a sum\np.g clock: stale": 1,
		"p.f clock: another rule":                2,
	} {
		if got := purityFaults(map[string]string{"p.f map-order": "p.go:1"}, reasons); len(got) != want {
			t.Errorf("%q gives %q, want %d faults", reasons, got, want)
		}
	}
}
