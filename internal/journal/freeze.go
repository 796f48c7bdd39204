package journal

import (
	"errors"
	"io/fs"
	"path/filepath"

	"replicator/internal/journal/batch"
	"replicator/internal/storage/disk"
)

// FrozenFile is one file of a copy of the journal.
type FrozenFile struct {
	Name string
	Size int64
	// Data is the content of a file that may be replaced. That of any other is the
	// first Size bytes on the disk, which never change.
	Data []byte
}

// Freeze lists the files that make a copy of the journal as it stands, and returns
// that copy's heads. They can be read for as long as a Hold from before lasts.
func (j *Journal) Freeze() (files []FrozenFile, heads batch.Heads, err error) {
	j.mu.RLock()
	heads = j.Heads()
	var indexes []string
	for _, s := range j.segments {
		files = append(files, FrozenFile{Name: filepath.Base(j.path(s.id, segmentSuffix)), Size: s.size})
		if s.open == nil {
			indexes = append(indexes, j.path(s.id, indexSuffix))
		}
	}
	if f := j.forks.Load(); len(f.cuts) > 0 {
		data := f.encode()
		files = append(files, FrozenFile{filepath.Base(j.cutsPath()), int64(len(data)), data})
	}
	j.mu.RUnlock()

	for _, path := range indexes {
		size, err := disk.Size(j.opts.FS, path)
		if err != nil {
			return nil, nil, err
		}
		files = append(files, FrozenFile{Name: filepath.Base(path), Size: size})
	}
	data, err := disk.ReadFile(j.opts.FS, j.basePath())
	if errors.Is(err, fs.ErrNotExist) {
		return files, heads, nil
	}
	return append(files, FrozenFile{filepath.Base(j.basePath()), int64(len(data)), data}), heads, err
}
