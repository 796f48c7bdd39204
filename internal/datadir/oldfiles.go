package datadir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"replicator/internal/config"
	"replicator/internal/storage/disk"
)

// Stranded returns the folders of the journals that are kept from before a rejoin, oldest first.
func (d *Dir) Stranded() (folders []string) {
	for _, n := range d.id.Stranded {
		folders = append(folders, d.strandedFolder(n))
	}
	return folders
}

func (d *Dir) strandedFolder(n int) string { return (&Dir{path: d.path, copy: n}).file(journalDir) }

// KeepsStranded reports whether a data directory that is not open still has a journal from before a rejoin.
func KeepsStranded(cfg config.Region, fsys disk.FS) (bool, error) {
	id, err := (&Dir{path: cfg.DataDir, fs: fsys}).readIdentity(cfg.Name)
	return len(id.Stranded) > 0, err
}

// DiscardStranded deletes a folder that Stranded returned, with the other files of its set.
func (d *Dir) DiscardStranded(folder string) error {
	id := d.id
	id.Stranded = slices.DeleteFunc(slices.Clone(id.Stranded), func(n int) bool { return d.strandedFolder(n) == folder })
	if err := d.writeIdentity(id); err != nil {
		return err
	}
	d.id = id
	return d.sweep()
}

// copies lists the sets of files that have a folder. The first set's is the data directory itself.
func (d *Dir) copies() []int {
	numbers := []int{0}
	entries, _ := os.ReadDir(d.path) // the caller gets the error when it uses the directory
	for _, e := range entries {
		suffix, isCopy := strings.CutPrefix(e.Name(), copyPrefix)
		if n, err := strconv.Atoi(suffix); isCopy && err == nil && n > 0 {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// sweep deletes the earlier sets of files that are not kept as stranded.
func (d *Dir) sweep() (err error) {
	for _, n := range d.copies() {
		if n < d.copy && !slices.Contains(d.id.Stranded, n) {
			err = errors.Join(err, d.removeCopy(n))
		}
	}
	return err
}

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
