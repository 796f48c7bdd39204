package vclock

import (
	"encoding/binary"
	"errors"
)

// No type here may have MarshalBinary or UnmarshalBinary. Package encoding/gob would use them,
// and could not read the clocks and stamps that it has stored without them.

var (
	errStamp     = errors.New("vclock: the data is not a stamp")
	errClock     = errors.New("vclock: the data is not a clock")
	errIllFormed = errors.New("vclock: the clock is not sorted by origin, repeats one, or has a zero entry; build it with Clock.With")
)

// AppendBinary appends eight bytes that sort as stamps do. It never fails.
func (s Stamp) AppendBinary(b []byte) ([]byte, error) {
	return binary.BigEndian.AppendUint64(b, uint64(s)), nil
}

// DecodeStamp reads what [Stamp.AppendBinary] wrote.
func DecodeStamp(data []byte) (Stamp, error) {
	if len(data) != 8 {
		return 0, errStamp
	}
	return Stamp(binary.BigEndian.Uint64(data)), nil
}

// AppendBinary appends an origin as a clock stores it: the length of the region as a varint,
// the region, and the incarnation in eight big-endian bytes. It never fails.
func (o Origin) AppendBinary(b []byte) ([]byte, error) {
	b = binary.AppendUvarint(b, uint64(len(o.Region)))
	b = append(b, o.Region...)
	return binary.BigEndian.AppendUint64(b, o.Incarnation), nil
}

// AppendBinary appends the count of entries as a varint, and then each entry's origin, followed
// by its number as a varint. Equal clocks give equal bytes.
//
// It returns an error as well if c breaks the rules of a [Clock], since DecodeClock will refuse those bytes.
func (c Clock) AppendBinary(b []byte) ([]byte, error) {
	b = binary.AppendUvarint(b, uint64(len(c)))
	for _, d := range c {
		b, _ = d.Origin.AppendBinary(b)
		b = binary.AppendUvarint(b, d.Seq)
	}
	if !c.wellFormed() {
		return b, errIllFormed
	}
	return b, nil
}

// DecodeClock reads what [Clock.AppendBinary] wrote.
func DecodeClock(data []byte) (Clock, error) {
	count, n := binary.Uvarint(data)
	if n <= 0 {
		return nil, errClock
	}
	data = data[n:]
	var read Clock
	for range count {
		d, rest, ok := readDot(data)
		if !ok {
			return nil, errClock
		}
		read = append(read, d)
		data = rest
	}
	if len(data) > 0 || !read.wellFormed() {
		return nil, errClock
	}
	return read, nil
}

func readDot(data []byte) (d Dot, rest []byte, ok bool) {
	size, n := binary.Uvarint(data)
	if n <= 0 || len(data)-n < 8 || size > uint64(len(data)-n-8) {
		return Dot{}, nil, false
	}
	data = data[n:]
	d.Origin = Origin{Region: string(data[:size]), Incarnation: binary.BigEndian.Uint64(data[size:])}
	data = data[size+8:]
	d.Seq, n = binary.Uvarint(data)
	if n <= 0 {
		return Dot{}, nil, false
	}
	return d, data[n:], true
}

func (c Clock) wellFormed() bool {
	for i, d := range c {
		if d.Seq == 0 || i > 0 && c[i-1].Origin.Compare(d.Origin) >= 0 {
			return false
		}
	}
	return true
}
