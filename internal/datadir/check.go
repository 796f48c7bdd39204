package datadir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"replicator/internal/journal"
	"replicator/internal/storage/disk"
)

// Fault is one piece of damage.
type Fault struct {
	File string `json:"file"`
	// Offset is 0 if the damage has no known place in the file.
	Offset  int64  `json:"offset"`
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
}

// Report is what Check has found.
type Report struct {
	Region   string  `json:"region,omitempty"`
	Segments int     `json:"segments"`
	Batches  int     `json:"batches"`
	Faults   []Fault `json:"faults"`
	// Unlisted counts the faults beyond maxFaults.
	Unlisted int `json:"unlisted,omitempty"`
	// Notes are findings that need no action.
	Notes []string `json:"notes,omitempty"`
}

const (
	maxFaults = 1000

	replaceRemedy = "put a sound copy of the file back; or else move the data directory away, and use `region rejoin` if the region has peers, or `restore` if it has none"
	fetchRemedy   = "the journal has been trimmed, so it cannot be rebuilt: delete the file, start the node and run `region rejoin`, or use `restore` if the region has no peers"
	rebuildRemedy = "delete the file if it is there, and start the node, which rebuilds it from the journal"
)

func (r *Report) add(f Fault) {
	if len(r.Faults) < maxFaults {
		r.Faults = append(r.Faults, f)
	} else {
		r.Unlisted++
	}
}

// Check reads all of a data directory that is not in use, and changes nothing.
func Check(ctx context.Context, path string) (Report, error) {
	d, r := &Dir{path: path, fs: readOnly{}}, Report{Faults: []Fault{}}
	if _, err := os.Stat(path); err != nil {
		return r, err
	}
	// Without a lock file, or the right to write it, bbolt's own locks still show a running node.
	if lockPath := filepath.Join(path, lockFile); exists(lockPath) {
		if lock, err := disk.Lock(lockPath); err == nil {
			defer lock.Close()
		} else if errors.Is(err, disk.ErrLocked) {
			return r, fmt.Errorf("a node is running on %s, so nothing was checked; stop it first, or use `backup`, which verifies what it copies", path)
		}
	}
	if err := d.checkIdentity(&r); err != nil || len(r.Faults) > 0 && !exists(d.file(journalDir)) {
		return r, err
	}
	identified := len(r.Faults) == 0
	checkJournal := func(d *Dir) (journal.Checked, error) {
		return journal.Check(ctx, d.fs, d.file(journalDir), func(damage *journal.Damage) {
			remedy := replaceRemedy
			if filepath.Ext(damage.Path) == ".idx" {
				remedy = rebuildRemedy
			}
			r.add(Fault{damage.Path, damage.Offset, damage.Cause, remedy})
		})
	}
	held, err := checkJournal(d)
	if err != nil {
		return r, err
	}
	r.Segments, r.Batches = held.Segments, held.Batches
	for _, name := range stateFiles {
		if err := d.checkState(ctx, name, held, &r); err != nil {
			return r, err
		}
	}
	if identified && held.Whole {
		// A state that cannot be read has been reported, and gives no roster.
		roster, _ := d.storedRoster(d.Founders)
		if exists(d.file(rebuildingFile)) {
			roster = nil
		}
		if err := r.addIdentityDamage(d.checkOrigin(held.Stored, roster)); err != nil {
			return r, err
		}
	}
	if held.Torn && len(r.Faults) == 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("%s ends at offset %d in an unfinished commit, as after a crash; the next start cuts it", held.Last, held.End))
	}
	if !identified {
		return r, nil
	}
	for _, n := range d.id.Stranded {
		if _, err := checkJournal(&Dir{path: path, fs: d.fs, copy: n}); err != nil {
			return r, err
		}
	}
	return r, nil
}

func (d *Dir) checkIdentity(r *Report) (err error) {
	d.id, err = d.decodeIdentity()
	if err == nil {
		r.Region, d.Founders, d.copy = d.id.Region, d.id.Founders, d.id.Copy
		err = d.checkCopies(d.id)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) && len(dataIn(d.path)) == 0:
		return fmt.Errorf("%s is not a data directory: it has no %s", d.path, identityFile)
	case errors.Is(err, fs.ErrNotExist):
		r.add(Fault{d.identityPath(), 0, "the file is missing", replaceRemedy})
		return nil
	}
	return r.addIdentityDamage(err)
}

// addIdentityDamage reports damage to the identity, and returns any other error.
func (r *Report) addIdentityDamage(err error) error {
	damage, damaged := errors.AsType[*identityDamage](err)
	if !damaged {
		return err
	}
	r.add(Fault{damage.path, 0, damage.problem, identityRemedy})
	return nil
}

func (d *Dir) checkState(ctx context.Context, name string, held journal.Checked, r *Report) error {
	path, remedy, sound := d.file(name), rebuildRemedy, true
	if len(held.Trimmed) > 0 {
		remedy = fetchRemedy
	}
	report := func(offset int64, err error) {
		problem := err.Error()
		if _, after, found := strings.Cut(problem, path+": "); found {
			problem, _, _ = strings.Cut(after, "; ")
		}
		r.add(Fault{path, offset, problem, remedy})
		sound = false
	}
	if absent(path) {
		report(0, errors.New("the file is missing or empty"))
		return nil
	}
	switch at, err := verify(ctx, name, path, d.Founders, report); {
	case isDamage(err) && sound:
		report(0, err)
	case isDamage(err):
	case err != nil:
		return err
	case !at.Covers(held.Trimmed):
		report(0, errors.New("it is older than the start of the journal"))
	case held.Whole && !held.Stored.Covers(at):
		r.add(Fault{cmp.Or(held.Last, d.file(journalDir)), held.End, "the journal ends there, but " + name + " shows that it held more", replaceRemedy})
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// readOnly opens files for reading only, so that a check needs no permission to write.
type readOnly struct{ disk.OS }

type readOnlyFile struct{ *os.File }

func (readOnly) Open(path string) (disk.File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return readOnlyFile{f}, nil
}

func (f readOnlyFile) Size() (int64, error) { return f.Seek(0, io.SeekEnd) }
