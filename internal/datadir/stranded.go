package datadir

import (
	"errors"
	"io/fs"
	"os"
	"slices"
)

// Stranded returns the folders of the journals that are kept from before a rejoin, oldest first.
func (d *Dir) Stranded() (folders []string) {
	for _, n := range d.id.Stranded {
		folders = append(folders, d.strandedFolder(n))
	}
	return folders
}

func (d *Dir) strandedFolder(n int) string { return (&Dir{path: d.path, copy: n}).file(journalDir) }

// DiscardStranded deletes one of them, with the other files of its set.
func (d *Dir) DiscardStranded(folder string) error {
	id := d.id
	id.Stranded = slices.DeleteFunc(slices.Clone(id.Stranded), func(n int) bool { return d.strandedFolder(n) == folder })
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
