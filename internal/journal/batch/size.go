package batch

import "github.com/klauspost/compress/s2"

// UnpackedSize returns the bytes of a batch's events before compression, without unpacking them.
func (b *Batch) UnpackedSize() int {
	size, _ := s2.DecodedLen(b.body) // Unpack reports a body that cannot be read
	return size
}
