package vclock

import (
	"encoding/binary"
	"errors"
	"slices"
)

var (
	errStamp     = errors.New("vclock: the data is not a stamp")
	errClock     = errors.New("vclock: the data is not a clock")
	errIllFormed = errors.New("vclock: the clock is not sorted by origin, repeats one, or has a zero entry; build it with Clock.With")
)

// AppendBinary appends eight bytes that sort as stamps do. It never fails.
func (s Stamp) AppendBinary(b []byte) ([]byte, error) {
	return binary.BigEndian.AppendUint64(b, uint64(s)), nil
}

// MarshalBinary returns what AppendBinary appends.
func (s Stamp) MarshalBinary() ([]byte, error) { return s.AppendBinary(nil) }

// UnmarshalBinary reads what AppendBinary wrote.
func (s *Stamp) UnmarshalBinary(data []byte) error {
	if len(data) != 8 {
		return errStamp
	}
	*s = Stamp(binary.BigEndian.Uint64(data))
	return nil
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
// It returns an error as well if c breaks the rules of a [Clock], since UnmarshalBinary will refuse those bytes.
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

// MarshalBinary returns what AppendBinary appends.
func (c Clock) MarshalBinary() ([]byte, error) { return c.AppendBinary(nil) }

// UnmarshalBinary reads what AppendBinary wrote. After an error c is unchanged.
func (c *Clock) UnmarshalBinary(data []byte) error {
	count, n := binary.Uvarint(data)
	if n <= 0 {
		return errClock
	}
	data = data[n:]
	var read Clock
	for range count {
		d, rest, ok := readDot(data)
		if !ok {
			return errClock
		}
		read = append(read, d)
		data = rest
	}
	if len(data) > 0 || !read.wellFormed() {
		return errClock
	}
	*c = slices.Clip(read)
	return nil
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
