package dedup

import (
	bolt "go.etcd.io/bbolt"

	dedupfile "replicator/internal/storage/dedupfile"
)

// A source yields entries in key order, and keeps its place between
// transactions.
type source interface {
	// read fills buf. The caller never asks for more than there is.
	read(tx *bolt.Tx, buf []entry)
}

type tableSource struct {
	entries []entry
	order   []uint64
}

func (s *tableSource) read(_ *bolt.Tx, buf []entry) {
	for i, slot := range s.order[:len(buf)] {
		buf[i] = s.entries[uint32(slot)-1]
	}
	s.order = s.order[len(buf):]
}

// A builder writes a run and its filter, a bounded part in each transaction.
type builder struct {
	run             *run
	from            source
	left            int
	entries, filter blockWriter
	block           [blockSize + 8]byte // with room for encode to overshoot
	inBlock         int
	line            filterLine
	lineBytes       [lineSize]byte
	buf             [2048]entry
}

func (x *Index) newBuilder(info dedupfile.Run, from source) *builder {
	x.lastRun++
	info.ID = x.lastRun
	r := newRun(info)
	return &builder{
		run: r, from: from, left: info.Count,
		entries: blockWriter{series: r.entries(), arena: &x.chunks},
		filter:  blockWriter{series: r.filter(), arena: &x.chunks},
	}
}

// advance writes the next part of a run. If that is the last, it calls finish
// in the same transaction.
func (x *Index) advance(b *builder, finish func(*bolt.Tx) error) (done bool, err error) {
	defer x.chunks.reclaim()
	err = x.Update(func(tx *bolt.Tx) error {
		if err := b.write(tx, x.opts.SpillAt/3+1); err != nil || b.left > 0 {
			return err
		}
		return finish(tx)
	})
	return b.left == 0, err
}

func (b *builder) write(tx *bolt.Tx, limit int) error {
	for n := min(limit, b.left); n > 0; {
		part := b.buf[:min(n, len(b.buf))]
		b.from.read(tx, part)
		for i := range part {
			b.add(&part[i])
		}
		n -= len(part)
		b.left -= len(part)
	}
	end := b.left == 0
	if end {
		if b.inBlock > 0 {
			b.entries.add(b.block[:])
		}
		b.skipToLine(b.run.lines)
	}
	if err := b.entries.store(tx, end); err != nil {
		return err
	}
	return b.filter.store(tx, end)
}

func (b *builder) add(e *entry) {
	r := b.run
	r.encode(b.block[b.inBlock*r.entrySize:], e)
	b.inBlock++
	if b.inBlock == r.perBlock {
		b.entries.add(b.block[:])
		b.inBlock = 0
	}
	if line := scale(e.hi, r.lines); line != b.filter.blocks {
		b.skipToLine(line)
	}
	b.line.add(e.lo)
}

func (b *builder) skipToLine(line int) {
	for b.filter.blocks < line {
		for i, word := range b.line {
			le.PutUint64(b.lineBytes[8*i:], word)
		}
		b.filter.add(b.lineBytes[:])
		b.line = filterLine{}
	}
}
