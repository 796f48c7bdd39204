package pulsar

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

// fingerprint is the same for a message that is to be sent and for its stored copy.
type fingerprint [sha256.Size]byte

func fingerprintOf(m *pulsar.ProducerMessage) fingerprint {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %d %t %d ", m.Key, m.EventTime.UnixMilli(), m.Payload == nil, len(m.Payload))
	hash.Write(m.Payload)
	for _, name := range slices.Sorted(maps.Keys(m.Properties)) {
		fmt.Fprintf(hash, "%q%q", name, m.Properties[name])
	}
	return fingerprint(hash.Sum(nil))
}

// tail is what each partition holds of a Send that was interrupted, in order.
type tail map[int][]fingerprint

// skip reports whether the partition already holds the message. The caller may resume inside
// the tail. A message that is not in it shows that the caller has passed it.
func (t tail) skip(partition int, m *pulsar.ProducerMessage) bool {
	held := t[partition]
	if len(held) == 0 {
		return false
	}
	found := slices.Index(held, fingerprintOf(m))
	t[partition] = held[found+1:]
	if found < 0 || found == len(held)-1 {
		delete(t, partition)
	}
	return found >= 0
}

// resume reads the sink's subscription to its end, for the last cursor and the tail after it.
func (s *sink) resume(ctx context.Context) error {
	reached, err := s.history.end()
	if err != nil {
		return err
	}
	var whole, newest uint64
	for !reached() {
		var m pulsar.ConsumerMessage
		select {
		case m = <-s.history.messages:
		case <-time.After(sendTimeout):
			return errors.New("the broker stopped delivering what the sink last wrote")
		case <-ctx.Done():
			return ctx.Err()
		case <-s.life.Done():
			return context.Cause(s.life)
		}
		s.history.took(m)
		digits, cursor, last := strings.Cut(m.Properties()[sendProperty], " ")
		number, err := strconv.ParseUint(digits, 10, 64)
		if err != nil || m.ProducerName() != s.name || m.IsReplicated() {
			continue
		}
		if number > newest {
			newest = number
			clear(s.tail)
		}
		if last && number >= whole {
			whole, s.cursor = number, cursor
		} else if number == newest {
			partition := slices.Index(s.history.consumers, m.Consumer)
			s.tail[partition] = append(s.tail[partition], fingerprintOf(encode(decode(m.Message))))
		}
	}
	s.number = newest
	if newest != whole+1 {
		s.number++
		clear(s.tail)
	}
	return nil
}
