// Package pulsar is the back end for Apache Pulsar.
//
// A source delivers every message at least once, each partition's in order. It holds an
// exclusive subscription on each partition, so a second reader is refused until the first is gone.
//
// A sink never loses a message, and keeps each key's order. The broker admits one producer
// of a name, and a sink never reconnects, so two leaders cannot write at once. A new sink
// evicts the earlier one; one that is frozen or unreachable holds the name until the broker's
// keep-alive drops it. Other producers may share the topic.
//
// A sink resumes from the topic itself. Its messages carry the number of their Send, the
// last one the cursor too, and a subscription with the sink's name keeps them from there on.
// What a Send that was interrupted has stored is skipped when it is sent again, equal in every
// byte, so the caller must make different messages differ, as an event's id does. For a
// caller that resumes from Cursor or later:
//
//   - Each message is stored once, whether the broker's dedup is on or off.
//   - If the subscription was deleted, or emptied by a TTL or a backlog quota, Cursor is "",
//     and what follows the caller's own cursor may be stored again.
//   - If partitions were added, the Send that was interrupted may be stored again.
//   - A write that was still on its way to the bookies when the next sink opened is stored again.
//
// The sink's subscription advances only when the sink writes to a partition. Delete it when
// the sink is removed, or it keeps whatever others write.
//
// Pulsar has one value for each property name, and event times in milliseconds after 1970.
// A key that is not UTF-8 is written in base64, as Java's client does. The client does not
// say whether another producer's key is base64, so such a key is delivered as that text.
// A message that is encrypted from end to end stops the source with an error.
package pulsar

import (
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"strings"

	"replicator/internal/brokers"
	"replicator/internal/config"
)

type cluster struct {
	settings config.Broker
}

// New returns the cluster that the settings name, without connecting to it.
func New(settings config.Broker) brokers.Broker { return cluster{settings} }

func (c cluster) String() string { return "pulsar " + c.url() }

// url leaves out a user, a password and a query, none of which Pulsar reads.
func (c cluster) url() string {
	scheme, hosts, found := strings.Cut(strings.Join(c.settings.Addresses, ","), "://")
	if !found {
		return ""
	}
	hosts, _, _ = strings.Cut(hosts[strings.LastIndex(hosts, "@")+1:], "?")
	return scheme + "://" + hosts
}

// token returns "" if there is no token file.
func (c cluster) token() (string, error) {
	if c.settings.TokenFile == "" {
		return "", nil
	}
	text, err := os.ReadFile(c.settings.TokenFile)
	if err != nil {
		return "", fmt.Errorf("reading token_file: %w", err)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff"))
	if token == "" {
		return "", fmt.Errorf("token_file %s is empty; put the token in it", c.settings.TokenFile)
	}
	return token, nil
}

// tls is always given to the client, whose own settings check every broker's certificate
// against the first host of the URL.
func (c cluster) tls() (*tls.Config, error) {
	if scheme, _, _ := strings.Cut(c.url(), ":"); c.settings.TLS != nil && scheme != "pulsar+ssl" && scheme != "https" {
		return nil, errors.New("tls is set, but the url is not encrypted; begin it with pulsar+ssl://")
	}
	return brokers.LoadTLS(c.settings.TLS)
}
