package journal

import (
	"errors"
	"fmt"

	"replicator/internal/journal/batch"
	"replicator/internal/storage/disk"
	"replicator/vclock"
)

// Syncing a write that grows the file costs a second write, for the file's
// size. So a small frame that must grow it brings zeros for the frames to come.
const (
	smallFrame = 32 << 10
	padding    = 256 << 10
	keptBuffer = 8 << 20
)

// tailFile is the file of the last segment. It belongs to the appender.
type tailFile struct {
	file disk.File
	size int64
	buf  []byte
	// failed is the first error. After one, what the file holds is unknown.
	failed error
}

// Append stores batches, all or none, and returns once they are durable. After
// an error from the disk the journal takes no more; opening it again recovers.
func (j *Journal) Append(batches []*batch.Batch) error {
	if j.tail.failed != nil || len(batches) == 0 {
		return j.tail.failed
	}
	j.mu.RLock()
	stored := j.last().heads
	j.mu.RUnlock()
	heads, err := extend(stored, batches, j.Cuts())
	if err != nil {
		return fmt.Errorf("append to the journal: %w", err)
	}
	if err := j.write(batches, heads); err != nil {
		j.tail.failed = fmt.Errorf("append to the journal: %w", err)
	}
	return j.tail.failed
}

func (j *Journal) write(batches []*batch.Batch, heads batch.Heads) error {
	s, err := j.segmentToWrite()
	if err != nil {
		return err
	}
	t := &j.tail
	t.buf = encodeFrame(t.buf, s.salt, s.size, batches)
	frameSize := len(t.buf)
	if frameSize < smallFrame && s.size+int64(frameSize+frameHeaderSize) > t.size {
		t.buf = append(t.buf, make([]byte, min(padding, j.opts.SegmentSize/4))...)
	}
	if err := t.writeBuf(s.size); err != nil {
		return err
	}
	if err := t.file.Sync(); err != nil {
		return err
	}
	if err := t.writeTrailer(s.salt, s.size+int64(frameSize)); err != nil {
		return err
	}

	j.mu.Lock()
	if o := s.open; len(o.blocks) > 0 && o.blockFull() {
		j.cacheTail(s)
	}
	s.add(batches, frameSize, heads)
	for _, b := range batches {
		j.ends.add(b)
		if b.Kind != batch.Tick {
			j.noteStream(b)
		}
	}
	j.heads.Store(new(j.forks.Load().visible(heads)))
	j.mu.Unlock()
	j.changes.fire(batches)
	return nil
}

func (t *tailFile) writeBuf(offset int64) error {
	_, err := t.file.WriteAt(t.buf, offset)
	t.size = max(t.size, offset+int64(len(t.buf)))
	if cap(t.buf) > keptBuffer {
		t.buf = nil
	}
	return err
}

// writeTrailer shows that the frame before offset was synced.
func (t *tailFile) writeTrailer(salt uint64, offset int64) error {
	t.buf = encodeFrame(t.buf, salt, offset, nil)
	return t.writeBuf(offset)
}

// rewrite writes a block over itself. A frame with no header after it may have
// failed to sync, and Linux then keeps its pages readable but never writes them.
func (t *tailFile) rewrite(b block) error {
	t.buf = make([]byte, b.to-b.from)
	if _, err := t.file.ReadAt(t.buf, b.from); err != nil {
		return err
	}
	return t.writeBuf(b.from)
}

// truncate drops all that follows the frames, durably.
func (t *tailFile) truncate(size int64) error {
	t.size = size
	if err := t.file.Truncate(size); err != nil {
		return err
	}
	return t.file.Sync()
}

func (t *tailFile) close() error {
	if t.failed != nil {
		return t.file.Close()
	}
	t.failed = errors.New("the journal is closed")
	return errors.Join(t.file.Sync(), t.file.Close())
}

func (j *Journal) cacheTail(s *segment) {
	n := len(s.open.blocks) - 1
	j.blocks.put(blockKey{s.id, n}, s.open.tail, blockWeight(s.open.blocks[n], s.open.tail))
}

// segmentToWrite closes the last segment if it is large or old. The next is
// created before the index is written, so an index shows that a successor exists.
func (j *Journal) segmentToWrite() (*segment, error) {
	j.mu.RLock()
	s := j.last()
	j.mu.RUnlock()
	old := s.open.began < vclock.Stamp(j.rollBefore.Load())
	if len(s.open.blocks) == 0 || s.size < j.opts.SegmentSize && !old {
		return s, nil
	}
	if err := errors.Join(j.tail.truncate(s.size), j.tail.file.Close()); err != nil {
		return nil, err
	}
	next, err := j.createSegment(s.id+1, s.heads)
	if err != nil {
		return nil, err
	}
	if err := j.writeIndex(s); err != nil {
		return nil, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.cacheTail(s)
	j.indexes.put(s.id, s.open.blocks, indexWeight(s.open.blocks))
	s.open = nil
	j.segments = append(j.segments, next)
	return next, nil
}

func (j *Journal) createSegment(id uint64, before batch.Heads) (*segment, error) {
	s, path := newSegment(id, j.opts.Random(), before), j.path(id, segmentSuffix)
	if err := disk.WriteFile(j.opts.FS, path, encodeSegmentHeader(id, s.salt)); err != nil {
		return nil, err
	}
	file, err := j.opts.FS.Open(path)
	if err != nil {
		return nil, err
	}
	j.tail.file, j.tail.size = file, s.size
	return s, nil
}
