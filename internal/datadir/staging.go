package datadir

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"

	"replicator/internal/config"
	"replicator/internal/journal"
	"replicator/internal/storage/disk"
	"replicator/vclock"
)

// Staging receives a snapshot beside the files in use, which stay as they are until
// Install. It holds the directory's lock, so the region must be closed.
//
// A snapshot arrives the same way from a donor, from another node of the cluster and from
// a backup: Reset unless the transfer resumes, ReceiveFile for each file, and then Install.
type Staging struct {
	// Was is the origin of the files in use. It is zero if there are none.
	Was vclock.Origin
	// next is the directory as it will be after Install.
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

// fsOf returns the file system that holds a file, and refuses a name that no snapshot has.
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

// Incoming is one file of a snapshot while it is being received. Write appends to it.
type Incoming struct {
	File
	// Have counts the bytes that are there, including those of an earlier attempt.
	Have int64
	file disk.File
	sum  hash.Hash
}

// ReceiveFile opens a file for fill, which calls StartAt, writes what the sender gives, and
// checks Sum. The file is synced even if fill fails, so that another attempt can resume.
func (s *Staging) ReceiveFile(f File, fill func(*Incoming) error) error {
	fsys, err := s.fsOf(f.Name)
	if err != nil {
		return err
	}
	in := &Incoming{File: f, sum: sha256.New()}
	in.file, err = fsys.Open(s.next.file(f.Name))
	if errors.Is(err, fs.ErrNotExist) {
		in.file, err = fsys.Create(s.next.file(f.Name))
	}
	if err != nil {
		return err
	}
	in.Have, err = in.file.Size()
	if err == nil {
		_, err = io.Copy(in.sum, io.NewSectionReader(in.file, 0, in.Have))
	}
	if err == nil {
		err = fill(in)
	}
	return errors.Join(err, in.file.Sync(), in.file.Close())
}

// ReceiveWhole is ReceiveFile for a sender that cannot resume. It returns the file's SHA-256.
func (s *Staging) ReceiveWhole(f File, data io.Reader) (sum []byte, err error) {
	err = s.ReceiveFile(f, func(in *Incoming) error {
		if err := in.StartAt(0); err != nil {
			return err
		}
		_, err := io.Copy(in, data)
		sum = in.Sum()
		return err
	})
	return sum, err
}

// StartAt takes the offset from which the sender sends: Have to resume, or 0 to start over.
func (in *Incoming) StartAt(offset int64) error {
	if offset == in.Have {
		return nil
	} else if offset != 0 {
		return fmt.Errorf("it sent %s from offset %d, and not from %d", in.Name, offset, in.Have)
	}
	in.Have = 0
	in.sum.Reset()
	return in.file.Truncate(0)
}

func (in *Incoming) Write(p []byte) (int, error) {
	if in.Have+int64(len(p)) > in.Size {
		return 0, fmt.Errorf("it sent more of %s than the %d bytes that it announced", in.Name, in.Size)
	}
	n, err := in.file.WriteAt(p, in.Have)
	in.Have += int64(n)
	in.sum.Write(p[:n])
	return n, err
}

// Sum returns the SHA-256 of the bytes that are there.
func (in *Incoming) Sum() []byte { return in.sum.Sum(nil) }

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
