package datadir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"replicator/dedup"
	"replicator/internal/config"
	"replicator/internal/storage/disk"
	"replicator/internal/storage/store"
)

const (
	// rebuildingFile lists the files that were lost, until the fold has caught up again.
	rebuildingFile = "rebuilding"
	damagedSuffix  = ".damaged"
)

var stateFiles = []string{indexFile, stateFile, sagasFile}

// ErrStateLost is wrapped by the error of an Open that lacks state which the journal cannot give back.
var ErrStateLost = errors.New("it cannot be rebuilt, because the journal has been trimmed")

func stateLost(path string, cfg config.Region) error {
	remedy := "run `replicator region rejoin` on this node, which fetches it from a peer"
	if len(cfg.Peers) == 0 {
		remedy = "move the data directory away, and use `replicator restore` with the latest backup; or, if regions were added, name one under `peers` and use `region rejoin`"
	}
	return fmt.Errorf("%s is damaged, missing or out of date, and %w; %s", path, ErrStateLost, remedy)
}

func isDamage(err error) bool {
	return errors.Is(err, store.ErrDamaged) || errors.Is(err, dedup.ErrDamaged)
}

// SetAside takes the files that have failed from damage out of use, so that the next
// Open rebuilds them, and reports whether there were any. The region must have stopped.
func (d *Dir) SetAside(cause error) (bool, error) {
	var names []string
	if errors.Is(cause, dedup.ErrDamaged) {
		names = append(names, indexFile)
	}
	for name, s := range map[string]*store.Store{stateFile: d.State, sagasFile: d.Sagas, keysFile: d.KeyOverlay, windowsFile: d.WindowOverlay} {
		if isDamage(s.Err()) {
			names = append(names, name)
		}
	}
	d.damageHandled = len(names) > 0
	return d.damageHandled, d.setAside(names...)
}

// setAside keeps the last damaged copy of each file, as evidence.
func (d *Dir) setAside(names ...string) error {
	if len(names) == 0 {
		return nil
	}
	d.Rebuilding = slices.Compact(slices.Sorted(slices.Values(append(d.Rebuilding, names...))))
	if err := disk.WriteFile(disk.OS{}, d.file(rebuildingFile), []byte(strings.Join(d.Rebuilding, "\n")+"\n")); err != nil {
		return err
	}
	for _, name := range names {
		if slices.Contains(stateFiles, name) {
			if err := os.Rename(d.file(name), d.file(name+damagedSuffix)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("set a damaged file aside: %w", err)
			}
		}
	}
	return disk.OS{}.SyncDir(d.file(""))
}

// findLost notes the files that are gone. Damage seldom keeps to one file, so after any loss it verifies the others.
func (d *Dir) findLost() error {
	text, err := os.ReadFile(d.file(rebuildingFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	d.Rebuilding = strings.Fields(string(text))
	if segments, _ := d.fs.List(d.file(journalDir)); len(segments) == 0 {
		return nil // opening the journal reports a failure
	}
	missing := slices.DeleteFunc(slices.Clone(stateFiles), func(name string) bool { return !absent(d.file(name)) })
	if len(missing)+len(d.Rebuilding) == 0 {
		return nil
	}
	for _, name := range stateFiles {
		if !slices.Contains(missing, name) && isDamage(verifyWhole(context.Background(), name, d.file(name), d.Founders)) {
			missing = append(missing, name)
		}
	}
	return d.setAside(missing...)
}

func absent(path string) bool {
	info, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0
}

// openOrRebuild calls open. If the file is damaged, it sets it aside and calls open again, which creates an empty one.
func (d *Dir) openOrRebuild(name string, open func() error) error {
	opened := len(d.closers)
	err := open()
	if !isDamage(err) {
		return err
	}
	for _, c := range d.closers[opened:] {
		_ = c.Close() // its error is the same damage
	}
	d.closers = d.closers[:opened]
	if err := d.setAside(name); err != nil {
		return err
	}
	return open()
}

// Rebuilt records that the files in Rebuilding have caught up.
func (d *Dir) Rebuilt() error { return os.Remove(d.file(rebuildingFile)) }
