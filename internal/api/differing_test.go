package api_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"replicator/client"
	"replicator/internal/mesh/versions"
	"replicator/internal/node"
	"replicator/internal/node/localmesh/meshtest"
)

func wantReceipt(t *testing.T, url string, accepted, duplicates, differing int, events ...string) {
	t.Helper()
	if r := publish(t, url, events...); r.Accepted != accepted || r.Duplicates != duplicates || r.Differing != differing || r.Uncompared != 0 {
		t.Errorf("%.200s got %+v, want %d accepted, %d duplicates and %d differing", events, r, accepted, duplicates, differing)
	}
}

// rejections returns what lies at a path in each report, once all that the region holds has settled.
func rejections(t *testing.T, base, path string) (values []string) {
	t.Helper()
	after := publish(t, feedOf(base, "last"), cloudEvent("last")).Cursor
	for _, e := range gjson.Get(send(t, "GET", feedOf(base, "sys.rejected")+"?limit=10000&order=settled&after="+after, "").body, "events").Array() {
		values = append(values, e.Get(path).Raw)
	}
	return values
}

func TestADifferingDuplicateIsCountedAndReportedOnce(t *testing.T) {
	mesh := meshtest.Start(t, "a", "b")
	a, b := feedOf(mesh.URL("a"), "s"), feedOf(mesh.URL("b"), "s")
	units := func(id string, n int) string { return cloudEvent(id, fmt.Sprintf(`"data":{"units":%d}`, n)) }
	wantReceipt(t, a+"?ack=all", 1, 0, 0, units("1", 1))
	wantReceipt(t, a, 0, 1, 0, units("1", 1))
	wantReceipt(t, a, 0, 1, 1, units("1", 500))
	wantReceipt(t, a, 0, 1, 1, cloudEvent("1", `"data":{ "units":`+"\r"+`500 }`))
	wantReceipt(t, a+"?ack=all", 2, 4, 2, units("2", 2), units("3", 3), units("3", 3), units("3", 4), units("1", 7), units("2", 2))
	wantReceipt(t, b, 0, 1, 1, units("1", 500))

	want := []string{`["dedup","duplicate-differs","data","a","1",500]`, `["dedup","duplicate-differs","data","a","3",4]`, `["dedup","duplicate-differs","data","a","1",7]`}
	for _, region := range []string{"b", "a"} {
		got := rejections(t, mesh.URL(region), "data.[rule,code,values.attribute,values.region,event.id,event.data.units]")
		if !slices.Equal(got, want) {
			t.Errorf("%s reports %v, want %v", region, got, want)
		}
	}
	if stored := wantIDs(t, a, "1 2 3").Events[0]["data"]; string(stored) != `{"units":1}` {
		t.Errorf("the stored event has %s", stored)
	}
}

func TestAReceiptNamesTheFirstDuplicateThatDiffers(t *testing.T) {
	mesh := meshtest.Start(t, "a")
	url := feedOf(mesh.URL("a"), "s")
	publish(t, url, cloudEvent("1"), cloudEvent("2"), cloudEvent("3"))
	again := []string{cloudEvent("1"), cloudEvent("3", `"sourcerow":7`, `"subject":"x"`), cloudEvent("2", `"data":1`)}
	first := publish(t, url, again...).FirstDiffering
	if first == nil || first.ID != "3" || first.SourceRow != 7 || first.Code != "duplicate-differs" {
		t.Fatalf("the first is %+v", first)
	}
	got, err := dial(t, mesh.GRPC("a")).Publish(t.Context(), request(again...))
	if err != nil || got.Duplicates != 3 || got.Differing != 2 || got.FirstDiffering != first.Reason {
		t.Errorf("gRPC gives %v, %v", got, err)
	}
	if reported := rejections(t, mesh.URL("a"), "data.event.id"); len(reported) != 2 {
		t.Errorf("%v are reported", reported)
	}
}

func TestAMeshAtTheFirstFormatCountsDifferingDuplicatesAndRecordsNothing(t *testing.T) {
	base := meshtest.StartTuned(t, func(o *node.Options) { o.Seams.Supports = versions.First() }, "a").URL("a")
	wantReceipt(t, feedOf(base, "s"), 1, 1, 1, cloudEvent("1", `"data":1`), cloudEvent("1", `"data":2`))
	if got := rejections(t, base, "data"); len(got) > 0 {
		t.Errorf("it reports %v", got)
	}
}

func TestAnAliasMakesADuplicate(t *testing.T) {
	url := feedOf(meshtest.Start(t, "a").URL("a"), "s")
	const uuid = "0b6f3c52-8a1e-4b7c-9d35-2e64c1f7a980"
	aliased := func(id, alias string, more ...string) string {
		return cloudEvent(id, append(more, `"aliasid":`+alias)...)
	}
	wantReceipt(t, url, 3, 0, 0, cloudEvent("1"), cloudEvent(uuid), aliased("2", `"unknown"`))
	wantReceipt(t, url, 0, 3, 0, aliased("x", `"\u0031"`), aliased("y", `"`+strings.ToUpper(uuid)+`"`), aliased("2", `"unknown"`))
	wantReceipt(t, url, 1, 1, 1, cloudEvent("3", `"data":3`), aliased("x", `"1"`, `"time":"2019-01-04T00:00:00Z"`))
	// With both held, the event is compared with the one that has its id.
	wantReceipt(t, url, 0, 1, 0, aliased("3", `"1"`, `"data":3`))
	wantReceipt(t, url, 2, 3, 1, cloudEvent("4"), aliased("x", `"4"`), aliased("y", `"4"`, `"data":1`), cloudEvent("5", `"data":5`), aliased("5", `"4"`, `"data":5`))
	// An alias is not remembered, belongs to its source, and is a string.
	wantReceipt(t, url, 6, 0, 0, cloudEvent("unknown"), strings.Replace(aliased("6", `"1"`), "/test", "/other", 1),
		aliased("7", `1`), aliased("8", `""`), aliased("9", `null`), aliased("10", `"10"`))
	wantIDs(t, url, "1 "+uuid+" 2 3 4 5 unknown 6 7 8 9 10")
}

func TestAPublisherAddsUpDifferingDuplicates(t *testing.T) {
	base := meshtest.Start(t, "a").URL("a")
	c, err := client.New([]string{base})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	// Each request's differing events need several records.
	const n = 1200
	p := c.NewPublisher("s", client.PublisherOptions{})
	for i := range 2 * n {
		if err := p.AddJSON(t.Context(), json.RawMessage(cloudEvent(fmt.Sprint(i%n), fmt.Sprintf(`"data":"%01500d"`, i)))); err != nil {
			t.Fatal(err)
		}
	}
	total, err := p.Close(t.Context())
	if err != nil || total.Accepted != n || total.Duplicates != n || total.Differing != n || total.FirstDiffering.ID != "0" {
		t.Errorf("the totals are %+v (%v)", total, err)
	}
	if got := rejections(t, base, "id"); len(got) != n {
		t.Errorf("%d are reported, want %d", len(got), n)
	}
}
