package journal

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"replicator/internal/journal/batch"
	"replicator/internal/storage/disk"
)

// Remains reads the files of a journal that is no longer in use, void batches too, in live
// order. It changes nothing, goes on past damage, and holds one segment in memory.
type Remains struct {
	// Damage is the first fault that it has gone past.
	Damage *Damage

	j    *Journal
	skip func(batch.Heads) (bool, error)
	// next and last are the segments that are left.
	next, last uint64

	path    string
	salt    uint64
	data    []byte
	at      int
	batches []*batch.Batch
}

// ReadRemains reads the journal in dir, which is empty if there is none. A segment is not
// read if skip agrees, given the heads at its end.
func ReadRemains(fsys disk.FS, dir string, skip func(batch.Heads) (bool, error)) (*Remains, error) {
	names, err := fsys.List(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read an old journal: %w", err)
	}
	r := &Remains{j: &Journal{opts: Options{FS: fsys, Dir: dir}}, skip: skip, next: 1}
	for _, name := range names {
		if id, suffix := parseName(name); id > 0 && suffix == segmentSuffix {
			r.last = max(r.last, id)
		} else if id > 0 && suffix == indexSuffix {
			r.last = max(r.last, id+1)
		}
	}
	if base, err := r.j.readBase(); err == nil {
		r.next, r.last = base.next, max(r.last, base.next)
	} else if slices.Contains(names, "base") {
		r.next = max(1, firstID(names))
	}
	return r, nil
}

// Next returns the next batch that is sound, or nil at the end.
func (r *Remains) Next() (*batch.Batch, error) {
	for len(r.batches) == 0 {
		switch {
		case r.at < len(r.data):
			r.readFrame()
		case r.next > r.last:
			r.data = nil
			return nil, nil
		default:
			if err := r.readSegment(); err != nil {
				return nil, err
			}
		}
	}
	b := r.batches[0]
	r.batches = r.batches[1:]
	return b, nil
}

func (r *Remains) note(cause string) {
	if r.Damage == nil {
		r.Damage = &Damage{r.path, int64(r.at), cause}
	}
}

func (r *Remains) readSegment() (err error) {
	id := r.next
	r.next++
	r.path = r.j.path(id, segmentSuffix)
	r.data, r.at = nil, 0
	indexed, _, indexErr := r.j.readIndex(id)
	if indexErr == nil {
		if skipped, err := r.skip(indexed.heads); skipped || err != nil {
			return err
		}
	}
	data, err := disk.ReadFile(r.j.opts.FS, r.path)
	if err != nil {
		r.note("it cannot be read: " + err.Error())
		return nil //nolint:nilerr // it is noted as damage
	}
	r.salt, err = decodeSegmentHeader(r.path, id, data)
	if err != nil {
		r.note("the header cannot be read")
		if indexErr != nil {
			return nil //nolint:nilerr // without the salt, no frame can be trusted
		}
		r.salt = indexed.salt
	}
	r.data, r.at = data, segmentHeaderSize
	if indexErr == nil && int64(len(data)) < indexed.size {
		r.Damage = cmp.Or(r.Damage, &Damage{r.path, int64(len(data)), "the file is cut short"})
	}
	return nil
}

func (r *Remains) readFrame() {
	rest := r.data[r.at:]
	if payload := framePayload(rest, r.salt, int64(r.at)); len(payload) > 0 {
		var err error
		// A copy, so that a batch which is kept does not keep the whole segment.
		r.batches, err = decodeBatches(nil, bytes.Clone(payload))
		if err != nil {
			r.note(err.Error())
		}
		r.at += frameHeaderSize + len(payload)
		return
	}
	// Only the last segment can end in a trailer or a torn tail.
	if r.next <= r.last || headerFollows(rest, r.salt, int64(r.at)) {
		r.note("a commit's checksum is wrong")
	}
	r.at = int(nextHeader(r.data, r.salt, int64(r.at)+1))
}
