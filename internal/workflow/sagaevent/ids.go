// Package sagaevent is the form of a saga's events: their ids, the commands that
// workers get, and the decisions in a saga's own stream. Workers and stored
// journals depend on all of it.
package sagaevent

import (
	"encoding/binary"
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"replicator/internal/base/member"
	"replicator/internal/fold/derived"
	"replicator/saga"
)

// Ref names an instance.
type Ref struct{ Saga, ID string }

const streamPrefix = "saga."

// Stream returns the stream that holds a saga's decisions.
func Stream(name string) string { return streamPrefix + name }

// SagaOf is the inverse of Stream.
func SagaOf(stream string) (name string, ok bool) { return strings.CutPrefix(stream, streamPrefix) }

func (r Ref) id(purpose string, m saga.Move) uuid.UUID {
	return derived.ID(purpose, r.Saga, r.ID, strconv.Itoa(int(m.Kind)), strconv.Itoa(m.Step), strconv.Itoa(m.Attempt))
}

// CommandID is the same for every driver. It ends in a checksum, so the fold can
// tell an answer to no command without knowing the commands.
func (r Ref) CommandID(m saga.Move) uuid.UUID {
	id := r.id("command", m)
	binary.BigEndian.PutUint32(id[12:], crc32.ChecksumIEEE(id[:12]))
	return id
}

func isCommandID(id uuid.UUID) bool {
	return binary.BigEndian.Uint32(id[12:]) == crc32.ChecksumIEEE(id[:12])
}

// DecisionID differs between drivers, so that dedup hides no disagreement.
// by is the track's own member, or an heir.
func (r Ref) DecisionID(track, by member.Member, m saga.Move) uuid.UUID {
	if by != track {
		return r.id("decision "+nameOf(track)+" by "+nameOf(by), m)
	}
	return r.id("decision "+nameOf(track), m)
}

func nameOf(m member.Member) string {
	if m.Epoch == 0 {
		return m.Region
	}
	return m.Region + " " + strconv.Itoa(int(m.Epoch))
}

// RetryID is the same in every region, so that two people's requests count once.
func (r Ref) RetryID(episode int) uuid.UUID { return r.id("retry", saga.Move{Attempt: episode}) }

// key returns a worker's idempotency key, which is the same for every attempt of a move.
func (r Ref) key(kind saga.Kind, step int) string {
	return r.id("key", saga.Move{Kind: kind, Step: step}).String()
}
