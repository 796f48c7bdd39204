package datadir

import (
	"cmp"

	"replicator/internal/storage/disk"
)

// fitToDisk makes segments smaller on a small disk. The journal is trimmed by the segment, and a
// store's merge needs room for some twenty of its own, which must be well within the reserve.
func (d *Dir) fitToDisk() error {
	_, total, err := d.fs.Space(d.path)
	if err != nil {
		return err
	}
	if d.maxDisk > 0 {
		total = min(total, d.maxDisk)
	}
	d.tuning.SegmentSize = cmp.Or(d.tuning.SegmentSize, min(64<<20, max(64<<10, total/32)))
	d.tuning.Store.SegmentSize = cmp.Or(d.tuning.Store.SegmentSize, int(min(1<<20, max(16<<10, total/512))))
	d.tuning.Store.Short = d.short
	return nil
}

// short reports whether less than half of the disk is free.
func (d *Dir) short() bool {
	free, total, err := d.Space()
	return err == nil && free < total/2
}

// Space returns the bytes that the region may still use, and may use in all.
func (d *Dir) Space() (free, total int64, err error) {
	free, total, err = d.fs.Space(d.path)
	if err != nil || d.maxDisk == 0 {
		return free, total, err
	}
	used, err := d.Used()
	return min(free, d.maxDisk-used), min(total, d.maxDisk), err
}

// Used returns the bytes that the journal and the bbolt files take.
func (d *Dir) Used() (int64, error) {
	used := d.Journal.Size()
	for _, name := range []string{indexFile, stateFile, sagasFile, keysFile, windowsFile} {
		size, err := disk.Allocated(d.file(name))
		if err != nil {
			return 0, err
		}
		used += size
	}
	return used, nil
}
