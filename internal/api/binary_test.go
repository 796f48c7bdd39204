package api_test

import (
	"bytes"
	"encoding/json"
	"io"
	"testing"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"replicator/internal/base/wire"
	"replicator/internal/node/localmesh/meshtest"
)

func attributes(more ...string) []string {
	return append([]string{"ce-specversion", "1.0", "ce-id", "1", "ce-source", "/test", "ce-type", "t"}, more...)
}

func TestBinaryModeBecomesAnEvent(t *testing.T) {
	base := meshtest.Start(t, "a").URL("a")
	for name, c := range map[string]struct{ header, value, body, member, want string }{
		"json":      {"Content-Type", "application/json", "{\"n\":\n 1.10}\n", "data", `{"n":1.10}`},
		"curl":      {"Content-Type", "application/x-www-form-urlencoded", `[1]`, "data", `[1]`},
		"text":      {"Content-Type", "text/plain", "é \"1\"\t\n", "data", `"é \"1\"\u0009\n"`},
		"latin":     {"Content-Type", "text/plain", "\xe9", "data_base64", `"6Q=="`},
		"bytes":     {"Content-Type", "image/png", "12", "data_base64", `"MTI="`},
		"no-data":   {"Content-Type", "application/json", "", "data", ``},
		"percent":   {"ce-subject", "S%C3%A3o%20%22P%22+", "", "subject", `"São \"P\"+"`},
		"unencoded": {"ce-subject", "100% São", "", "subject", `"100% São"`},
		"quoted":    {"ce-note", `"a \"b\""`, "", "note", `"a \"b\""`},
	} {
		url := feedOf(base, name)
		decoded[wire.Receipt](t, send(t, "POST", url, c.body, attributes(c.header, c.value)...))
		if got := string(read(t, url).Events[0][c.member]); got != c.want {
			t.Errorf("%s: %s is %s, want %s", name, c.member, got, c.want)
		}
	}

	url := feedOf(base, "bad")
	wantProblem(t, send(t, "POST", url, `1,"subject":"smuggled"`, attributes("Content-Type", "application/json")...), 400, "not JSON")
	wantProblem(t, send(t, "POST", url, "", attributes("ce-id", "2")...), 400, "twice")
	wantProblem(t, send(t, "POST", url, "", attributes("ce-data", "2")...), 400, "as the body")
	wantProblem(t, send(t, "POST", url, "", attributes("ce-subject", "%C0%A0")...), 400, "UTF-8")
	wantProblem(t, send(t, "POST", url, "", attributes("ce-subject", "S\xe3o")...), 400, "header ce-subject is not UTF-8")
	wantProblem(t, send(t, "POST", url, "", "ce-id", "1"), 400, `"specversion" is missing`)
	wantProblem(t, send(t, "POST", url, string(make([]byte, 1<<20+1)), attributes()...), 413, "1 MiB")
	wantIDs(t, url, "")
}

func TestTheOfficialSDKCanPublish(t *testing.T) {
	base := meshtest.Start(t, "a").URL("a")
	var sent []cloudevents.Event
	for contentType, data := range map[string]any{
		"application/json": map[string]int{"total": 12}, "text/plain": "olá", "application/octet-stream": []byte{0, 0xff},
	} {
		e := cloudevents.NewEvent()
		e.SetID(contentType)
		e.SetSource("https://example.com/shop")
		e.SetType("order.placed")
		e.SetSubject("order 17")
		e.SetTime(time.Date(2026, 3, 1, 12, 0, 0, 5, time.UTC))
		e.SetExtension("tenant", "north")
		if err := e.SetData(contentType, data); err != nil {
			t.Fatal(err)
		}
		sent = append(sent, e)
	}

	client, err := cloudevents.NewClientHTTP()
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range sent {
		binary := cloudevents.WithEncodingBinary(cloudevents.ContextWithTarget(t.Context(), feedOf(base, "binary")))
		structured := cloudevents.WithEncodingStructured(cloudevents.ContextWithTarget(t.Context(), feedOf(base, "structured")))
		if a, b := client.Send(binary, e), client.Send(structured, e); !cloudevents.IsACK(a) || !cloudevents.IsACK(b) {
			t.Fatalf("binary: %v; structured: %v", a, b)
		}
	}
	req, err := cehttp.NewHTTPRequestFromEvents(t.Context(), feedOf(base, "batch"), sent)
	if err != nil {
		t.Fatal(err)
	}
	body, err := io.ReadAll(req.Body)
	if err != nil {
		t.Fatal(err)
	}
	decoded[wire.Receipt](t, send(t, req.Method, req.URL.String(), string(body), "Content-Type", req.Header.Get("Content-Type")))

	for _, mode := range []string{"binary", "structured", "batch"} {
		got := decoded[struct{ Events []cloudevents.Event }](t, send(t, "GET", feedOf(base, mode), "")).Events
		if len(got) != len(sent) {
			t.Fatalf("%s: %d events came back", mode, len(got))
		}
		for i, e := range got {
			if err := e.Validate(); err != nil || e.Extensions()["originregion"] != "a" {
				t.Errorf("%s: %v in %v", mode, err, e)
			}
			for _, ours := range []string{"originregion", "originseq", "stamp"} {
				e.SetExtension(ours, nil)
			}
			have, _ := json.Marshal(e)
			if want, _ := json.Marshal(sent[i]); !bytes.Equal(have, want) {
				t.Errorf("%s: got %s, want %s", mode, have, want)
			}
		}
	}
}
