package sagaevent

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"replicator/internal/event"
)

// IsCommand reports whether a saga's driver made an event of a user's stream.
func IsCommand(e *event.Event) bool {
	if !bytes.HasPrefix(e.Source(), []byte(sourcePrefix)) {
		return false
	}
	id := e.Identity()
	return binary.BigEndian.Uint32(id[12:]) == crc32.ChecksumIEEE(id[:12])
}
