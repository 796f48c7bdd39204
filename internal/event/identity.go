package event

import (
	"crypto/sha1"
	"encoding/binary"

	"github.com/google/uuid"
)

// identitySpace is the namespace of derived identities. Stored data depends on
// it, and on how Identity concatenates source and id: neither can ever change.
var identitySpace = uuid.MustParse("5c1f3a0e-7b64-4d29-9e8a-2f6d41c7b903")

// Identity returns what makes two events of a stream the same event: the id
// where that is a UUID of 36 characters in any letter case, and otherwise a
// version 5 UUID of the source's length (4 bytes, big-endian), source and id.
func (e Event) Identity() uuid.UUID { return e.identityOf(e.ID()) }

// Alias returns the identity that the event would have with its aliasid as its id.
// It has none unless that attribute is a string, and not empty.
func (e *Event) Alias() (uuid.UUID, bool) {
	value := e.value(fieldAlias)
	if len(value) <= len(`""`) || value[0] != '"' {
		return uuid.UUID{}, false
	}
	return e.identityOf(text(value)), true
}

func (e *Event) identityOf(id []byte) uuid.UUID {
	if u, ok := parseUUID(id); ok {
		return u
	}
	// This is uuid.NewSHA1 without its allocations.
	source := e.Source()
	name := append(make([]byte, 0, 256), identitySpace[:]...)
	name = binary.BigEndian.AppendUint32(name, uint32(len(source)))
	sum := sha1.Sum(append(append(name, source...), id...))
	u := uuid.UUID(sum[:16])
	u[6] = u[6]&0x0f | 0x50
	u[8] = u[8]&0x3f | 0x80
	return u
}

// hexValues has the value of each hexadecimal digit, and notHex for other bytes.
var hexValues = func() (values [256]byte) {
	for c := range values {
		values[c] = notHex
	}
	for i := range byte(16) {
		values["0123456789abcdef"[i]], values["0123456789ABCDEF"[i]] = i, i
	}
	return values
}()

const notHex = 0x10

// parseUUID is uuid.ParseBytes for the form of 36 characters, with one branch for all the digits.
func parseUUID(text []byte) (u uuid.UUID, ok bool) {
	if len(text) != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return u, false
	}
	var all byte
	for i, at := range &pairOffsets {
		high, low := hexValues[text[at]], hexValues[text[at+1]]
		u[i], all = high<<4|low, all|high|low
	}
	return u, all < notHex
}

var pairOffsets = [16]uint8{0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34}
