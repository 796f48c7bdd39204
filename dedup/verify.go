package dedup

import (
	"context"
	"errors"
	"unsafe"

	bolt "go.etcd.io/bbolt"

	"replicator/vclock"
)

// Verify reads every block of an index that is not open, and changes nothing. It
// reports each damaged part, with its offset where that is known and otherwise 0,
// and returns the index's Position. It returns ErrDamaged if it cannot even list the parts.
func Verify(ctx context.Context, path string, report func(offset int64, err error)) (_ vclock.Clock, err error) {
	f, err := openFile(path, true, true)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, f.close()) }()
	x, isNew := &Index{file: f, active: new(table)}, false
	if err := f.view(func(tx *bolt.Tx) error {
		isNew = tx.ID() <= 1
		if isNew {
			return nil
		}
		return x.readManifest(tx)
	}); err != nil || isNew {
		return nil, err
	}
	for _, r := range x.runs {
		f.verifySeries(r.entries(), r.blocks, report)
		f.verifySeries(r.filter(), r.lines, report)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	if err := f.view(verifyNotes); err != nil {
		report(0, err)
	}
	return x.opened, nil
}

func (f *file) verifySeries(s series, blocks int, report func(offset int64, err error)) {
	var r blockReader
	var i int
	err := f.view(func(tx *bolt.Tx) error {
		for ; i < blocks; i++ {
			if i == 0 {
				r = s.reader(tx)
			}
			r.block(i)
		}
		return nil
	})
	switch {
	case err == nil:
	case len(r.chunk) == 0:
		report(0, err)
	default:
		chunk := uintptr(unsafe.Pointer(unsafe.SliceData(r.chunk))) - f.db.Info().Data
		report(int64(chunk)+int64(i%(chunkSize/s.blockSize)*s.blockSize), err)
	}
}

func verifyNotes(tx *bolt.Tx) error {
	for b, id := bucket(tx, notesBucket), pageID(0); id != lastPage; {
		p := seekPage(b, id+1)
		p.notes()
		id = p.id
	}
	return nil
}
