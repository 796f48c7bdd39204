package store

import (
	"context"
	"fmt"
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
			err := s.file.Guard(func() error {
				p.check()
				for i := range p.blockCount {
					from, _ := p.start(i)
					at = p.blocks[from:]
					p.block(i)
				}
				return nil
			})
			if err != nil {
				report(s.file.OffsetOf(at, s.file.size), fmt.Errorf("store %s: %w", s.path, err))
			}
			if err := ctx.Err(); err != nil {
				return err
			}
		}
	}
	return nil
}
