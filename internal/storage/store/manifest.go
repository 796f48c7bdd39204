package store

import (
	"encoding/binary"
	"errors"
	"os"

	bolt "go.etcd.io/bbolt"

	"replicator/internal/base/codec"
	"replicator/internal/storage/boltfile"
)

// formatVersion rises with every change that an earlier release would misread.
const formatVersion = 1

// encodeManifest lists the runs, newest first, each with its parts.
func encodeManifest(runs []*run) []byte {
	b := appendInts(nil, len(runs))
	for _, r := range runs {
		draining := 0
		if r.draining {
			draining = 1
		}
		b = appendInts(b, draining, len(r.parts))
		for _, p := range r.parts {
			b = appendInts(binary.AppendUvarint(b, p.id), p.deadBytes, len(p.dead))
			for _, s := range p.dead {
				b = appendBytes(appendBytes(b, s.from), s.to)
			}
		}
	}
	return appendChecksum(b, 0)
}

func decodeManifest(b []byte, open func(id uint64) *segment) (runs []*run) {
	d := decoder(verified(b, "the manifest of format", formatVersion))
	for range d.int() {
		draining := d.int() == 1
		var parts []part
		for range d.int() {
			p := part{segment: open(d.uint()), deadBytes: d.int()}
			for range d.int() {
				p.dead = append(p.dead, span{from: d.bytes(), to: d.bytes()})
			}
			parts = append(parts, p)
		}
		runs = append(runs, newRun(parts, draining))
	}
	return runs
}

// load publishes the first view, after laying out a new file.
func (s *Store) load() error {
	f := s.file
	info, err := os.Stat(s.path)
	if err != nil {
		return err
	}
	fresh := false
	err = f.View(func(tx *bolt.Tx) error {
		if tx.Size() > info.Size() {
			boltfile.Damaged("it is cut short, at %d of %d bytes", info.Size(), tx.Size())
		}
		fresh = boltfile.IsNew(tx)
		if fresh {
			return nil
		}
		return checkFormat(tx)
	})
	if err != nil {
		return err
	}
	if fresh && s.opts.ReadOnly {
		return s.refresh(func(*bolt.Tx) []*run { return nil })
	}
	if fresh {
		err = s.durably(func() error { return f.update(true, layOut) })
	} else if !s.opts.ReadOnly {
		err = s.durably(f.Resync)
	}
	if err != nil {
		return err
	}
	return s.refresh(func(tx *bolt.Tx) []*run {
		segments := tx.Bucket(segmentsBucket)
		c := segments.Cursor()
		for name, _ := c.First(); name != nil; name, _ = c.Next() {
			id := binary.BigEndian.Uint64(name)
			if id < f.nextID {
				boltfile.Damaged("segment %d is out of order", id)
			}
			f.stored[id], f.nextID = true, id+1
		}
		return decodeManifest(tx.Bucket(metaBucket).Get(manifestKey), func(id uint64) *segment {
			return readSegment(id, f.segmentValue(segments, id))
		})
	})
}

func checkFormat(tx *bolt.Tx) error {
	meta := tx.Bucket(metaBucket)
	if meta == nil {
		boltfile.Damaged("it has no format version, and may belong to another program")
	}
	d := decoder(verified(meta.Get(formatKey), "the version, expected to be", formatVersion))
	if version := d.uint(); version != formatVersion {
		return codec.NewerFormat("it", version, formatVersion)
	}
	return nil
}

func layOut(tx *bolt.Tx) error {
	meta, err := tx.CreateBucket(metaBucket)
	if err != nil {
		return err
	}
	_, err = tx.CreateBucket(segmentsBucket)
	return errors.Join(err,
		meta.Put(formatKey, appendChecksum(appendInts(nil, formatVersion), 0)),
		meta.Put(manifestKey, encodeManifest(nil)))
}
