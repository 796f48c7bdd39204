package datadir

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"

	"replicator/internal/config"
	"replicator/internal/storage/disk"
	"replicator/vclock"
)

// Peek returns whose a data directory is, without opening it. The origin is zero if
// it holds no region yet.
func Peek(cfg config.Region, fsys disk.FS) (self vclock.Origin, founders []string, err error) {
	d := Dir{path: cfg.DataDir, fs: fsys}
	id, err := d.readIdentity(cfg.Name)
	if !errors.Is(err, fs.ErrNotExist) {
		return id.origin(), id.Founders, err
	}
	if names, _ := fsys.List(d.file(journalDir)); len(names) > 0 {
		return self, nil, errors.New(filepath.Join(d.path, identityFile) + " is missing, but the data directory holds a journal; put the file back")
	}
	return self, nil, nil
}

// KeepsStranded reports whether a data directory still has a journal from before a rejoin.
func KeepsStranded(cfg config.Region, fsys disk.FS) (bool, error) {
	id, err := (&Dir{path: cfg.DataDir, fs: fsys}).readIdentity(cfg.Name)
	return len(id.Stranded) > 0, err
}

// CopyReceived writes what is there of a file to w.
func (s *Staging) CopyReceived(name string, w io.Writer) (int64, error) {
	fsys, err := s.fsOf(name)
	if err != nil {
		return 0, err
	}
	f, err := fsys.Open(s.next.file(name))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer f.Close()
	size, err := f.Size()
	if err != nil {
		return 0, err
	}
	return io.Copy(w, io.NewSectionReader(f, 0, size))
}
