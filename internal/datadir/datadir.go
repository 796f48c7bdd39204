package datadir

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"replicator/dedup"
	"replicator/internal/config"
	"replicator/internal/fold"
	"replicator/internal/journal"
	"replicator/internal/journal/identities"
	"replicator/internal/mesh/versions"
	"replicator/internal/storage/disk"
	"replicator/internal/storage/store"
	"replicator/internal/workflow"
	"replicator/vclock"
)

const (
	lockFile    = "lock"
	copyPrefix  = "copy-"
	journalDir  = "journal"
	indexFile   = "dedup.db"
	stateFile   = "state.db"
	sagasFile   = "sagas.db"
	keysFile    = "unsettled-keys.db"
	windowsFile = "unsettled-windows.db"
)

// Dir is an open data directory.
type Dir struct {
	Self vclock.Origin
	// Founders is sorted.
	Founders []string
	Journal  *journal.Journal
	Index    *identities.Index
	State    *store.Store
	Sagas    *store.Store
	// The overlays index unsettled events for provisional reads. They are emptied at each start.
	KeyOverlay, WindowOverlay *store.Store
	// Checkpoint is where State stood when it was opened.
	Checkpoint fold.Progress
	// Rebuilding names the files that were damaged or missing, and were replaced with empty ones.
	Rebuilding []string

	path string
	id   identity
	// copy numbers the set of files in use. Each snapshot that is installed begins a new one.
	copy    int
	fs      disk.FS
	maxDisk int64
	tuning  Tuning
	closers []io.Closer
	// damageHandled is set by SetAside, so that Close does not report the same damage again.
	damageHandled bool
}

// Tuning overrides the sizes at which files are split, so that a short test reaches them.
type Tuning struct {
	SegmentSize int64
	Store       store.Options
	Index       dedup.Options
	// Supports lets a test stand in for an older or a newer program.
	Supports versions.Level
}

// Open opens or creates a data directory. The identity and the journal go
// through fs; bbolt maps its files, so they are always on the machine's disk.
// A new directory takes its incarnation from random.
func Open(cfg config.Region, fs disk.FS, random func() uint64, tuning Tuning) (*Dir, error) {
	d := &Dir{path: cfg.DataDir, fs: fs, maxDisk: cfg.MaxDisk, tuning: tuning}
	if err := d.open(cfg, random); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Dir) lock() error {
	if err := (disk.OS{}).MkdirAll(d.path); err != nil {
		return fmt.Errorf("create the data directory: %w", err)
	}
	lock, err := disk.Lock(filepath.Join(d.path, lockFile))
	if errors.Is(err, disk.ErrLocked) {
		return fmt.Errorf("the data directory %s is in use by another replicator; stop that one, or give this one its own data_dir", d.path)
	} else if err != nil {
		return err
	}
	d.closers = append(d.closers, lock)
	return nil
}

func (d *Dir) open(cfg config.Region, random func() uint64) (err error) {
	if err := d.lock(); err != nil {
		return err
	}
	if err := d.identify(cfg, random); err != nil {
		return err
	}
	if err := os.RemoveAll(d.file(snapshotsDir)); err != nil {
		return err
	}

	if err := d.fitToDisk(); err != nil {
		return err
	}
	driven, err := d.openState()
	if err != nil {
		return err
	}
	d.KeyOverlay, err = d.openScratch(keysFile)
	if err != nil {
		return err
	}
	d.WindowOverlay, err = d.openScratch(windowsFile)
	if err != nil {
		return err
	}
	folded := d.Checkpoint.Heads.Clock()
	d.Journal, err = journal.Open(journal.Options{
		FS: d.fs, Dir: d.file(journalDir), SegmentSize: d.tuning.SegmentSize, Random: random,
		Known: folded.Merge(driven).Merge(d.Index.Position()),
	})
	if err != nil {
		return err
	}
	d.closers = append(d.closers, d.Journal)

	roster := d.Checkpoint.Roster
	if slices.Contains(d.Rebuilding, stateFile) {
		roster = nil
	}
	if err := d.checkOrigin(d.Journal.Heads().Clock(), roster); err != nil {
		return err
	}
	// Files are deleted on the word of the identity only once it has proved sound.
	if err := d.sweep(); err != nil {
		return err
	}
	for name, at := range map[string]vclock.Clock{stateFile: folded, sagasFile: driven, indexFile: d.Index.Position()} {
		if !at.Covers(d.Journal.Trimmed().Clock()) {
			return stateLost(d.file(name), cfg)
		}
	}
	return d.checkPeers(cfg)
}

// openState opens the bbolt files that survive a restart, and returns the position of the sagas.
func (d *Dir) openState() (driven vclock.Clock, err error) {
	if err := d.findLost(); err != nil {
		return nil, err
	}
	err = errors.Join(
		d.openOrRebuild(stateFile, func() (err error) {
			d.State, err = store.Open(d.file(stateFile), d.tuning.Store)
			if err != nil {
				return err
			}
			d.closers = append(d.closers, d.State)
			d.Checkpoint, err = fold.Load(d.State, d.Founders)
			if err == nil {
				err = d.Checkpoint.Versions.Check(d.tuning.Supports.OrSupported())
			}
			return cmp.Or(d.State.Err(), err)
		}),
		d.openOrRebuild(sagasFile, func() (err error) {
			d.Sagas, err = store.Open(d.file(sagasFile), d.tuning.Store)
			if err != nil {
				return err
			}
			d.closers = append(d.closers, d.Sagas)
			driven, err = workflow.Position(d.Sagas)
			return cmp.Or(d.Sagas.Err(), err)
		}),
		d.openOrRebuild(indexFile, func() (err error) {
			d.Index, err = identities.Open(d.file(indexFile), d.tuning.Index)
			if err == nil {
				d.closers = append(d.closers, d.Index)
			}
			return err
		}))
	return driven, err
}

func (d *Dir) openScratch(name string) (*store.Store, error) {
	if err := os.RemoveAll(d.file(name)); err != nil {
		return nil, err
	}
	opts := d.tuning.Store
	opts.NoSync, opts.Spare = true, d.spare
	s, err := store.Open(d.file(name), opts)
	if err == nil {
		d.closers = append(d.closers, s)
	}
	return s, err
}

func (d *Dir) file(name string) string {
	if d.copy == 0 {
		return filepath.Join(d.path, name)
	}
	return filepath.Join(d.path, copyPrefix+strconv.Itoa(d.copy), name)
}

// Abandon closes the files as a crash would leave them: the bbolt files stay at their last commit.
func (d *Dir) Abandon(cause error) {
	d.Index.Fail(cause)
	for _, s := range []*store.Store{d.State, d.Sagas, d.KeyOverlay, d.WindowOverlay} {
		s.Fail(cause)
	}
	_ = d.Close() // its error is the cause again
}

// Close closes the files, and gives up the lock last.
func (d *Dir) Close() (err error) {
	for _, c := range slices.Backward(d.closers) {
		if failure := c.Close(); !d.damageHandled || !isDamage(failure) {
			err = errors.Join(err, failure)
		}
	}
	d.closers = nil
	return err
}
