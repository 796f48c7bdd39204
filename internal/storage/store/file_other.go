//go:build !unix

package store

import "os"

// Windows grows a file to the length of its mapping, so none is reserved.
const defaultMapSize = 0

// abandon closes a file that bbolt panicked in opening.
func abandon(f *os.File) { _ = f.Close() }

// syncDir does nothing: only Unix can sync a directory.
func syncDir(string) error { return nil }
