// Package kafka is the back end for Apache Kafka 3.1 and later.
//
// # Sources
//
// A source delivers each committed record at least once, in its partition's order, and
// no record of an open or aborted transaction. It joins no consumer group: it reads the
// partitions it is given, and commits their offsets under the subscription's name. So
// meshes can divide a topic under one name, which no ordinary consumer may use. Offsets
// that a stopped consumer group left under that name are taken over.
//
// If records were deleted before they were acknowledged, one Subscribe fails with
// brokers.ErrLost, and the next goes on from the oldest record left. Kafka forgets a
// subscription that stays closed for offsets.retention.minutes (a week by default); it
// then starts anew, and a loss goes unseen.
//
// A record's identity is its cluster id, topic id, partition and offset. Only a broker that
// loses the end of a log, as in an unclean leader election, gives one out twice.
//
// A record has one timestamp, in milliseconds, which is both its Time and its Stored.
// A message that is sent without a time gets the time of sending.
//
// MirrorMaker 2 does not tag a record, so Copied is never set. By default it writes
// its copies to a topic of another name (ALIAS.TOPIC), which a source of TOPIC does not
// read. With IdentityReplicationPolicy a copy looks like an original with a new identity,
// and only its headers or an id in the message can show that it is a copy.
//
// # Sinks
//
// Each Send is one transaction, with the producer's name as its transactional id. It holds
// the records, and the cursor as the metadata of an offset of the group NAME.cursor. If
// the caller resumes from Cursor, a consumer with isolation.level=read_committed sees each
// message exactly once, across crashes and changes of leader. Other consumers also see the
// records of sends that failed, and so may see a message again. Kafka forgets a cursor
// after offsets.retention.minutes without a send, and with its topic. A Send of no
// messages stores nothing. A key goes to the partition that Java's client would choose.
package kafka

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"replicator/internal/brokers"
	"replicator/internal/config"
)

const (
	// requestTimeout bounds each call that talks to the cluster, other than Fetch.
	requestTimeout = 30 * time.Second
	retryPause     = 50 * time.Millisecond
)

type cluster struct{ settings config.Broker }

// New returns the cluster that the settings describe, without connecting to it.
func New(settings config.Broker) brokers.Broker { return cluster{settings} }

func (c cluster) String() string { return "kafka " + strings.Join(c.settings.Addresses, ",") }

// connect reads the secrets anew. The client's requests end with the context.
func (c cluster) connect(life context.Context, more ...kgo.Opt) (*kgo.Client, error) {
	// Later versions of this request work only where the cluster has turned on its
	// second transaction protocol. Version 4 works with both.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.TxnOffsetCommit.Int16(), 4)
	options := []kgo.Opt{
		kgo.WithContext(life),
		kgo.SeedBrokers(c.settings.Addresses...),
		kgo.ClientID("replicator"),
		kgo.MaxVersions(versions),
		kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(250 * time.Millisecond),
		kgo.RetryTimeout(5 * time.Second),
	}
	if c.settings.TLS != nil {
		secure, err := brokers.LoadTLS(c.settings.TLS)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(secure))
	}
	if c.settings.SASL != nil {
		mechanism, err := loadSASL(*c.settings.SASL)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	return kgo.NewClient(append(options, more...)...)
}

func loadSASL(settings config.SASL) (sasl.Mechanism, error) {
	content, err := os.ReadFile(settings.PasswordFile)
	if err != nil {
		return nil, fmt.Errorf("read sasl.password_file: %w", err)
	}
	// Editors add a line's end, and some a byte order mark. Spaces may be part of the password.
	password := strings.TrimRight(strings.TrimPrefix(string(content), "\ufeff"), "\r\n")
	if password == "" || strings.ContainsAny(password, "\x00\n") {
		return nil, fmt.Errorf("sasl.password_file %s must hold the password alone, as one line of UTF-8", settings.PasswordFile)
	}
	switch settings.Mechanism {
	case "plain":
		return plain.Auth{User: settings.Username, Pass: password}.AsMechanism(), nil
	case "scram-sha-256":
		return scram.Auth{User: settings.Username, Pass: password}.AsSha256Mechanism(), nil
	case "scram-sha-512":
		return scram.Auth{User: settings.Username, Pass: password}.AsSha512Mechanism(), nil
	}
	return nil, fmt.Errorf("sasl.mechanism %q is unknown; use plain, scram-sha-256 or scram-sha-512", settings.Mechanism)
}
