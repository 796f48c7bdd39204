package journal

// Scrub reads the whole journal from the disk and checks it. It calls pace with
// the size of each piece that it has read, and stops if that fails.
func (j *Journal) Scrub(pace func(bytes int) error) error {
	j.mu.RLock()
	first, last := j.base.next, j.last().id
	j.mu.RUnlock()
	for id := first; id <= last; id++ {
		salt, blocks, err := j.indexToScrub(id)
		if err == nil {
			err = j.checkHeader(id)
		}
		for i := 0; i < len(blocks) && err == nil; i++ {
			_, err = j.readBlock(id, salt, blocks[i])
			if err == nil {
				if err := pace(int(blocks[i].to - blocks[i].from)); err != nil {
					return err
				}
			}
		}
		if err != nil {
			if err := j.explain(id, err); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *Journal) indexToScrub(id uint64) (salt uint64, blocks []block, err error) {
	j.mu.RLock()
	if s := j.last(); s.id == id {
		defer j.mu.RUnlock()
		return s.salt, append(blocks, s.open.blocks...), nil
	}
	j.mu.RUnlock()
	s, ix, err := j.readIndex(id)
	if err != nil {
		return 0, nil, err
	}
	return s.salt, ix.blocks, nil
}

// checkHeader reads a segment's header, which only recovery needs.
func (j *Journal) checkHeader(id uint64) error {
	path := j.path(id, segmentSuffix)
	data, err := j.readRange(path, 0, segmentHeaderSize)
	if err == nil {
		_, err = decodeSegmentHeader(path, id, data)
	}
	return err
}
