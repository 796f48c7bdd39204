package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"replicator/internal/base/yamlfile"
	"replicator/internal/event"
	"replicator/internal/event/rows"
)

// maxTopics bounds the sources of one broker, and its sinks.
const maxTopics = 256

var (
	kafkaName  = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)
	pulsarName = regexp.MustCompile(`^[^\pC\pZ]+$`) // with {1,249} it would compile to megabytes in every process
)

// SubscriptionIn returns the name under which a region reads the source.
func (s Source) SubscriptionIn(region string) string {
	return cmp.Or(s.Subscription, "replicator-"+region+"-"+s.Stream)
}

func (b *Broker) readSources(list *yamlfile.Node, region string) error {
	for _, n := range list.Items() {
		s, err := b.readSource(n)
		if err != nil {
			return err
		}
		for _, other := range b.Sources {
			shared := len(s.Partitions) == 0 || len(other.Partitions) == 0 ||
				slices.ContainsFunc(s.Partitions, func(p int) bool { return slices.Contains(other.Partitions, p) })
			if shared && other.Topic == s.Topic && other.SubscriptionIn(region) == s.SubscriptionIn(region) {
				return n.Errorf("another source reads %s as %s; give each its own `subscription` or `partitions`", s.Topic, s.SubscriptionIn(region))
			}
		}
		b.Sources = append(b.Sources, s)
		if len(b.Sources) > maxTopics {
			return n.Errorf("a broker can have at most %d sources", maxTopics)
		}
	}
	return nil
}

func (b *Broker) readSource(n *yamlfile.Node) (s Source, err error) {
	m := &s.Mapping
	err = n.Decode(yamlfile.Fields{
		"topic":          yamlfile.Into(&s.Topic, b.parseName),
		"stream":         yamlfile.Into(&s.Stream, parseWritable),
		"subscription":   yamlfile.Into(&s.Subscription, b.parseName),
		"partitions":     s.readPartitions,
		"dead_letter":    yamlfile.Into(&s.DeadLetter, parseDeadLetter),
		"type":           yamlfile.Into(&m.Type, parseText),
		"source":         yamlfile.Into(&m.Source, parseText),
		"subject":        yamlfile.Into(&m.Subject, parseText),
		"subject_column": yamlfile.Into(&m.SubjectColumn, parseText),
		"time_column":    yamlfile.Into(&m.TimeColumn, parseText),
		"id_column":      texts(&m.IDColumns),
		"zone":           yamlfile.Into(&m.Zone, parseText),
		"time_format":    yamlfile.Into(&m.TimeFormat, parseText),
		"repeated_hour":  yamlfile.Into(&m.RepeatedHour, parseText),
		"decimal":        yamlfile.Into(&m.Decimal, parseText),
		"null":           texts(&m.Null),
		"numbers":        texts(&m.Numbers),
		"text":           texts(&m.Text),
	}, "topic", "stream")
	if err != nil {
		return s, err
	}
	if s.DeadLetter == s.Stream {
		return s, n.At("dead_letter").Errorf("this is the source's own stream; name another, or leave it out for %s", event.RejectedStream)
	}
	if _, err := rows.NewMessageMapper(*m); err != nil {
		return s, n.Errorf("%w", err)
	}
	return s, nil
}

func (s *Source) readPartitions(list *yamlfile.Node) error {
	if len(list.Items()) == 0 {
		return list.Errorf("the list is empty; leave `partitions` out to read them all")
	}
	for _, n := range list.Items() {
		text, err := n.Text()
		if err != nil {
			return err
		}
		p, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			return n.Errorf("%.64q is not a partition; list their numbers, like [0, 1, 2]", text)
		}
		if slices.Contains(s.Partitions, int(p)) {
			return n.Errorf("partition %d is listed twice", p)
		}
		s.Partitions = append(s.Partitions, int(p))
	}
	return nil
}

func (b *Broker) readSinks(list *yamlfile.Node) error {
	for _, n := range list.Items() {
		var s Sink
		err := n.Decode(yamlfile.Fields{
			"stream": yamlfile.Into(&s.Stream, func(text string) (string, error) { return text, event.CheckName("stream", text) }),
			"topic":  yamlfile.Into(&s.Topic, b.parseName),
			"order":  yamlfile.Into(&s.Settled, either("live", "settled")),
			"scope":  yamlfile.Into(&s.Home, either("all", "home")),
		}, "stream", "topic")
		if err != nil {
			return err
		}
		if slices.ContainsFunc(b.Sinks, func(other Sink) bool { return other.Stream == s.Stream && other.Topic == s.Topic }) {
			return n.Errorf("another sink copies %s to %s, so events would arrive twice; remove one", s.Stream, s.Topic)
		}
		b.Sinks = append(b.Sinks, s)
		if len(b.Sinks) > maxTopics {
			return n.Errorf("a broker can have at most %d sinks", maxTopics)
		}
	}
	return nil
}

// parseName reads the name of a topic or a subscription.
func (b *Broker) parseName(text string) (string, error) {
	if b.Kind == Kafka && !kafkaName.MatchString(text) {
		return "", fmt.Errorf("%.80q is not a name in Kafka; use 1 to 249 letters, digits, '.', '_' and '-'", text)
	}
	if !pulsarName.MatchString(text) || utf8.RuneCountInString(text) > 249 {
		return "", fmt.Errorf("%.80q is not a name in Pulsar; use 1 to 249 characters, and no spaces", text)
	}
	return text, nil
}

// parseDeadLetter reads the default stream as "".
func parseDeadLetter(stream string) (string, error) {
	if stream == event.RejectedStream {
		return "", nil
	}
	return parseWritable(stream)
}

func parseWritable(stream string) (string, error) {
	if event.IsReserved(stream) {
		return "", fmt.Errorf("%.80q is a derived stream, which cannot be published to; choose a name that does not start with %s", stream, strings.Join(event.ReservedPrefixes, " "))
	}
	return stream, event.CheckName("stream", stream)
}
