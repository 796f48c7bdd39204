package fileimport

import "os"

// scratchFile is unlinked at once where the system allows it, so that even a
// killed run leaves none of the user's data behind.
func scratchFile() (*os.File, error) {
	f, err := os.CreateTemp("", "replicator-publish-")
	if err == nil {
		_ = os.Remove(f.Name())
	}
	return f, err
}

func discard(scratch *os.File) {
	_ = scratch.Close()
	_ = os.Remove(scratch.Name())
}
