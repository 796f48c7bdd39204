//go:build !linux

package disk

// Uncache implements FS.
func (OS) Uncache(string) {}
