package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"replicator/internal/journal/batch"
)

// blocksOf returns the index of a closed segment.
func (j *Journal) blocksOf(id uint64) ([]block, error) {
	if blocks, ok := j.indexes.get(id); ok {
		return blocks, nil
	}
	_, ix, err := j.readIndex(id)
	if err == nil {
		j.indexes.put(id, ix.blocks, indexWeight(ix.blocks))
	}
	return ix.blocks, err
}

// batchesOf returns the batches of a block that is complete.
func (j *Journal) batchesOf(key blockKey, salt uint64, b block) ([]*batch.Batch, error) {
	if batches, ok := j.blocks.get(key); ok {
		return batches, nil
	}
	batches, err := j.readBlock(key.segment, salt, b)
	if err == nil {
		j.blocks.put(key, batches, blockWeight(b, batches))
	}
	return batches, err
}

func (j *Journal) readRange(path string, from, to int64) ([]byte, error) {
	file, err := j.opts.FS.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, to-from)
	if n, err := file.ReadAt(data, from); errors.Is(err, io.EOF) {
		return nil, &Damage{path, from + int64(n), "the file is cut short"}
	} else if err != nil {
		return nil, &Damage{path, from + int64(n), err.Error()}
	}
	return data, nil
}

// readBlock reads a block from the disk and checks it.
func (j *Journal) readBlock(id, salt uint64, b block) (batches []*batch.Batch, err error) {
	path := j.path(id, segmentSuffix)
	data, err := j.readRange(path, b.from, b.to)
	if err != nil {
		return nil, err
	}
	for at := b.from; at < b.to; {
		payload := framePayload(data[at-b.from:], salt, at)
		if len(payload) == 0 {
			return nil, &Damage{path, at, "a commit's checksum is wrong"}
		}
		batches, err = decodeBatches(batches, payload)
		if err != nil {
			return nil, &Damage{path, at, err.Error()}
		}
		at += int64(frameHeaderSize + len(payload))
	}
	return batches, nil
}

// explain says what an error in reading a segment means. It returns nil if the
// segment was trimmed meanwhile.
func (j *Journal) explain(id uint64, err error) error {
	j.mu.RLock()
	defer j.mu.RUnlock()
	var pathErr *fs.PathError
	switch {
	case id < j.base.next:
		return nil
	case errors.Is(err, fs.ErrNotExist) && errors.As(err, &pathErr):
		return &Damage{pathErr.Path, 0, "the file is missing"}
	}
	return fmt.Errorf("read the journal: %w", err)
}
