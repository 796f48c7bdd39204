package datadir

import (
	"io"
	"math"
)

// Receive replaces a file with what data gives.
func (s *Staging) Receive(name string, _ int64, data io.Reader) error {
	_, err := s.ReceiveWhole(File{name, math.MaxInt64}, data)
	return err
}
