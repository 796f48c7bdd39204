package journal

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"

	"replicator/vclock"
)

// Order is the order of reading that a cursor belongs to.
type Order byte

// The orders.
const (
	Live    Order = 'l'
	Settled Order = 's'
	// Derived is the one order of a derived stream, which every region computes alike.
	Derived Order = 'd'
)

// Cursor is a reader's place in a stream. It names events by origin and
// number, never by a position on some disk, so it is valid in every region.
type Cursor struct {
	Order Order
	// Stream is the StreamTag of the stream that the cursor was made for.
	Stream uint32
	Clock  vclock.Clock
	// Position counts the events passed, and stands in for Clock in Derived order.
	Position uint64
}

// StreamTag abbreviates a stream's name, to catch a cursor used on another.
func StreamTag(name string) uint32 { return crc32.ChecksumIEEE([]byte(name)) }

const (
	cursorVersion = 1
	maxCursorText = 16 << 10
)

var (
	cursorText = base64.RawURLEncoding.Strict()
	errCursor  = errors.New("not a cursor that a region gave out; pass one exactly as it was received")
)

// String returns the cursor as opaque, URL-safe text.
func (c Cursor) String() string {
	b := append(make([]byte, 0, 128), cursorVersion, byte(c.Order))
	b = binary.BigEndian.AppendUint32(b, c.Stream)
	if c.Order == Derived {
		b = binary.AppendUvarint(b, c.Position)
	}
	for _, d := range c.Clock {
		b = append(append(b, byte(len(d.Origin.Region))), d.Origin.Region...)
		b = binary.AppendUvarint(binary.BigEndian.AppendUint64(b, d.Origin.Incarnation), d.Seq)
	}
	return cursorText.EncodeToString(binary.BigEndian.AppendUint32(b, crc32.ChecksumIEEE(b)))
}

// ParseCursor is the inverse of Cursor.String.
func ParseCursor(text string) (Cursor, error) {
	if len(text) > maxCursorText {
		return Cursor{}, errCursor
	}
	b, err := cursorText.DecodeString(text)
	if err != nil || len(b) < 10 {
		return Cursor{}, errCursor
	}
	c := Cursor{Order: Order(b[1]), Stream: binary.BigEndian.Uint32(b[2:])}
	b = b[6 : len(b)-4]
	if c.Order == Derived {
		c.Position, _ = binary.Uvarint(b)
		b = nil
	}
	for len(b) > 0 {
		name := int(b[0])
		if len(b) < name+10 {
			return Cursor{}, errCursor
		}
		seq, n := binary.Uvarint(b[name+9:])
		if n <= 0 {
			return Cursor{}, errCursor
		}
		c.Clock = c.Clock.With(vclock.Dot{Origin: vclock.Origin{Region: string(b[1 : name+1]), Incarnation: binary.BigEndian.Uint64(b[name+1:])}, Seq: seq})
		b = b[name+9+n:]
	}
	// Writing it again checks the version, the checksum and the order of the entries.
	if (c.Order != Live && c.Order != Settled && c.Order != Derived) || c.String() != text {
		return Cursor{}, errCursor
	}
	return c, nil
}
