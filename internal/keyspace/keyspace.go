// Package keyspace divides the keys of the fold's store among their owners, by
// their first byte. The values are part of the stored format.
package keyspace

import "replicator/internal/codec"

// Space is the first byte of a key.
type Space byte

// The spaces.
const (
	// Progress is the one key that says where the fold stands.
	Progress Space = 'P'
	// Twins holds the fold's verdicts, by stamp and origin of a batch.
	Twins Space = 'T'
	// Consumers holds settled cursors, by stream and name.
	Consumers Space = 'C'
)

// Key begins a key in the space.
func (s Space) Key() codec.Writer { return append(make(codec.Writer, 0, 64), byte(s)) }
