package datadir

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"replicator/internal/journal"
)

// OpenStranded opens the oldest journal that is kept from before a rejoin, or
// returns nil. It belongs to one goroutine, with DiscardStranded.
func (d *Dir) OpenStranded() (*journal.Journal, error) {
	if len(d.id.Stranded) == 0 {
		return nil, nil
	}
	old := Dir{path: d.path, copy: d.id.Stranded[0]}
	return journal.Open(journal.Options{FS: d.fs, Dir: old.file(journalDir)})
}

// DiscardStranded deletes the files of that journal, which must be closed.
func (d *Dir) DiscardStranded() error {
	id := d.id
	id.Stranded = id.Stranded[1:]
	if err := d.writeIdentity(id); err != nil {
		return err
	}
	d.id = id
	return d.sweep()
}

// sweep deletes the earlier sets of files that are not kept as stranded.
func (d *Dir) sweep() (err error) {
	for n := range d.copy {
		old := Dir{path: d.path, copy: n}
		if _, missing := os.Stat(old.file("")); !slices.Contains(d.id.Stranded, n) && !errors.Is(missing, fs.ErrNotExist) {
			err = errors.Join(err, d.removeCopy(n))
		}
	}
	return err
}
