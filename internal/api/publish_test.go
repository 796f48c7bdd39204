package api_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"replicator/internal/base/wire"
	"replicator/internal/node/localmesh/meshtest"
	"replicator/internal/test/testenv"
)

func zipped(s string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, s)
	w.Close()
	return b.String()
}

func TestEachFormatOfBodyIsPublished(t *testing.T) {
	base := meshtest.Start(t, "a").URL("a")
	one, two := cloudEvent("1"), cloudEvent("2")
	for name, c := range map[string]struct{ contentType, encoding, body, want string }{
		"structured":   {"Application/CloudEvents+JSON; charset=UTF-8", "", one + "\n", "1"},
		"batch":        {batch, "", "[\n " + one + " ,\n" + two + "\n]\n", "1 2"},
		"empty-batch":  {batch, "", " [ ] ", ""},
		"lines":        {ndjson, "", "\ufeff" + one + "\r\n\r\n" + two, "1 2"},
		"long-lines":   {ndjson, "", one + strings.Repeat("\n", 2<<20) + two, "1 2"},
		"json-one":     {"application/json", "", "\ufeff" + one, "1"},
		"json-array":   {"application/json", "", "[" + one + "," + two + "]", "1 2"},
		"curl":         {"application/x-www-form-urlencoded", "", one + two, "1 2"},
		"no-type":      {"", "", one, "1"},
		"gzip":         {batch, "gzip", zipped("\ufeff[" + one + "]"), "1"},
		"gzip-members": {ndjson, "GZIP", zipped(one+"\n") + zipped(two), "1 2"},
	} {
		t.Run(name, func(t *testing.T) {
			url, n := feedOf(base, name), len(strings.Fields(c.want))
			first := decoded[wire.Receipt](t, send(t, "POST", url, c.body, "Content-Type", c.contentType, "Content-Encoding", c.encoding))
			// A reader of unknown length makes the repeat chunked.
			resp := open(t, "POST", url, io.MultiReader(strings.NewReader(c.body)), "Content-Type", c.contentType, "Content-Encoding", c.encoding)
			defer resp.Body.Close()
			again := decoded[wire.Receipt](t, finish(t, resp))
			if first.Accepted != n || first.Duplicates != 0 || again.Accepted != 0 || again.Duplicates != n {
				t.Errorf("got %+v, then %+v", first, again)
			}
			wantIDs(t, url, c.want)
		})
	}
}

func TestBadBodiesStoreNothing(t *testing.T) {
	url := feedOf(meshtest.Start(t, "a").URL("a"), "s")
	good, whole := cloudEvent("1"), zipped(cloudEvent("1"))
	for name, c := range map[string]struct {
		contentType, encoding, body string
		status                      int
		detail                      string
	}{
		"bad event in a batch": {batch, "", "[" + good + "," + cloudEvent("") + "]", 400, `(index 1), line 1: attribute "id"`},
		"bad line":             {ndjson, "", good + "\n\n{oops}\n", 400, "line 3"},
		"comma at the end":     {batch, "", "[" + good + ",]", 400, "index 1"},
		"no comma":             {batch, "", "[" + good + good + "]", 400, "',' or ']'"},
		"array cut short":      {batch, "", "[" + good, 400, "cut short"},
		"two arrays":           {batch, "", "[" + good + "][]", 400, "after the array"},
		"event as a batch":     {batch, "", good, 400, "JSON array"},
		"batch as an event":    {structured, "", "[" + good + "]", 400, batch},
		"two events as one":    {structured, "", good + good, 400, "more text"},
		"empty":                {"application/json", "", "", 400, "empty"},
		"UTF-16":               {ndjson, "", "\xff\xfe{\x00", 400, "UTF-16"},
		"too deep":             {structured, "", cloudEvent("1", `"data":`+strings.Repeat("[", 1<<20)), 400, "128 levels"},
		"long id":              {structured, "", cloudEvent(strings.Repeat("x", 1025)), 400, "1024"},
		"large event":          {ndjson, "", good + cloudEvent("2", `"data":"`+strings.Repeat("x", 1<<20)+`"`), 413, "1 MiB"},
		"large request":        {ndjson, "", good + strings.Repeat("\n", 32<<20), 413, "32 MiB"},
		"unknown type":         {"text/csv", "", good, 415, ndjson},
		"unknown format":       {"application/cloudevents+avro", "", good, 415, structured},
		"unknown encoding":     {ndjson, "br", good, 415, "gzip"},
		"not gzip":             {ndjson, "gzip", good, 400, "gzip"},
		"gzip cut short":       {ndjson, "gzip", whole[:len(whole)-4], 400, "gzip"},
		"gzip unannounced":     {ndjson, "", whole, 400, "Content-Encoding"},
	} {
		t.Run(name, func(t *testing.T) {
			wantProblem(t, send(t, "POST", url, c.body, "Content-Type", c.contentType, "Content-Encoding", c.encoding), c.status, c.detail)
		})
	}
	wantProblem(t, send(t, "POST", url, good, "If-Match", `"1"`), 412, "has no keys")
	wantProblem(t, send(t, "POST", url, good, "Origin", "https://example.com"), 403, "origin")
	if a := send(t, "POST", url, good+"\n\n[]"); !strings.Contains(a.body, `"index":1,"line":3`) {
		t.Errorf("the problem has no place: %s", a.body)
	}
	wantIDs(t, url, "")
}

// endless repeats its text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func TestAnEndlessBodyIsRefused(t *testing.T) {
	url := feedOf(meshtest.Start(t, "a").URL("a"), "s")
	lines := strings.Repeat(cloudEvent("1")+"\n", 10000)
	for _, c := range []struct{ encoding, text string }{
		{"", lines},
		{"gzip", zipped(lines)},
		{"gzip", strings.Repeat(zipped(""), 1000)},
	} {
		resp := open(t, "POST", url, &endless{text: c.text}, "Content-Encoding", c.encoding)
		wantProblem(t, finish(t, resp), 413, "32 MiB")
		resp.Body.Close()
	}
	wantIDs(t, url, "")
}

func TestTheLargestRequestIsTaken(t *testing.T) {
	e := cloudEvent("1")
	if r := publish(t, feedOf(meshtest.Start(t, "a").URL("a"), "s"), strings.Repeat(" ", 32<<20-len(e))+e); r.Accepted != 1 {
		t.Errorf("got %+v", r)
	}
}

func TestTheConformanceEventsAreJudgedRightly(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(testenv.Shared(t, "data/cloudevents"), "*", "*", "*.json"))
	if err != nil {
		t.Fatal(err)
	}
	base, ran := meshtest.Start(t, "a").URL("a"), 0
	for _, file := range files {
		var suite struct {
			TestType string
			Tests    []struct {
				ID           string
				Event, Batch json.RawMessage
			}
		}
		content, err := os.ReadFile(file)
		err = errors.Join(err, json.Unmarshal(content, &suite))
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range suite.Tests {
			ran++
			url, body, contentType := feedOf(base, fmt.Sprint("case", ran)), c.Event, structured
			if c.Batch != nil {
				body, contentType = c.Batch, batch
			}
			a := send(t, "POST", url, string(body), "Content-Type", contentType)
			if !strings.HasPrefix(suite.TestType, "Valid") {
				wantProblem(t, a, http.StatusBadRequest, "Nothing was stored")
				wantIDs(t, url, "")
			} else if r := decoded[wire.Receipt](t, a); len(read(t, url).Events) != r.Accepted || r.Accepted+r.Duplicates != bytes.Count(body, []byte(`"specversion"`)) {
				t.Errorf("%s: got %+v, and the feed has %q", c.ID, r, read(t, url).ids())
			}
		}
	}
	if ran != 43 {
		t.Errorf("ran %d cases, want 43", ran)
	}
}
