package windowing

import (
	"encoding"
	"encoding/hex"
	"errors"
	"fmt"
	"time"
)

// The receivers of MarshalText and MarshalJSON are values, because encoding/json
// passes over a pointer's methods when it is given a struct by value.

// MarshalText returns what String does. It fails unless t is Valid.
func (t Time) MarshalText() ([]byte, error) {
	if !t.Valid() {
		return nil, errors.New("the time is outside the years 0001 to 9999; check Valid first, or use AppendBinary")
	}
	return []byte(t.String()), nil
}

// UnmarshalText reads RFC 3339.
func (t *Time) UnmarshalText(text []byte) error {
	var read time.Time
	if err := read.UnmarshalText(text); err != nil {
		return err
	}
	*t = TimeOf(read)
	return nil
}

// MarshalText returns what AppendBinary does, in hexadecimal.
func (z Zone) MarshalText() ([]byte, error) { return toHex(&z) }

// UnmarshalText reads what MarshalText wrote. For a zone's name, use time.LoadLocation and NewZone.
func (z *Zone) UnmarshalText(text []byte) error { return fromHex(z, text) }

// MarshalText returns what AppendBinary does, in hexadecimal.
func (a Aggregate) MarshalText() ([]byte, error) { return toHex(&a) }

// UnmarshalText reads what MarshalText wrote.
func (a *Aggregate) UnmarshalText(text []byte) error { return fromHex(a, text) }

// MarshalText returns what AppendBinary does, in hexadecimal.
func (t Table) MarshalText() ([]byte, error) { return toHex(&t) }

// UnmarshalText reads what MarshalText wrote.
func (t *Table) UnmarshalText(text []byte) error { return fromHex(t, text) }

// MarshalJSON always fails, since JSON would otherwise hold the Timing and lose all else.
func (Watermark) MarshalJSON() ([]byte, error) {
	return nil, errors.New("a watermark has no JSON form; store its Timing and what AppendBinary returns")
}

func toHex(from encoding.BinaryAppender) ([]byte, error) {
	data, err := from.AppendBinary(nil)
	return hex.AppendEncode(nil, data), err
}

func fromHex(into encoding.BinaryUnmarshaler, text []byte) error {
	data, err := hex.AppendDecode(nil, text)
	if err != nil {
		return fmt.Errorf("%q is not what MarshalText writes for a %T: %w", excerpt(text), into, err)
	}
	return into.UnmarshalBinary(data)
}
