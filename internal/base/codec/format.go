package codec

import "fmt"

// NewerFormat returns the error for data that a later release wrote. Such data is not
// damaged, so the caller must leave the file as it is.
func NewerFormat[N int | uint32 | uint64](what string, found, known N) error {
	return fmt.Errorf("%s has format %d, and this program reads format %d; run a newer replicator", what, found, known)
}
