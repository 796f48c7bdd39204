package datadir

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"replicator/internal/journal"
	"replicator/internal/storage/disk"
	"replicator/vclock"
)

// snapshotsDir holds the copies of the bbolt files while a snapshot is open.
const snapshotsDir = "snapshots"

// Manifest describes a snapshot.
type Manifest struct {
	Founders []string `json:"founders"`
	// Held is the last event of each origin.
	Held  vclock.Clock `json:"held"`
	Files []File       `json:"files"`
}

// File is one file of a snapshot. Its name is relative, with slashes.
type File struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

// Snapshot is a consistent copy of a running region's files. The journal is read
// where it lies, and is not trimmed until Close.
type Snapshot struct {
	Manifest
	dir     *Dir
	copies  string
	frozen  map[string]journal.FrozenFile
	release func()
}

// Snapshot copies the dedup index, calls save to checkpoint the fold and the sagas, copies
// their files, and last freezes the journal. In that order, the index has expired only
// what the state no longer needs, and the journal holds all that the others reflect.
func (d *Dir) Snapshot(save func() error) (_ *Snapshot, err error) {
	s := &Snapshot{Manifest: Manifest{Founders: d.Founders}, dir: d, frozen: map[string]journal.FrozenFile{}, release: d.Journal.Pin()}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("take a snapshot: %w", err), s.Close())
		}
	}()
	if err := d.checkRoomForCopies(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(d.file(snapshotsDir), 0o700); err != nil {
		return nil, err
	}
	s.copies, err = os.MkdirTemp(d.file(snapshotsDir), "")
	if err != nil {
		return nil, err
	}
	if err := s.copy(indexFile, d.Index); err != nil {
		return nil, err
	}
	if err := save(); err != nil {
		return nil, err
	}
	if err := errors.Join(s.copy(stateFile, d.State), s.copy(sagasFile, d.Sagas)); err != nil {
		return nil, err
	}
	files, heads, err := d.Journal.Freeze()
	for _, f := range files {
		name := journalDir + "/" + f.Name
		s.frozen[name] = f
		s.Files = append(s.Files, File{name, f.Size})
	}
	s.Held = heads.Clock()
	return s, err
}

func (s *Snapshot) copy(name string, from io.WriterTo) error {
	f, err := os.OpenFile(filepath.Join(s.copies, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(f)
	size, err := from.WriteTo(w)
	s.Files = append(s.Files, File{name, size})
	return errors.Join(err, w.Flush(), f.Close())
}

// Open reads one of the snapshot's files from an offset on.
func (s *Snapshot) Open(name string, offset int64) (io.ReadCloser, error) {
	i := slices.IndexFunc(s.Files, func(f File) bool { return f.Name == name })
	if i < 0 || offset < 0 || offset > s.Files[i].Size {
		return nil, fmt.Errorf("the snapshot has no offset %d in a file %.100q", offset, name)
	}
	var file disk.File
	var err error
	switch frozen, inJournal := s.frozen[name]; {
	case frozen.Data != nil:
		return io.NopCloser(bytes.NewReader(frozen.Data[offset:])), nil
	case inJournal:
		file, err = s.dir.fs.Open(s.dir.file(name))
	default:
		file, err = disk.OS{}.Open(filepath.Join(s.copies, name))
	}
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(file, offset, s.Files[i].Size-offset), file}, nil
}

// Close deletes the copies, and lets the journal be trimmed again.
func (s *Snapshot) Close() error {
	s.release()
	return os.RemoveAll(s.copies)
}
