package store

import (
	"context"
	"fmt"
	"unsafe"
)

// Verify reads every block, and reports each damaged segment with its place in the
// file. It is for a store that was opened ReadOnly.
func (s *Store) Verify(ctx context.Context, report func(offset int64, err error)) error {
	v := s.acquire()
	if v == nil {
		return s.Err()
	}
	defer s.release(v)
	for _, r := range v.runs {
		for _, p := range r.parts {
			at := p.lookup
			if err := guarded(func() error {
				p.check()
				for i := range p.blockCount {
					from, _ := p.start(i)
					at = p.blocks[from:]
					p.block(i)
				}
				return nil
			}); err != nil {
				report(s.file.offsetOf(at), fmt.Errorf("store %s: %w", s.path, err))
			}
			if err := ctx.Err(); err != nil {
				return err
			}
		}
	}
	return nil
}

// offsetOf returns where mapped bytes lie in the file, or 0 for a copy of them.
func (f *file) offsetOf(data []byte) int64 {
	if offset := uintptr(unsafe.Pointer(unsafe.SliceData(data))) - f.db.Info().Data; offset < uintptr(f.size) {
		return int64(offset)
	}
	return 0
}
