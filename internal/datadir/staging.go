package datadir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"replicator/internal/config"
	"replicator/internal/journal"
	"replicator/internal/storage/disk"
	"replicator/vclock"
)

// Staging receives a snapshot beside the files in use, which stay as they are until
// Install. It holds the directory's lock, so the region must be closed.
type Staging struct {
	// Was is the origin of the files in use. It is zero if there are none.
	Was vclock.Origin
	// next is the directory as it will be.
	next Dir
	old  identity
	name string
}

// Stage opens a data directory for a snapshot. What an earlier Staging received is still there.
func Stage(cfg config.Region, fsys disk.FS) (_ *Staging, err error) {
	s := &Staging{next: Dir{path: cfg.DataDir, fs: fsys}, name: cfg.Name}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	if err := s.next.lock(); err != nil {
		return nil, err
	}
	s.old, err = s.next.readIdentity(cfg.Name)
	if err == nil {
		s.Was = s.old.origin()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	s.next.copy = s.old.Copy + 1
	return s, errors.Join(disk.OS{}.MkdirAll(s.Path()), fsys.MkdirAll(s.next.file(journalDir)))
}

// Path returns the folder that receives the files. The caller may keep a note of its own there.
func (s *Staging) Path() string { return s.next.file("") }

var snapshotFile = regexp.MustCompile(`^(dedup\.db|state\.db|sagas\.db|journal/(base|cuts|\d{12}\.(log|idx)))$`)

func (s *Staging) fsOf(name string) (disk.FS, error) {
	switch {
	case !snapshotFile.MatchString(name):
		return nil, fmt.Errorf("a snapshot cannot have a file %.100q", name)
	case filepath.Dir(name) == journalDir:
		return s.next.fs, nil
	}
	return disk.OS{}, nil
}

// Received returns how much of a file is there. After a crash its end may be wrong.
func (s *Staging) Received(name string) (int64, error) {
	fsys, err := s.fsOf(name)
	if err != nil {
		return 0, err
	}
	size, err := disk.Size(fsys, s.next.file(name))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	return size, err
}

// Receive replaces a file from an offset on with what data gives. It syncs that, also if data fails.
func (s *Staging) Receive(name string, offset int64, data io.Reader) error {
	fsys, err := s.fsOf(name)
	if err != nil {
		return err
	}
	open := fsys.Open
	if offset == 0 {
		open = fsys.Create
	}
	f, err := open(s.next.file(name))
	if err != nil {
		return err
	}
	err = f.Truncate(offset)
	if err == nil {
		_, err = io.Copy(io.NewOffsetWriter(f, offset), data)
	}
	return errors.Join(err, f.Sync(), f.Close())
}

// Reset drops all that has been received.
func (s *Staging) Reset() error {
	if err := s.next.removeCopy(s.next.copy); err != nil {
		return err
	}
	return errors.Join(disk.OS{}.MkdirAll(s.Path()), s.next.fs.MkdirAll(s.next.file(journalDir)))
}

// Install checks the received files, and switches to them in one step. The region
// goes on as self. If that is another origin than Was, the old journal is kept as
// stranded; any other old files are deleted when the directory is next opened.
func (s *Staging) Install(m Manifest, self vclock.Origin) error {
	for _, f := range m.Files {
		if size, err := s.Received(f.Name); err != nil || size != f.Size {
			return errors.Join(err, fmt.Errorf("the snapshot's %s has %d bytes of %d", f.Name, size, f.Size))
		}
	}
	j, err := journal.Open(journal.Options{FS: s.next.fs, Dir: s.next.file(journalDir), Known: m.Held})
	if err != nil {
		return fmt.Errorf("check the snapshot: %w", err)
	}
	if err := errors.Join(j.Scrub(func(int) error { return nil }), j.Close(), disk.OS{}.SyncDir(s.Path())); err != nil {
		return fmt.Errorf("check the snapshot: %w", err)
	}
	id := identity{Format: identityVersion, Region: s.name, Incarnation: self.Incarnation, Founders: m.Founders, Copy: s.next.copy, Stranded: s.old.Stranded}
	if s.Was.Region != "" && s.Was != self {
		id.Stranded = append(id.Stranded, s.old.Copy)
	}
	return s.next.writeIdentity(id)
}

// Close gives up the lock.
func (s *Staging) Close() error { return s.next.Close() }

// removeCopy deletes one set of files.
func (d *Dir) removeCopy(n int) error {
	old := Dir{path: d.path, copy: n}
	names, err := d.fs.List(old.file(journalDir))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	for _, name := range names {
		err = errors.Join(err, d.fs.Remove(filepath.Join(old.file(journalDir), name)))
	}
	if n > 0 {
		return errors.Join(err, os.RemoveAll(old.file("")))
	}
	for _, name := range []string{journalDir, snapshotsDir, rebuildingFile, indexFile, stateFile, sagasFile, keysFile, windowsFile} {
		err = errors.Join(err, os.RemoveAll(old.file(name)), os.RemoveAll(old.file(name+damagedSuffix)))
	}
	return err
}
