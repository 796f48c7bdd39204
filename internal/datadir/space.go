package datadir

import (
	"cmp"

	"replicator/internal/base/problem"
	"replicator/internal/base/units"
	"replicator/internal/fold"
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

// spare returns what one overlay may add to its file. The other, and the fold, may be about to take as much.
func (d *Dir) spare() int64 {
	free, total, err := d.Space()
	if err != nil {
		return 0 // the writer reports it
	}
	return max(0, free-disk.Reserve(total)) / 3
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

// VolumeFree returns the bytes that are free on the file system, whatever max_disk says.
func (d *Dir) VolumeFree() (int64, error) {
	free, _, err := d.fs.Space(d.path)
	return free, err
}

// FoldSpace returns what the fold must know of the disk.
func (d *Dir) FoldSpace() (fold.Space, error) {
	free, total, ofRegion := d.Space()
	onVolume, ofVolume := d.VolumeFree()
	return fold.Space{Free: free, Reserve: disk.Reserve(total), LastResort: onVolume - disk.LastMargin}, cmp.Or(ofRegion, ofVolume)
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

// checkRoomForCopies refuses a snapshot that would fill the file system, and so stop the region.
func (d *Dir) checkRoomForCopies() error {
	free, total, err := disk.OS{}.Space(d.path)
	if err != nil {
		return err
	}
	var needs int64
	for _, name := range stateFiles {
		size, err := disk.Size(disk.OS{}, d.file(name))
		if err != nil {
			return err
		}
		needs += size
	}
	if room := free - disk.Reserve(total)/2; needs > room {
		return problem.New(problem.Unavailable, "a copy of the state needs up to %s, and the disk has %s to spare; free some, or use another region",
			units.FormatSize(needs), units.FormatSize(max(0, room)))
	}
	return nil
}
