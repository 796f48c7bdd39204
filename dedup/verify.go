package dedup

import (
	"cmp"
	"context"
	"errors"

	bolt "go.etcd.io/bbolt"
)

// Verify reads every block of a file that is not open, and changes nothing. It
// calls report for each damaged part, with its offset where that is known and
// otherwise 0. It returns ErrDamaged if it cannot even list the parts, and the first
// damage if report is nil. If check is not nil, it is called last, as by
// Index.View, to verify the caller's own buckets, and its error counts as a damaged part.
func Verify(ctx context.Context, path string, report func(offset int64, err error), check func(*bolt.Tx) error) (err error) {
	var x Index
	var first error
	if report == nil {
		report = func(_ int64, err error) { first = cmp.Or(first, err) }
	}
	defer func() { err = errors.Join(err, first, x.Close()) }()
	if isNew, err := x.openFile(path, true); err != nil || isNew {
		return err
	}
	if err := x.View(x.readManifest); err != nil {
		return err
	}
	for _, r := range x.runs {
		x.verifySeries(r.entries(), r.blocks, report)
		x.verifySeries(r.filter(), r.lines, report)
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	if check != nil {
		if err := x.file.View(check); err != nil {
			report(0, x.named(err))
		}
	}
	return nil
}

// verifySeries reports the first damaged block of a series. It does not fail the
// index, so that the other series can still be read.
func (x *Index) verifySeries(s series, blocks int, report func(offset int64, err error)) {
	var r blockReader
	var i int
	var size int64
	err := x.file.View(func(tx *bolt.Tx) error {
		r, size = s.reader(tx), tx.Size()
		for ; i < blocks; i++ {
			r.block(i)
		}
		return nil
	})
	if err == nil {
		return
	}
	offset := x.file.OffsetOf(r.chunk, size)
	if offset > 0 {
		offset += int64(i % (chunkSize / s.blockSize) * s.blockSize)
	}
	report(offset, x.named(err))
}
