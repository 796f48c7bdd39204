package config

import (
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"replicator/internal/event/rows"
)

func TestBrokerSectionsAreRead(t *testing.T) {
	got, dir, err := load(t, smallest+`pulsar:
  url: pulsar+ssl://one,two:6651
  token_file: token
  tls: {ca: ca.pem}
  sources: [{topic: "persistent://public/default/in", stream: orders, dead_letter: sys.rejected}]
  sinks: [{stream: orders, topic: out, order: live, scope: all}]
kafka:
  brokers: one:9092, two:9092
  tls: true
  sasl: {mechanism: SCRAM-SHA-512, username: me, password_file: password}
  sources:
    - {topic: in, stream: usage, subscription: s, partitions: [0, 2], dead_letter: bad, type: t, id_column: [a, b], time_column: at, null: NA}
    - {topic: in, stream: usage, subscription: s, partitions: 1}
  sinks: [{stream: window.usage, topic: out, order: settled, scope: home}]
`)
	want := []Broker{{
		Kind: Pulsar, Addresses: []string{"pulsar+ssl://one,two:6651"}, TokenFile: filepath.Join(dir, "token"), TLS: &ClientTLS{CA: filepath.Join(dir, "ca.pem")},
		Sources: []Source{{Topic: "persistent://public/default/in", Stream: "orders"}}, Sinks: []Sink{{Stream: "orders", Topic: "out"}},
	}, {
		Kind: Kafka, Addresses: []string{"one:9092", "two:9092"}, TLS: &ClientTLS{}, SASL: &SASL{"scram-sha-512", "me", filepath.Join(dir, "password")},
		Sources: []Source{
			{"in", "usage", "s", []int{0, 2}, "bad", rows.Mapping{Type: "t", IDColumns: []string{"a", "b"}, TimeColumn: "at", Null: []string{"NA"}}},
			{Topic: "in", Stream: "usage", Subscription: "s", Partitions: []int{1}},
		},
		Sinks: []Sink{{"window.usage", "out", true, true}},
	}}
	if err != nil || !reflect.DeepEqual(got.Brokers, want) {
		t.Fatalf("got %+v, %v; want %+v", got.Brokers, err, want)
	}
}

func TestABadBrokerSectionIsRefusedWithItsLineAndNoSecret(t *testing.T) {
	const kafka, sink = "kafka: {brokers: '127.0.0.1:9092', ", "sinks: [{stream: s, topic: t}]}"
	source := func(more string) string { return kafka + "sources: [{topic: t, stream: s, " + more + "}]}" }
	for text, want := range map[string]string{
		"pulsar: {" + sink:                                               `"url" is missing`,
		"pulsar: {url: 'http://h:8080', " + sink:                         "write pulsar://",
		"pulsar: {url: 'pulsar://me:hunter2@h', " + sink:                 "put the secret in a file",
		"pulsar: {url: 'pulsar://h', tls: true, " + sink:                 "would not use it",
		"pulsar: {url: 'pulsar://h', token_file: t, " + sink:             "in the clear",
		"pulsar: {url: 'pulsar://h'}":                                    "nothing to read or write",
		"kafka: {brokers: [], " + sink:                                   "the list is empty",
		"kafka: {brokers: 'PLAINTEXT://h:1', " + sink:                    "no scheme",
		kafka + "token_file: t, " + sink:                                 `unknown key "token_file"`,
		kafka + "sasl: {password: hunter2}, " + sink:                     `nearest known key is "password_file"`,
		kafka + "sasl: {mechanism: gssapi}, " + sink:                     "use plain",
		kafka + "tls: {cert: c}, " + sink:                                "go together",
		kafka + "sinks: [{stream: s, topic: a/b}]}":                      "not a name in Kafka",
		kafka + "sinks: [{stream: s, topic: t, order: x}]}":              "neither live nor settled",
		kafka + "sinks: [{stream: s, topic: t}, {stream: s, topic: t}]}": "twice",
		kafka + "sources: [{topic: t, stream: window.w}]}":               "derived stream",
		source("partitions: 1}, {topic: t, stream: s"):                   "its own `subscription`",
		source("partitions: [0-3]"):                                      "not a partition",
		source("partitions: [1, 1]"):                                     "listed twice",
		source("partitions: []"):                                         "the list is empty",
		source("dead_letter: s"):                                         "own stream",
		source("time_format: unix"):                                      "time_format needs time_column",
		source(`type: "a\nb"`):                                           `"type" holds U+000A`,
	} {
		_, _, err := load(t, smallest+text+"\n")
		if got := fmt.Sprint(err); !strings.Contains(got, want) || !strings.Contains(got, "line 5") || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %s, want %q", text, got, want)
		}
	}
}
