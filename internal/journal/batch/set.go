package batch

import "math/bits"

// Set holds some events of a batch, by index.
type Set []byte

// Has reports whether the i-th event is in the set.
func (s Set) Has(i int) bool { return i/8 < len(s) && s[i/8]&(1<<(i%8)) != 0 }

// Len counts the events.
func (s Set) Len() (n int) {
	for _, b := range s {
		n += bits.OnesCount8(b)
	}
	return n
}

// Add puts in the i-th event of a batch of the given length.
func (s *Set) Add(i, of int) {
	if *s == nil {
		*s = make(Set, (of+7)/8)
	}
	(*s)[i/8] |= 1 << (i % 8)
}
