package fileimport

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"replicator/internal/event/rows"
)

type loaded struct {
	ID, Subject, Time string
	SourceRow         int
	Data              json.RawMessage
	raw               string
}

type collector struct {
	events  []loaded
	flushed func()
}

func (c *collector) Add(event []byte) error {
	e := loaded{raw: string(event)}
	err := errors.Join(validate(event), json.Unmarshal(event, &e))
	c.events = append(c.events, e)
	return err
}

func (c *collector) Flush() error {
	if c.flushed != nil {
		c.flushed()
	}
	return nil
}

func loadFrom(r io.Reader, o Options) ([]loaded, string, error) {
	if o.Type == "" {
		o.Type = "t"
	}
	l, err := NewLoader(o)
	if err != nil {
		return nil, "", err
	}
	defer l.Close()
	if err := l.Add(context.Background(), "f", r); err != nil {
		return nil, "", err
	}
	var c collector
	err = l.Events(context.Background(), &c)
	return c.events, strings.Join(l.Notes(), "\n"), err
}

func load(content string, o Options) ([]loaded, string, error) {
	return loadFrom(bytes.NewReader([]byte(content)), o)
}

func mustLoad(t *testing.T, content string, o Options) []loaded {
	t.Helper()
	events, _, err := load(content, o)
	if err != nil {
		t.Fatal(err)
	}
	return events
}

func encoded(e encoding.Encoding, s string) string {
	out, err := e.NewEncoder().String(s)
	if err != nil {
		panic(err)
	}
	return out
}

func zipped(s string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, s)
	_ = w.Close()
	return b.String()
}

const (
	header = "when,Customer Name,amount,due\n"
	row1   = "2024-02-01 18:30:05,José Núñez,1234.5,2024-03-04\n"
	row2   = "2024-01-13 10:15:00,Ann,-7.25,2024-01-20\n"
	clean  = header + row1 + row2 + row2
)

var cleanOptions = Options{Mapping: rows.Mapping{TimeColumn: "WHEN", SubjectColumn: " customer_name"}}

func replaced(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

// sameEvents are spellings of clean that must give its events byte for byte.
var sameEvents = map[string]string{
	"CRLF":                replaced("\n", "\r\n"),
	"CR":                  replaced("\n", "\r"),
	"no last line end":    strings.TrimSuffix(clean, "\n"),
	"semicolons":          replaced(",", ";"),
	"tabs":                replaced(",", "\t"),
	"pipes":               replaced(",", "|"),
	"spaces":              replaced(",", " , "),
	"all quoted":          `"` + strings.TrimSuffix(replaced(",", `", "`, "\n", "\"\n\""), `"`),
	"trailing separator":  replaced("\n", ",\n"),
	"in the header only":  replaced("due\n", "due,\n"),
	"surplus NA":          header + strings.ReplaceAll(row1+row2+row2, "\n", ",NA,NA\n"),
	"empty first column":  "," + strings.TrimSuffix(replaced("\n", "\n,"), ","),
	"sep line":            "sep=^\r\n" + replaced(",", "^"),
	"title":               "Sales, January\n\n" + clean,
	"padded title":        "Sales,,,\n,,,\n" + clean,
	"export details":      "Report,Sales\nRows,3\n\n" + clean,
	"group names":         "Order,,Money,\n" + clean,
	"comments":            "# a\n# b\n# c\n# d\n# e\n# f\n" + clean,
	"empty rows":          "\n" + header + "\n" + row1 + "  \n,,,\n" + row2 + row2 + ",,,\n\n",
	"joined files":        header + row1 + utf8BOM + header + row2 + row2,
	"total":               clean + "Total,,1220,\n",
	"subtotals":           header + row1 + "Subtotal,,1234.5,\n" + row2 + row2 + "Subtotal,,-14.5,\nGrand Total:,,1220.00,\n",
	"DOS end mark":        clean + "\x1a",
	"formulas":            replaced("Ann", `="Ann"`),
	"fence":               "```csv\n" + clean + "```\n",
	"decimal commas":      replaced(",", ";", "1234.5", "1.234,5", ".", ","),
	"quoted commas":       replaced("1234.5", `"1234,5"`, "-7.25", `"-7,25"`),
	"thousands":           replaced("1234.5", `"1,234.5"`, "-7.25", "(7.25)"),
	"thousands spaces":    replaced("1234.5", "1\u00a0234.5", "-7.25", "−7.25"),
	"BOM":                 utf8BOM + clean,
	"UTF-16":              encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), replaced(",", "\t")),
	"UTF-16 without mark": encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), clean),
	"UTF-32":              encoded(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), clean),
	"UTF-16BE":            encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), clean),
	"UTF-32BE":            encoded(utf32.UTF32(utf32.BigEndian, utf32.UseBOM), clean),
	"Windows-1252":        encoded(charmap.Windows1252, clean),
	"gzip":                zipped(clean),
	"gzip in parts":       zipped(header+row1) + zipped(row2+row2),
}

// sameIDs differ from clean in their data, but not in id, time or row number.
var sameIDs = map[string]string{
	"capitals":     replaced("Customer Name", "CUSTOMER_NAME", "amount", "Amount"),
	"day first":    replaced("2024-02-01", "01/02/2024", "2024-01-13", "13/01/2024", "2024-03-04", "04/03/2024", "2024-01-20", "20/01/2024"),
	"month first":  replaced("2024-02-01 18:30:05", "2/1/24 6:30:05 PM", "2024-01-13", "1/13/24", "2024-03-04", "3/4/24"),
	"offsets":      replaced("2024-02-01 18:30:05", "2024-02-02T00:00:05+05:30"),
	"zeros":        replaced("1234.5", "1234.50", "-7.25", "-725e-2"),
	"decomposed":   replaced("é", "e\u0301"),
	"column order": "due,amount,when,Customer Name\n2024-03-04,1234.5,2024-02-01 18:30:05,José Núñez\n" + strings.Repeat("2024-01-20,-7.25,2024-01-13 10:15:00,Ann\n", 2),
	"JSON": `[{"when":"2024-02-01T18:30:05Z","customerName":"Jos\u00e9 Núñez","amount":1234.5,"due":"2024-03-04","note":null}` +
		strings.Repeat(`,{"when":"2024-01-13 10:15","customerName":"Ann","amount":-7.25,"due":"2024-01-20"}`, 2) + "]",
}

func TestEverySpellingOfAFileGivesTheSameEvents(t *testing.T) {
	want := mustLoad(t, clean, cleanOptions)
	// Were this id to change, every file loaded before would count again.
	const first = `{"specversion":"1.0","id":"f067a7d6-e307-88aa-9fc3-fe8c8ce50452","source":"replicator/publish","type":"t","subject":"José Núñez","time":"2024-02-01T18:30:05Z","sourcerow":1,"datacontenttype":"application/json","data":{"when":"2024-02-01 18:30:05","Customer Name":"José Núñez","amount":"1234.5","due":"2024-03-04"}}`
	if len(want) != 3 || want[0].raw != first || want[1].ID == want[2].ID {
		t.Fatalf("got %+v", want[0].raw)
	}
	for name, content := range sameEvents {
		for _, r := range []io.Reader{bytes.NewReader([]byte(content)), iotest.HalfReader(strings.NewReader(content))} {
			got, _, err := loadFrom(r, cleanOptions)
			if err != nil || !slices.EqualFunc(got, want, func(a, b loaded) bool { return a.raw == b.raw }) {
				t.Errorf("%s: got %s, %v", name, dataOf(got), err)
			}
		}
		// With no flag to show where the header is.
		if got, _, err := load(content, Options{}); err != nil || dataOf(got) != dataOf(want) {
			t.Errorf("%s, without flags: got %s, %v", name, dataOf(got), err)
		}
	}
	for name, content := range sameIDs {
		got, _, err := load(content, cleanOptions)
		if err != nil || !slices.EqualFunc(got, want, func(a, b loaded) bool { return a.ID == b.ID && a.Time == b.Time && a.SourceRow == b.SourceRow }) {
			t.Errorf("%s: got %s, %v", name, dataOf(got), err)
		}
	}
}

func dataOf(events []loaded) string {
	var all []string
	for _, e := range events {
		all = append(all, string(e.Data))
	}
	return strings.ReplaceAll(strings.Join(all, ""), `"`, "'")
}

func TestWhatAnIDFollowsFrom(t *testing.T) {
	id := func(content string, m rows.Mapping) string { return mustLoad(t, content, Options{Mapping: m})[0].ID }
	const file = "t,code,n,x\n2024-01-13 10:00,007,5,NULL\n"
	base := id(file, rows.Mapping{})
	for name, got := range map[string]string{
		"a grown file": id(file+"x,y,z,w\n", rows.Mapping{}),
		"other flags":  id(file, rows.Mapping{TimeColumn: "t", Zone: "Asia/Tokyo", Numbers: []string{"n", "code"}, Null: []string{"NULL"}}),
	} {
		if got != base {
			t.Errorf("%s changed the id", name)
		}
	}
	for name, got := range map[string]string{
		"type":          id(file, rows.Mapping{Type: "u"}),
		"source":        id(file, rows.Mapping{Source: "s"}),
		"subject":       id(file, rows.Mapping{Subject: "s"}),
		"leading zeros": id(strings.Replace(file, "007", "7", 1), rows.Mapping{}),
		"a sign":        id(strings.Replace(file, ",5", ",-5", 1), rows.Mapping{}),
		"a tenfold":     id(strings.Replace(file, ",5", ",50", 1), rows.Mapping{}),
		"swapped names": id(strings.Replace(file, "code,n", "n,code", 1), rows.Mapping{}),
	} {
		if got == base {
			t.Errorf("%s left the id as it was", name)
		}
	}
}

func TestIDColumnsGiveIDsThatMustNotClash(t *testing.T) {
	one := Options{Mapping: rows.Mapping{IDColumns: []string{"A"}}}
	two := Options{Mapping: rows.Mapping{IDColumns: []string{"a", "b"}}}
	ids := func(events []loaded) (all []string) {
		for _, e := range events {
			all = append(all, e.ID)
		}
		return all
	}
	if got := ids(mustLoad(t, "a,b\n007,x\n007,x\n1.50,y\n", one)); !slices.Equal(got, []string{"007", "007", "1.50"}) {
		t.Error(got)
	}
	if got := ids(mustLoad(t, "a,b\nx/y,z\nx,y/z\n", two)); !slices.Equal(got, []string{"x%2Fy/z", "x/y%2Fz"}) {
		t.Error(got)
	}
	one.Type = "t"
	l, _ := NewLoader(one)
	defer l.Close()
	if err := l.Add(t.Context(), "jan", strings.NewReader("a,b\n1,x\n")); err != nil {
		t.Fatal(err)
	}
	if err := l.Add(t.Context(), "feb", strings.NewReader("a,b\n1,y\n")); err == nil || !strings.HasPrefix(err.Error(), "feb line 2: an earlier row") {
		t.Errorf("one id in two files: %v", err)
	}
}

func TestTablesGiveTheirDataAndNotes(t *testing.T) {
	numbers := Options{Mapping: rows.Mapping{Numbers: []string{"N"}}}
	for _, c := range []struct {
		content    string
		options    Options
		want, note string
	}{
		{"n;m\n1.234;a\n1.234,5;b\n", Options{}, "{'n':'1234','m':'a'}{'n':'1234.5','m':'b'}", "plain decimals"},
		{"n\tm\n1.200\t2,5\n", Options{}, "{'n':'1200','m':'2.5'}", ""},
		{"n,m\n\"1,200\",2.5\n", Options{}, "{'n':'1200','m':'2.5'}", ""},
		{"n,m\n1.234,a\n", Options{}, "{'n':'1.234','m':'a'}", ""},
		{"n;m\n1.234;a\n", Options{Mapping: rows.Mapping{Decimal: "comma"}}, "{'n':'1234','m':'a'}", ""},
		{"n;m\n1,2;a\n", Options{Mapping: rows.Mapping{Text: []string{"n"}}}, "{'n':'1,2','m':'a'}", ""},
		{"n\n1,5\n2,25\n", Options{}, "{'n':'1.5'}{'n':'2.25'}", ""},
		{"name\nAnn\nBob\n", Options{}, "{'name':'Ann'}{'name':'Bob'}", "one column"},
		{"ip;tel;zip;n\n10.100.100.200;555 123 456;01234;1,5\n", Options{}, "{'ip':'10.100.100.200','tel':'555 123 456','zip':'01234','n':'1.5'}", ""},
		{"c,n\nNA,NA\nZA,1\n,\n,2\nBW,\n", Options{}, "{'c':'NA','n':null}{'c':'ZA','n':'1'}{'c':'','n':'2'}{'c':'BW','n':null}", ""},
		{"c,n\nNULL,1\n", Options{}, "{'c':'NULL','n':'1'}", "--null 'NULL'"},
		{"c,n\nNULL,1\n", Options{Mapping: rows.Mapping{Null: []string{"NULL"}}}, "{'c':null,'n':'1'}", ""},
		{"c,n\na,$5\n", Options{}, "{'c':'a','n':'$5'}", `--numbers "n"`},
		{"c,n\na,1.5\nb,#DIV/0!\nc,2\n", Options{}, "{'c':'a','n':'1.5'}{'c':'b','n':'#DIV/0!'}{'c':'c','n':'2'}", "(line 3) is not one"},
		{"c,n\na,\"-$1,000.10\"\nb,007\nc,\nd,.12345678901234567890123\n", numbers, "{'c':'a','n':-1000.10}{'c':'b','n':7}{'c':'c','n':null}{'c':'d','n':0.12345678901234567890123}", ""},
		{"a,b\n12\" pipe,\"x\r\n\"\"y\"\"\"\n", Options{}, `{'a':'12\' pipe','b':'x\n\'y\''}`, ""},
		{",a,a\n0,x,y\n", Options{}, "{'column1':'0','a':'x','a_3':'y'}", "becomes"},
		{"land,2023,2024\nPeru,1,2\n", Options{}, "{'land':'Peru','2023':'1','2024':'2'}", ""},
		{"[id],b\n1,2\n", Options{}, "{'[id]':'1','b':'2'}", ""},
		{"firm,city,n\nBP,London,1\nTotal,Paris,7\n", Options{}, "{'firm':'BP','city':'London','n':'1'}{'firm':'Total','city':'Paris','n':'7'}", ""},
		{"k,n\na,1\nTotal,7\n", Options{KeepLines: []int{3}}, "{'k':'a','n':'1'}{'k':'Total','n':'7'}", ""},
		{"k,n\na,1\nb,2\nTotal,3\n", Options{}, "{'k':'a','n':'1'}{'k':'b','n':'2'}", "line 4 is the total"},
		{"k,n\n,kg\na,1\n\"(1 row\n", Options{SkipLines: []int{2, 4}}, "{'k':'a','n':'1'}", ""},
		{"by,me\n\nk,n\na,1\n", Options{HeaderLine: 3}, "{'k':'a','n':'1'}", ""},
		{"a,1\nb,2\n", Options{Columns: []string{"k", "n"}}, "{'k':'a','n':'1'}{'k':'b','n':'2'}", ""},
		{"k,n,x\na,1,y\nb,2\n", Options{Ragged: true}, "{'k':'a','n':'1','x':'y'}{'k':'b','n':'2','x':''}", ""},
		{encoded(japanese.ShiftJIS, "k,n\n東京,1\n"), Options{Encoding: "Shift-JIS"}, "{'k':'東京','n':'1'}", ""},
		{utf8BOM + "k,n\né\ufffd,1\n", Options{Encoding: "windows-1251"}, "{'k':'é\ufffd','n':'1'}", ""},
		{"k,n\n", Options{}, "", "no rows"},
		{"", Options{}, "", "empty"},
		{"// rows\n{\"n\": 1.10, \"s\": \"1,5\"}{\"n\":\"2,5\",\n\"o\": {\"a\": [\"}\"]}},\n", numbers, "{'n':1.10,'s':'1,5'}{'n':2.5,'o':{'a':['}']}}", ""},
	} {
		got, notes, err := load(c.content, c.options)
		if err != nil || dataOf(got) != c.want || !strings.Contains(notes, c.note) {
			t.Errorf("%q:\n got %s, %q, %v\nwant %s, %q", c.content, dataOf(got), notes, err, c.want, c.note)
		}
	}
}

const cloudEvent = `{"specversion":"1.0","id":"1","source":"s","type":"t","data":{"n":1.10}}`

var refusals = []struct {
	content   string
	mapping   rows.Mapping
	at, cause string
}{
	{"t,n\n01/01/2010,1\n12/01/2010,1\n", rows.Mapping{TimeColumn: "t"}, "f line 3", "12 January 2010 or 1 December 2010; pass --time-format dmy"},
	{"t,n\n13/01/2010,1\n01/13/2010,1\n", rows.Mapping{TimeColumn: "t"}, "f line 3", "(line 2) put day and month in different orders"},
	{"t,n\n2010-01-01,1\n,1\n", rows.Mapping{TimeColumn: "t", Null: []string{""}}, "f line 3", "--skip-lines"},
	{"t,n\n2010-01-01,1\n", rows.Mapping{TimeColumn: "time"}, "f line 1", `no such column; there are "t", "n"`},
	{"a b,A_B\n1,2\n", rows.Mapping{SubjectColumn: "ab"}, "f line 2", "spell it exactly"},
	{"a,a\n1,2\n", rows.Mapping{SubjectColumn: "a"}, "f line 1", "two columns"},
	{"k;n\na;1.234\n", rows.Mapping{}, "f line 2", "--decimal"},
	{"k,n\na,\"1,234\"\n", rows.Mapping{}, "f line 2", "1234 or 1.234"},
	{"k\tn\na\t45\nb\t1.200\n", rows.Mapping{}, "f line 3", "--decimal"},
	{"k;n\na;1.5\nb;2,5\n", rows.Mapping{}, "f line 3", "--text"},
	{"k;n\na;1.234\nb;2,5\nc;soon\n", rows.Mapping{}, "f line 4", "--null"},
	{"k,n\na,1\nb,12 kg\n", rows.Mapping{Numbers: []string{"n"}}, "f line 3", "not a number"},
	{"k,n\na,$1\nb,€1\n", rows.Mapping{Numbers: []string{"n"}}, "f line 3", "two currencies"},
	{"k,n\na,1\nb,2,5\nc,3\n", rows.Mapping{}, "f line 3", "3 cells under 2"},
	{"k,n\na,1,5\nb,2,5\n", rows.Mapping{}, "f line 2", "3 cells under 2"},
	{"k,n,x\nSmith, Ann,1,\nb,2,\nc,3,\n", rows.Mapping{}, "f line 2", "missing or stray"},
	{"k,n,x\na,1,y\nb,2\n", rows.Mapping{}, "f line 3", "--ragged"},
	{"k,n\na,1\n\"b,2\nc,3\n", rows.Mapping{}, "f line 3", "never closed"},
	{"k,n\na,1\n\"b\"c,2\n", rows.Mapping{}, "f line 3", "closing quote"},
	{"\"Q1\" sales\n" + clean, rows.Mapping{}, "f line 1", "--skip-lines 1"}, // it may be a broken header
	{"Report,Sales\nDate,2024-01-01\nk,n\na,1\n", rows.Mapping{}, "f line 3", "--header-line"},
	{"k,v,,\na,x,,\nb,y,,remark\nc,z,,\n", rows.Mapping{}, "f line 1", "--header-line"},
	{"k,n\na,1\nb,2\nAverage,1.5\n", rows.Mapping{}, "f line 4", "--skip-lines 4"},
	{"k;n\na;1.234\nb;12\nc;about 3\n", rows.Mapping{}, "f line 4", "decimal-comma"},
	{"k,n\na,1\nb,2\nTotal,4\n", rows.Mapping{}, "f line 4", "--keep-lines 4"},
	{"k,n\na,1\nb,2\n,3\n", rows.Mapping{}, "f line 4", "a total"},
	{"k,n,x\na,1,y\nMade by hand,,\n", rows.Mapping{}, "f line 3", "footnote"},
	{"k,n\n,kg\na,1\nb,2\n", rows.Mapping{}, "f line 2", "units"},
	{"k,n\na,1\nn,k\n2,b\n", rows.Mapping{}, "f line 3", "another table"},
	{"a,1\nb,2\n", rows.Mapping{}, "f line 1", "--columns"},
	{"by,me\n\nk,n\na,1\n", rows.Mapping{}, "f line 3", "--header-line"},
	{"a;b,c\nd;e,f\n", rows.Mapping{}, "f line 1", "--delimiter"},
	{"k,n\n1,x\n1,y\n", rows.Mapping{IDColumns: []string{"k"}}, "f line 3", "--keep-first"},
	{"k,n\n1,1\n" + strings.Repeat("x", 1025) + ",2\n", rows.Mapping{SubjectColumn: "k"}, "f line 3", "subject"},
	{"k,n\n" + encoded(charmap.Windows1251, "Москва") + ",1\n", rows.Mapping{}, "f line 2", "--encoding"},
	{"k,n\n" + encoded(charmap.Windows1250, "Wrocław") + ",1\n", rows.Mapping{}, "f line 2", "--encoding"},
	{"k,n\n" + encoded(japanese.ShiftJIS, "東京") + ",1\n", rows.Mapping{}, "f line 2", "--encoding"},
	{"k,n\nJosé,1\nJos\xe9,2\n", rows.Mapping{}, "f line 3", "--encoding"},
	{encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "k,n\na,") + "\x00\xd8b\x00", rows.Mapping{}, "f line 2", "--encoding"}, // half a surrogate pair
	{"PK\x03\x04...", rows.Mapping{}, "f: ", "Excel"},
	{zipped(clean)[:60], rows.Mapping{}, "f: ", "cut short"},
	{"{\"a\":1}\n{\"a\":\n NaN}\n", rows.Mapping{}, "f line 3", "not valid JSON"},
	{"{\"a\":1}\n{\"a\":1\n{\"a\":1}\n", rows.Mapping{}, "f line 2", "never closed"},
	{`[{"a":1},`, rows.Mapping{}, "f line 1", "cut short"},
	{`[1,2]`, rows.Mapping{}, "f line 1", "JSON object"},
	{`{"a":1,"a":2}`, rows.Mapping{}, "f line 1", "twice"},
	{`{"rows":[{"a":1},{"a":2}]}`, rows.Mapping{}, "f line 1", "the list alone"},
	{`{"a":` + strings.Repeat("[", 200), rows.Mapping{}, "f line 1", "128 levels"},
	{cloudEvent + "\n{\"a\":1}", rows.Mapping{}, "f line 2", "specversion"},
	{cloudEvent + "\n" + strings.Replace(cloudEvent, `"id":"1",`, "", 1), rows.Mapping{}, "f line 2", "id"},
}

func TestRefusalsNameLineAndCauseAndGiveNoEvent(t *testing.T) {
	for _, c := range refusals {
		got, _, err := load(c.content, Options{Mapping: c.mapping})
		if err == nil || !strings.HasPrefix(err.Error(), c.at) || !strings.Contains(err.Error(), c.cause) || len(got) > 0 {
			t.Errorf("%.80q: got %s, %v; want %s … %s", c.content, dataOf(got), err, c.at, c.cause)
		}
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		"a,b\n1,\"" + strings.Repeat("x", maxRecord+1):    "more than 4 MiB",
		"a,b\n1," + strings.Repeat("x", 1<<20):            "larger than 1 MiB",
		`{"a":"` + strings.Repeat("x", maxRecord+1):       "within 4 MiB",
		"a,b\n1" + strings.Repeat(",", rows.MaxColumns+1): "16384 cells",
	} {
		if _, _, err := load(content, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	bomb := []byte(strings.Repeat(zipped(strings.Repeat("\n", 4<<20)), 100))
	in, _ := (&file{content: bytes.NewReader(bomb), size: int64(len(bomb))}).unpack(t.Context(), func(int64) {})
	if n, err := io.Copy(io.Discard, in); err == nil || !strings.Contains(err.Error(), "expands") {
		t.Errorf("a gzip bomb gave %d bytes, %v", n, err)
	}
	l, _ := NewLoader(Options{})
	defer l.Close()
	l.spoolLimit = 100
	if err := l.Add(t.Context(), "f", strings.NewReader(strings.Repeat(clean, 1000))); err == nil || !strings.Contains(err.Error(), "save them to a file") {
		t.Errorf("past the spool's limit: %v", err)
	}
}

func TestALateRowDecidesHowEarlyOnesAreRead(t *testing.T) {
	filler := "12/01/2010;1.234;" + strings.Repeat("x", 1000) + "\n"
	events := mustLoad(t, "t;n;x\n"+strings.Repeat(filler, 1100)+"13/01/2010;1.234,5;Jos\xe9\n", Options{Mapping: rows.Mapping{TimeColumn: "t"}})
	if first := events[0]; first.Time != "2010-01-12T00:00:00Z" || !strings.Contains(first.raw, `"n":"1234"`) || !strings.Contains(events[1100].raw, "José") {
		t.Errorf("%.300s", first.raw)
	}
}

func TestCloudEventsPassAsTheyAre(t *testing.T) {
	var pretty bytes.Buffer
	_ = json.Indent(&pretty, []byte(cloudEvent), "", "  ")
	for _, form := range []string{"%s\n%s\n", "%s%s", "[%s,\r\n%s]", utf8BOM + "%s\r\n\r\n%s", "[%s]\n[%s]", "\x1e%s\n\x1e%s\n"} {
		for _, e := range []string{cloudEvent, pretty.String()} {
			content := fmt.Sprintf(form, e, e)
			for _, r := range []io.Reader{bytes.NewReader([]byte(content)), strings.NewReader(content), strings.NewReader(zipped(content))} {
				if got, _, err := loadFrom(r, Options{}); err != nil || len(got) != 2 || got[0].raw != cloudEvent || got[1].raw != cloudEvent {
					t.Errorf("%q: got %d events, %v", content, len(got), err)
				}
			}
		}
	}
}

func TestEventLinesFlowFromAnOpenPipe(t *testing.T) {
	r, w := io.Pipe()
	defer w.Close()
	go func() { _, _ = io.WriteString(w, cloudEvent+"\n") }()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	l, _ := NewLoader(Options{})
	defer l.Close()
	if err := l.Add(ctx, "f", r); err != nil {
		t.Fatal(err)
	}
	c := collector{flushed: cancel}
	if err := l.Events(ctx, &c); !errors.Is(err, context.Canceled) || len(c.events) != 1 {
		t.Errorf("got %d events, %v", len(c.events), err)
	}
}

func TestAFileMayGrowButNotChangeBetweenReadings(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f.csv")
	for later, want := range map[string]error{clean + "half a ro": nil, header + row1: errChanged} {
		l, _ := NewLoader(Options{Mapping: rows.Mapping{Type: "t"}})
		defer l.Close()
		if err := errors.Join(os.WriteFile(path, []byte(clean), 0o600), l.AddFile(t.Context(), path), os.WriteFile(path, []byte(later), 0o600)); err != nil {
			t.Fatal(err)
		}
		if err := l.Events(t.Context(), &collector{}); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

// Whatever passes the check must be given out whole, as valid events.
func FuzzLoader(f *testing.F) {
	for _, content := range sameEvents {
		f.Add(content, uint8(3))
	}
	for _, content := range sameIDs {
		f.Add(content, uint8(5))
	}
	for _, c := range refusals {
		f.Add(c.content, uint8(0))
	}
	f.Fuzz(func(t *testing.T, content string, flags uint8) {
		o := Options{Mapping: rows.Mapping{Type: "t"}, Ragged: flags&8 != 0}
		if flags&1 != 0 {
			o.TimeColumn = "when"
		}
		if flags&2 != 0 {
			o.SubjectColumn = "customer name"
		}
		if flags&4 != 0 {
			o.Numbers = []string{"amount"}
		}
		l, _ := NewLoader(o)
		defer l.Close()
		if l.Add(t.Context(), "f", bytes.NewReader([]byte(content))) != nil {
			return
		}
		var c collector
		if err := l.Events(t.Context(), &c); err != nil && l.files[0].events == 0 {
			t.Fatal(err)
		}
		seen := map[string]bool{}
		for i, e := range c.events[:l.files[0].rows] {
			if e.SourceRow != i+1 || seen[e.ID] {
				t.Fatalf("row %d is %s", i+1, e.raw)
			}
			seen[e.ID] = true
		}
	})
}

type discarder struct{}

func (discarder) Add([]byte) error { return nil }
func (discarder) Flush() error     { return nil }

func BenchmarkLoadTenThousandRows(b *testing.B) {
	content := []byte(header)
	for i := range 10000 {
		content = fmt.Appendf(content, "2024-02-01 18:30:05.%d,customer %d,%d.25,open\n", i, i%50, i)
	}
	b.SetBytes(int64(len(content)))
	for b.Loop() {
		l, _ := NewLoader(Options{Mapping: rows.Mapping{Type: "t", TimeColumn: "when"}})
		if err := l.Add(b.Context(), "f", strings.NewReader(string(content))); err != nil {
			b.Fatal(err)
		}
		if err := l.Events(b.Context(), discarder{}); err != nil {
			b.Fatal(err)
		}
		l.Close()
	}
}
