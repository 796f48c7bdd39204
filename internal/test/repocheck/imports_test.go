package repocheck

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

// layers is lowest first. A package may import its own layer and those below. A name
// covers the directories under it, unless they are named themselves.
var layers = []struct{ name, packages string }{
	{"the base", "event vclock base/codec base/member base/jsonout storage/keyspace base/units base/problem base/notify base/tally base/clock storage/disk base/yamlfile event/binarymode api/apipb links/linkpb mesh/pki test/testenv"},
	{"the API's types", "client base/wire"},
	{"the pure packages", "conflict windowing saga rules/expr rules/schema journal/batch"},
	{"storage", "base/alarm mesh/digests storage/store journal dedup mesh/settle mesh/membership mesh/versions mesh/sources journal/consumers fold/derived"},
	{"the rules", "rules fold/task fold/keyed fold/windows fold/joins workflow/sagaevent"},
	{"the fold", "fold"},
	{"the parts of a region", `api/access datadir/backup brokers/bridge brokers cluster config datadir feed cli/fileimport observe/flow observe/freshness journal/ingest links/admission fold/provisional/keyview
		observe/trace links fold/provisional feed/recent fold/replay workflow links/salvage journal/skew transport mesh/trust fold/provisional/windowview fold/foldtest`},
	{"the region", "region"},
	{"the API", "api api/dashboard api/metrics api/openapi"},
	{"the node", "node node/localmesh"},
	{"the tools", "cli/bench chaos cli/demo cli/setup"},
	{"the commands", "cli cmd deploy examples test/scenario test/repocheck"},
}

// onlyImports narrows what some packages may import of this module.
var onlyImports = map[string][]string{
	"client":   {}, // users build all that it imports
	"examples": {"client"},
	"vclock":   {},
	"event":    {"vclock"},
}

func layerOf(name string) int {
	for i, layer := range layers {
		if slices.Contains(strings.Fields(layer.packages), name) {
			return i
		}
	}
	if i := strings.LastIndex(name, "/"); i >= 0 {
		return layerOf(name[:i])
	}
	return -1
}

func importFaults(p listed) (faults []string) {
	from := short(p.ImportPath)
	top, _, _ := strings.Cut(strings.TrimPrefix(p.ImportPath, module), "/")
	if from != "client" && !slices.Contains([]string{"internal", "cmd", "deploy", "examples", "vclock", "conflict", "dedup", "saga", "windowing", "transport", "chaos"}, top) {
		return []string{from + " could be imported by users, and would be kept for good; move it into internal/"}
	}
	own := layerOf(from)
	if own < 0 {
		return []string{from + " is in no layer; add it to one in imports_test.go"}
	}
	family, _, _ := strings.Cut(from, "/")
	for _, path := range p.Imports {
		if !strings.HasPrefix(path, module) {
			continue
		}
		to := short(path)
		if only, narrowed := onlyImports[family]; narrowed && !slices.Contains(only, to) {
			faults = append(faults, fmt.Sprintf("%s imports %s, and may import only %q", from, to, only))
		} else if other := layerOf(to); other > own {
			faults = append(faults, fmt.Sprintf("%s, of %s, imports upwards: %s, of %s", from, layers[own].name, to, layers[other].name))
		}
	}
	return faults
}

func TestImportsPointOneWay(t *testing.T) {
	t.Parallel()
	all := must(goList("./..."))
	for _, path := range slices.Sorted(maps.Keys(all)) {
		must(os.ReadDir(all[path].Dir)) // so that `go test` caches no result past a change there
		for _, fault := range importFaults(all[path]) {
			t.Error(fault)
		}
	}
	for _, layer := range layers {
		for name := range strings.FieldsSeq(layer.packages) {
			if !slices.ContainsFunc(slices.Collect(maps.Keys(all)), func(path string) bool { return strings.HasPrefix(short(path)+"/", name+"/") }) {
				t.Errorf("%s is in a layer, and does not exist", name)
			}
		}
	}
}

func TestEachRuleOfImportsCanFail(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"internal/region", "internal/fold", ""},
		{"internal/fold", "internal/region", "imports upwards"},
		{"conflict", "internal/storage/store", "imports upwards"},
		{"internal/brokers/mapping", "internal/api", "imports upwards"},
		{"internal/fold", "internal/fold/foldtest", "imports upwards"},
		{"client", "internal/event", "may import only"},
		{"examples/orders", "internal/base/wire", "may import only"},
		{"internal/novel", "internal/event", "in no layer"},
		{"novel", "client", "move it into internal/"},
		{"client/novel", "client", "move it into internal/"},
	} {
		got := strings.Join(importFaults(listed{ImportPath: module + c.from, Imports: []string{"fmt", module + c.to}}), "\n")
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s importing %s gives %q, want %q", c.from, c.to, got, c.want)
		}
	}
}
