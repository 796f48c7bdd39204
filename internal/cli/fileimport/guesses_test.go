package fileimport

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"replicator/internal/event/rows"
)

func loaderOf(t *testing.T, content string, o Options) *Loader {
	t.Helper()
	o.Type = "t"
	l, err := NewLoader(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	if err := l.Add(t.Context(), "f", strings.NewReader(content)); err != nil {
		t.Fatalf("%q: %v", content, err)
	}
	return l
}

func summing(name string) rows.Mapping {
	return rows.Mapping{Ruled: true, Fields: []rows.Field{{Name: name, Rule: "windows.w", Summed: true, Aggregated: true}}}
}

func TestALikelyMisreadingIsADoubtUntilAFlagSettlesIt(t *testing.T) {
	for _, c := range []struct {
		content string
		mapping rows.Mapping
		doubt   string
		settle  func(*Options)
		want    string
	}{
		{"n,m\n1.200,3.5\n45,1\n12.000,1\n", rows.Mapping{}, `f line 2: column "n"`, func(o *Options) { o.Decimal = "comma" }, "'n':'12000'"},
		{"k;n\na;12,50\nb;1.085\n", rows.Mapping{}, `f line 3: column "n"`, func(o *Options) { o.Decimal = "comma" }, "'n':'1085'"},
		{"k;n\na;12.50\nb;1,085\n", rows.Mapping{}, `f line 3: column "n"`, func(o *Options) { o.Decimal = "point" }, "'n':'1085'"},
		{"rate;n\n1.085;12,50\n", rows.Mapping{}, `f line 2: column "rate"`, func(o *Options) { o.Decimal = "point" }, "'rate':'1.085','n':'12.50'"},
		{"k,n\na,45\nb,1 200\n", rows.Mapping{}, `f line 3: column "n"`, func(o *Options) { o.Numbers = []string{"n"} }, "'n':1200"},
		{"k,n\nb,1 200\n", summing("n"), `f line 2: column "n"`, func(o *Options) { o.Numbers = []string{"n"} }, "'n':1200"},
		{"k,n\na,$9.99\n", summing("n"), `f line 2: column "n"`, func(o *Options) { o.Numbers = []string{"n"} }, "'n':9.99"},
		{"k,c,n\na,USD,9.99\nb,USD,7.00\nTotal,USD,17.00\n", rows.Mapping{}, "f line 4", func(o *Options) { o.SkipLines = []int{4} }, "'7.00'}$"},
		{"k,c,n\na,USD,16.99\nSubtotal,USD,17.00\nb,USD,1\n", rows.Mapping{}, "f line 3", func(o *Options) { o.KeepLines = []int{3} }, "Subtotal"},
		{"t,n\n638724528000000000,1\n", rows.Mapping{TimeColumn: "t"}, `f line 2: column "t"`, func(o *Options) { o.TimeFormat = "ticks" }, "'n':'1'"},
		{"k,amount\na,1\n", summing("cost"), `f: windows.w reads "cost"`, func(o *Options) { o.Absent = []string{"Cost"} }, "'amount':'1'"},
	} {
		o := Options{Mapping: c.mapping}
		if doubts := loaderOf(t, c.content, o).Doubts(); len(doubts) != 1 || !strings.HasPrefix(doubts[0].Err.Error(), c.doubt) {
			t.Errorf("%q: got %v, want %s", c.content, doubts, c.doubt)
		}
		c.settle(&o)
		if doubts, got := loaderOf(t, c.content, o).Doubts(), dataOf(mustLoad(t, c.content, o)); len(doubts) > 0 || !strings.Contains(got+"$", c.want) {
			t.Errorf("%q, settled: got %s, %v; want %s", c.content, got, doubts, c.want)
		}
	}
}

func TestATableMayLackWhatOnlySomeAggregatesRead(t *testing.T) {
	o := Options{Mapping: summing("cost")}
	o.Fields = append(o.Fields, rows.Field{Name: "overage", Rule: "windows.w", Summed: true, Aggregated: true})
	if doubts := loaderOf(t, "k,cost\na,1\n", o).Doubts(); len(doubts) > 0 {
		t.Errorf("a table that has one of the two: %v", doubts)
	}
	o.Fields = append(o.Fields, rows.Field{Name: "overage", Rule: "windows.other", Summed: true, Aggregated: true})
	if doubts := loaderOf(t, "k,cost\na,1\n", o).Doubts(); len(doubts) != 1 || !strings.Contains(doubts[0].Err.Error(), "windows.other") {
		t.Errorf("a table that gives the other rule nothing: %v", doubts)
	}
}

func TestEveryGuessIsNoted(t *testing.T) {
	timed := rows.Mapping{TimeColumn: "t"}
	for _, c := range []struct {
		content string
		mapping rows.Mapping
		want    []string
	}{
		{"k,n\na,1.234\n", rows.Mapping{}, []string{`"1.234" (line 2) is read as 1.234`}},
		{"k,n\na,\"1,200\"\nb,2.5\n", rows.Mapping{}, []string{`"1,200" (line 2) is read as 1200`}},
		{"k,tel\na,555 123 456\n", rows.Mapping{}, []string{`"555 123 456" (line 2)`}},
		{"t,n\n25/02/2019,1\n04/01/2019,1\n", timed, []string{"dmy", "UTC", "2019-01-04T00:00:00Z to 2019-02-25T00:00:00Z"}},
		{"t,n\n01.02.2019,1\n", timed, []string{"dmy"}},
		{"t,n\n760000000,1\n1415624019862,1\n", timed, []string{"as seconds", "as milliseconds", "from 1994"}},
		{"k,d,n\nBP,2024-01-01,1\nTotal,2024-01-02,7\n", rows.Mapping{}, []string{"line 3"}},
		{`{"k":"a"}`, summing("cost"), []string{`"cost"`}},
	} {
		l := loaderOf(t, c.content, Options{Mapping: c.mapping})
		for _, want := range c.want {
			if notes := strings.Join(l.Notes(), "\n"); !strings.Contains(notes, want) || len(l.Doubts()) > 0 {
				t.Errorf("%q: got %q and %v, want %s", c.content, notes, l.Doubts(), want)
			}
		}
	}
}

func TestAColumnThatNothingReadsStaysText(t *testing.T) {
	for _, cells := range [][]string{{"1.234", "2.345"}, {"1.5", "2,5"}, {"1,5", "2,5", "A7"}} {
		content := "n;receipt\n1;" + strings.Join(cells, "\n1;") + "\n"
		for _, m := range []rows.Mapping{summing("n"), {Numbers: []string{"n"}}} {
			for i, e := range mustLoad(t, content, Options{Mapping: m}) {
				if got := gjson.GetBytes(e.Data, "receipt").Str; got != cells[i] {
					t.Errorf("%q became %q", cells[i], got)
				}
			}
		}
		if _, _, err := load(content, Options{Mapping: summing("Receipt")}); err == nil {
			t.Errorf("%q was taken, though a rule sums it", cells)
		}
	}
}

func TestAColumnTakesTheSpellingOfTheRulesAndKeepsItsIDs(t *testing.T) {
	for _, content := range []string{"k,Unit Cost\na,1\n", `{"k":"a","unitCost":"1"}`} {
		got := mustLoad(t, content, Options{Mapping: summing("unit_cost")})
		if dataOf(got) != "{'k':'a','unit_cost':'1'}" || got[0].ID != mustLoad(t, content, Options{})[0].ID {
			t.Errorf("got %s", got[0].raw)
		}
	}
	for _, content := range []string{"COST,Cost\n1,2\n", `{"cost":1} {"COST":1,"Cost":2}`} {
		if len(loaderOf(t, content, Options{Mapping: summing("cost")}).Doubts()) != 1 {
			t.Errorf("two columns of %q fit, and raise no doubt", content)
		}
	}
	both := summing("cost")
	both.Fields = append(both.Fields, rows.Field{Name: "Cost", Rule: "windows.x"})
	if len(loaderOf(t, "k,Cost\na,1\n", Options{Mapping: both}).Doubts()) != 1 {
		t.Error("one of two rules would miss the column")
	}
}

func TestARowNamesTheIDThatItHasWithoutATimeColumn(t *testing.T) {
	const content = "customer;date;amount;due\na;04/01/2019;10,50;\na;04/01/2019;10,50;\na;4/1/2019;10,50;\nb;25/02/2019;1;03/04/2019\nc;25/02/2019;30,25;\n"
	untimed := mustLoad(t, content, Options{})
	for _, format := range []string{"", "dmy", "2/1/2006"} {
		for i, e := range mustLoad(t, content, Options{Mapping: rows.Mapping{TimeColumn: "date", TimeFormat: format}}) {
			if alias := gjson.Get(e.raw, "aliasid").Str; alias == e.ID || cmp.Or(alias, e.ID) != untimed[i].ID {
				t.Errorf("%q: %s does not name %s", format, e.raw, untimed[i].ID)
			}
		}
	}
}

func TestARowNamesTheIDThatItHasWithATimeColumn(t *testing.T) {
	for _, content := range []string{
		"customer;date;amount;due\na;04/01/2019;10,50;\na;04/01/2019;10,50;\na;4/1/2019;10,50;\nb;25/02/2019;1;03/04/2019\nc;02/02/2019;3;03/04/2019\n",
		`{"date":"1/4/2019 10:00"} {"date":"2/25/2019 10:00"} {"date":"2019-03-01"}`,
	} {
		timed := mustLoad(t, content, Options{Mapping: rows.Mapping{TimeColumn: "date"}})
		for i, e := range mustLoad(t, content, Options{}) {
			if alias := gjson.Get(e.raw, "aliasid").Str; alias == e.ID || cmp.Or(alias, e.ID) != timed[i].ID {
				t.Errorf("%s does not name %s", e.raw, timed[i].ID)
			}
		}
	}
}

func TestNoAliasRestsOnAGuessedOrder(t *testing.T) {
	for _, content := range []string{"d,n\n04/01/2019,1\n01/04/2019,1\n", "d,n\n04/01/2019,1\n25/02/2019,1\n02/25/2019,1\n"} {
		for _, e := range mustLoad(t, content, Options{}) {
			if gjson.Get(e.raw, "aliasid").Exists() {
				t.Errorf("%q gave %s", content, e.raw)
			}
		}
	}
}

func TestNoAliasIsAnotherRowsID(t *testing.T) {
	for _, column := range []string{"t", ""} {
		events := mustLoad(t, "t,due\n25/02/2019,04/01/2019\n2019-02-25,04/01/2019\n04/01/2019,\n2019-01-04,\n", Options{Mapping: rows.Mapping{TimeColumn: column}})
		for _, e := range events {
			if slices.ContainsFunc(events, func(other loaded) bool { return other.ID == gjson.Get(e.raw, "aliasid").Str }) {
				t.Errorf("%s would be dropped", e.raw)
			}
		}
	}
}

func TestBadRowsAreSetAsideInTheFormOfTheirFile(t *testing.T) {
	for _, c := range []struct {
		content, aside string
		mapping        rows.Mapping
		numbers        []int
	}{
		{"t;n\n2024-01-01;1\n;2\nsoon;\"a;b\"\n2024-01-02\n2024-01-02;1;2\n2024-01-03;3\n", "t;n\n;2\nsoon;\"a;b\"\n2024-01-02\n2024-01-02;1;2\n", rows.Mapping{TimeColumn: "t"}, []int{1, 6}},
		{"k,n\n1,1\n1,2\n1,1\n2,x\n2,5\n", "k,n\n1,2\n2,x\n", rows.Mapping{IDColumns: []string{"k"}, Numbers: []string{"n"}}, []int{1, 3, 5}},
		{"{\"a\":1,\"a\":2}\n{\"a\":1}\n", "{\"a\":1,\"a\":2}\n", rows.Mapping{}, []int{2}},
		{cloudEvent + "\n{\"specversion\":\"1.0\"}\n", "{\"specversion\":\"1.0\"}\n", rows.Mapping{}, []int{0}},
	} {
		l, path := loaderOf(t, c.content, Options{Mapping: c.mapping, SetAside: true}), filepath.Join(t.TempDir(), "bad")
		var sink collector
		if err := l.Events(t.Context(), &sink); err != nil || !slices.EqualFunc(sink.events, c.numbers, func(e loaded, n int) bool { return e.SourceRow == n }) {
			t.Errorf("%q: got %s, %v", c.content, dataOf(sink.events), err)
		}
		for range 2 {
			_, _, err := l.SaveBadRows(path)
			if saved, _ := os.ReadFile(path); err != nil || string(saved) != c.aside {
				t.Errorf("%q: set aside %q, %v", c.content, saved, err)
			}
		}
		if err := os.WriteFile(path, []byte(clean), 0o600); err != nil {
			t.Fatal(err)
		}
		_, _, err := l.SaveBadRows(path)
		if kept, _ := os.ReadFile(path); err == nil || string(kept) != clean {
			t.Errorf("another file became %q, %v", kept, err)
		}
	}
}

func TestWhatAFlagWouldSettleIsNotSetAside(t *testing.T) {
	for _, content := range []string{"t,n\n01/01/2024,1\n01/02/2024,1\n", "t;n\n2024-01-01;1\n2024-01-01;1.234\n", "t,n\nsoon,1\n"} {
		if got, _, err := load(content, Options{Mapping: rows.Mapping{TimeColumn: "t"}, SetAside: true}); err == nil {
			t.Errorf("%q gave %s", content, dataOf(got))
		}
	}
}

func TestAnAmountOrAKeyWithNoValueIsCounted(t *testing.T) {
	keyed := rows.Mapping{Fields: []rows.Field{{Name: "k", Key: true}}}
	excused := summing("n")
	excused.Absent = []string{"N"}
	timed := summing("n")
	timed.TimeColumn = "t"
	for _, c := range []struct {
		content     string
		mapping     rows.Mapping
		count, line string
	}{
		{"k,N\na,\nb,\n", summing("n"), "2", "2"},
		{"k,n\na,1\nb,NaN\nc,\nd,-\n", summing("n"), "3", "3"},
		{"{\"n\":1}\n{\"k\":1}\n{\"n\":null}\n", summing("n"), "2", "2"},
		{"k,n\nNA,1\nb,2\n,7\nc,1\n", keyed, "1", "4"},
		{"k,t,n\na,2024-01-01,1\nb,,\nc,2024-01-01,\n", timed, "1", "4"},
		{"k,n\na,0\n", summing("n"), "", ""},
		{"k,n\na,\n", excused, "", ""},
		{"k,n\na,\n", rows.Mapping{Fields: []rows.Field{{Name: "n"}}}, "", ""},
	} {
		var count, line string
		notes := strings.Join(loaderOf(t, c.content, Options{Mapping: c.mapping, SetAside: true}).Notes(), "\n")
		if found := regexp.MustCompile(`no value in (\d+)\D+(\d+)`).FindStringSubmatch(notes); found != nil {
			count, line = found[1], found[2]
		}
		if count != c.count || line != c.line {
			t.Errorf("%q: got %q, want %q rows from line %q", c.content, notes, c.count, c.line)
		}
	}
}
