package codec

import "fmt"

// NewerFormat is the refusal of something that a later release wrote. It is not damage,
// so whoever gets it must leave the file as it is.
func NewerFormat[N int | uint32 | uint64](what string, found, known N) error {
	return fmt.Errorf("%s has format %d, and this program reads format %d; run a newer replicator", what, found, known)
}
