//go:build !unix

package boltfile

import "os"

// MaxMapSize is nothing, because Windows grows a file to the length of its mapping.
const MaxMapSize = 0

// abandon closes a file that bbolt panicked on.
func abandon(f *os.File) error { return f.Close() }

// syncDir does nothing: only Unix can sync a directory.
func syncDir(string) error { return nil }
