package event_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"replicator/internal/event"
	"replicator/internal/test/testenv"
)

// with returns a valid event with more fields.
func with(fields string) string {
	return `{"specversion":"1.0","id":"1","source":"/s","type":"t",` + fields + `}`
}

func nested(levels int) string {
	return with(`"data":` + strings.Repeat("[", levels) + strings.Repeat("]", levels))
}

func extensions(n int) string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf(`"x%d":1`, i)
	}
	return strings.Join(names, ",")
}

// cases maps an input to a part of its error, or to "" if it is valid.
var cases = map[string]string{
	typical: "",
	" {\r\n \"specversion\" : \"1.0\" ,\n\"id\":\"1\",\t\"source\":\"s\",\"type\":\"t\",\"data\":\n{ \"a\" : [ 1 ,\n 2 ] } }\n": "",
	`{"\u0073pecversion":"1\u002e0","i\u0064":"\ud83d\ude00\/\"\\","source":"São Paulo","type":"t"}`:                            "",

	with(`"data":[1e400,-0.0,12345678901234567890.10,true,false,null,{},[],"\ud800\n}\\"]`): "",
	with(`"data":{"a":{}},"x":"}"`):                                                      "",
	with(`"data":{"a":"}"},"x":1`):                                                       "",
	with(`"x":"{","data":{}`):                                                            "",
	with(`"data": {"data":{"id":"}}"}}`):                                                 "",
	with(`"types":1,"ids":2,"time" :null,"subject": "padding to 16"`):                    "",
	with(`"data":null,"data_base64":"TWE="`):                                             "",
	with(`"a":2147483647,"b":-2147483648,"c":"","d":null,"e":false,"homeregion":"eu-1"`): "",
	with(`"originseq":7,"stamp":"x","originregio\u006e":"y","time":null`):                "",
	with(`"datacontenttype":"text/csv; charset=\"utf-8\"","dataschema":"urn:x"`):         "",
	with(`"time":"2016-12-31t23:59:60.1234567891z"`):                                     "",
	with(`"time":"2024-02-29T00:00:00-23:59"`):                                           "",
	with(`"time":"0001-01-01T00:00:00Z"`):                                                "",
	with(`"time":"9999-12-31T23:59:59.999999999Z"`):                                      "",
	with(`"subject":"` + strings.Repeat(`\u0041`, 1024) + `"`):                           "",
	with(extensions(20)):                                                                 "",
	nested(127):                                                                          "",

	nested(128):                       "128 levels",
	``:                                "ends after 0 bytes",
	`[]`:                              "a JSON object",
	`{}`:                              `"specversion" is missing`,
	with(`"a":1`) + `{}`:              "more text",
	with(`"a":1,`):                    "a name in double quotes",
	with(`"data":[1,]`):               "a value",
	with(`"data":[1}`):                "',' or ']'",
	with(`"data":01`):                 "',' or '}'",
	with(`"data":1.`):                 "a digit",
	with(`"data":1e+`):                "a digit",
	with(`"data":NaN`):                "a value",
	with(`"data":tru`):                "true",
	with(`"data":"\x"`):               "an escape",
	with(`"data":"\u12g4"`):           "an escape",
	with("\"data\":\"a\nb\""):         "must be escaped",
	with("\"data\":\"caf\xe9\""):      "UTF-8",
	with(`"i\u0064":"2"`):             `"id" appears twice`,
	with(`"data":null,"data":1`):      `"data" appears twice`,
	with(`"a":1,"a":1`):               `"a" appears twice`,
	with(extensions(20) + `,"x19":1`): `"x19" appears twice`,
	with(`"":1`):                      "attribute name",
	with(`"a":1.5`):                   "32-bit",
	with(`"a":2147483648`):            "32-bit",
	with(`"data":{},"a":{}`):          "a boolean or an integer", // View would take both for the data
	with(`"a":{}`):                    "a boolean or an integer",
	with(`"subject":"a\u0000"`):       "U+0000",
	with("\"subject\":\"a\x7f\""):     "U+007F",
	with(`"subject":"\ud800x"`):       "surrogate",
	with(`"homeregion":"Europe"`):     "region name",
	with(`"dataschema":"/relative"`):  "absolute URI",
	with(`"data_base64":"TWE"`):       "base64",
	with(`"data_base64":"T==="`):      "base64",

	with(`"time":"2023-02-29T00:00:00Z"`):                     "RFC 3339",
	with(`"time":"2023-02-01T24:00:00Z"`):                     "RFC 3339",
	with(`"time":"2023-02-01T00:00:00.Z"`):                    "RFC 3339",
	with(`"time":"0000-12-31T00:00:00Z"`):                     "RFC 3339",
	with(`"time":"0001-01-01T00:00:00+00:01"`):                "RFC 3339",
	with(`"time":"9999-12-31T23:59:59-00:01"`):                "RFC 3339",
	with(`"subject":"` + strings.Repeat("é", 513) + `"`):      "1026 bytes",
	`{"specversion":"1.0","id":null,"source":"s","type":"t"}`: `"id" is missing`,
}

func TestParseRefusesInvalidEventsAndNamesTheCause(t *testing.T) {
	for in, want := range cases {
		_, err := event.Parse([]byte(in))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.200q) = %v, want %q", in, err, want)
		}
	}
}

func TestOneByteOverTheLimitIsTooLarge(t *testing.T) {
	for _, tail := range []string{`x`, `é`, `\u00e9`, `\n`} {
		room := event.MaxSize - len(with(`"data":"`+tail+`"`))
		for over := range 10 {
			in := " " + with(`"data":"`+strings.Repeat("x", room+over)+tail+`"`) + " "
			_, err := event.Parse([]byte(in))
			if over == 0 && err != nil || over > 0 && !errors.Is(err, event.ErrTooLarge) {
				t.Errorf("%d bytes over, ending in %s: %v", over, tail, err)
			}
		}
	}
}

func TestParsePrefixReturnsWhatFollowsTheEvent(t *testing.T) {
	e, rest, err := event.ParsePrefix([]byte("\n" + typical + " ,next"))
	if err != nil || string(e.Raw) != typical || string(rest) != " ,next" {
		t.Errorf("got %s, rest %q, error %v", e.Raw, rest, err)
	}
}

func TestConformance(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(testenv.Shared(t, "data/cloudevents"), "*", "*", "*.json"))
	if err != nil {
		t.Fatal(err)
	}
	ran := 0
	for _, file := range files {
		var suite struct {
			TestType string
			Tests    []struct {
				ID    string
				Event json.RawMessage
				Batch []json.RawMessage
			}
		}
		content, err := os.ReadFile(file)
		err = errors.Join(err, json.Unmarshal(content, &suite))
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range suite.Tests {
			if c.Event != nil {
				c.Batch = append(c.Batch, c.Event)
			}
			var all error
			for _, raw := range c.Batch {
				_, err := event.Parse(raw)
				all = errors.Join(all, err)
			}
			if (all == nil) != strings.HasPrefix(suite.TestType, "Valid") {
				t.Errorf("%s: error is %v", c.ID, all)
			}
			ran++
		}
	}
	if ran != 43 {
		t.Errorf("ran %d cases, want 43", ran)
	}
}
